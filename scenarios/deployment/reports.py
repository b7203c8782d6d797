"""Both ends of the stations' status reports, each as a thread of a service that runs anyway."""

import socket
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Thread

from scenarios.address import LOOPBACK, Address
from scenarios.deployment.folders import NodeFolder, ServerFolder


@contextmanager
def collecting(server: ServerFolder) -> Iterator[Address]:
    """Where the collector listens on loopback, for the proxy."""
    import uvicorn

    from server.network.collector import Collector, collector_app

    app = collector_app(Collector(server.admitted, server.network))
    web = uvicorn.Server(uvicorn.Config(app, log_level="warning", proxy_headers=False, timeout_graceful_shutdown=2))
    with socket.create_server((LOOPBACK, 0)) as listening:
        (thread := Thread(target=web.run, args=[[listening]], daemon=True)).start()
        try:
            yield Address(*listening.getsockname())
        finally:
            web.should_exit = True
            thread.join()


def start_reporting(node: NodeFolder) -> None:
    """For as long as this process lives, and only if deployment.toml says so."""
    settings = node.settings()
    if settings.send_events and settings.station and settings.data:
        from station.reporting.sender import Sender, keep_reporting

        sender = Sender.to(str(node.address), node.authority, settings.station, node.key)
        Thread(target=keep_reporting, args=[(node.path / settings.data).resolve(), sender.deliver], daemon=True).start()
