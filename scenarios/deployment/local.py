"""`jamwatch deploy --local`: every service of a deployment as a process on this machine."""

from collections.abc import Iterable
from contextlib import ExitStack, suppress
from functools import partial
from subprocess import Popen, TimeoutExpired
from typing import Any

from scenarios.deployment.folders import Deployment, Folder, NodeFolder
from scenarios.deployment.proxy import find_nginx
from scenarios.deployment.services import await_start, enter, healthy
from scenarios.processes import child

RESTART_S = 10


class LocalServices(ExitStack):
    """The services that it starts end with its `with` block, the last first."""

    def __init__(self, deployment: Deployment) -> None:
        super().__init__()
        self.deployment = deployment
        self.stations: dict[NodeFolder, Popen[bytes]] = {}

    def bring_up(self, names: Iterable[str]) -> None:
        """The server, and those of the stations whose folders are still here."""
        server = self.deployment.server
        enter(server)
        find_nginx()
        await_start(self._start("server", server), partial(healthy, server), server.log)
        for node in map(self.deployment.station, names):
            if node.key.exists():
                self.start_station(node)
        for node, process in self.stations.items():
            await_start(process, partial(healthy, node), node.log)

    def start_station(self, node: NodeFolder) -> None:
        self.stations[node] = self._start("station", node)

    def start_run(self, **options: Any) -> None:
        command = ["jamwatch", "service", "run", self.deployment.server.path, "--out", self.deployment.run]
        self.run = self.enter_context(child(command, **options))

    def keep_stations_up(self) -> int:
        """Start again any station that stops, until the run ends. Returns its exit status."""
        while True:
            with suppress(TimeoutExpired):
                return self.run.wait(RESTART_S)
            self.restart_stopped()

    def restart_stopped(self) -> None:
        for node in [node for node, process in self.stations.items() if process.poll() is not None]:
            self.start_station(node)

    def _start(self, service: str, folder: Folder) -> Popen[bytes]:
        with folder.log.open("a") as log:
            return self.enter_context(child(["jamwatch", "service", service, folder.path], stdout=log, stderr=log))


def run_locally(deployment: Deployment, names: Iterable[str]) -> int:
    with LocalServices(deployment) as services:
        services.bring_up(names)
        services.start_run()
        return services.keep_stations_up()
