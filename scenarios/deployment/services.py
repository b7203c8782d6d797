"""The processes of a deployment: the server with its proxy, and a station."""

import json
import os
import socket
import ssl
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

import httpx

from common.errors import InputError, RunError
from common.files import sweep, write_text
from common.offline import FLOWER
from scenarios.address import LOOPBACK, Address
from scenarios.deployment.folders import Folder, NodeFolder, ServerFolder
from scenarios.deployment.proxy import find_nginx, listen_address, proxy_command
from scenarios.deployment.reports import collecting, start_reporting
from scenarios.processes import child

START_S = 120
WATCH_S = 2
# After 83 minutes Flower stops waiting for a task's download, yet its SuperNode would wait for the reply for ever.
RETRY_S = 1800


def enter(folder: Folder) -> None:
    """Set the environment that Flower needs, for this process and its children."""
    folder.settings()
    os.environ.update(FLOWER, FLWR_HOME=str(folder.flower_home))
    os.environ["MPLCONFIGDIR"] = str(folder.flower_home / "matplotlib")
    os.environ["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])
    unproxied = os.environ.get("no_proxy") or os.environ.get("NO_PROXY")
    os.environ["no_proxy"] = ",".join(filter(None, [unproxied, LOOPBACK]))


def serve_server(server: ServerFolder) -> NoReturn:
    """The SuperLink and the collector on loopback and, once the stations' keys are registered, the proxy."""
    enter(server)
    from scenarios.deployment.control import admit, admitted_keys, connect

    find_nginx()
    os.environ.setdefault("FLWR_LOG_LEVEL", "WARNING")  # Otherwise it logs every poll of every station.
    try:
        socket.create_server(listen_address(server.address)).close()
    except OSError as error:
        raise InputError(f"cannot listen on port {server.address.port}: {os.strerror(error.errno or 0)}") from None
    inner = _listen_inside(server)
    tls = ["--ssl-ca-certfile", server.authority, "--ssl-certfile", server.certificate, "--ssl-keyfile", server.key]
    command = ["flower-superlink", "--host", inner.host, "--port", inner.port, *tls, "--enable-supernode-auth"]
    with child(command) as superlink, connect(server) as client, collecting(server) as collector:
        await_start(superlink, lambda: _status(server, "GET", f"https://{inner}/health") == httpx.codes.OK)
        admit(client, keys := admitted_keys(server))
        with child(proxy_command(server, inner, collector)) as proxy:
            print(f"Serving {len(keys)} stations at {server.address}", file=sys.stderr, flush=True)
            while superlink.poll() is None and proxy.poll() is None:
                if keys != (keys := admitted_keys(server)):
                    admit(client, keys)
                time.sleep(WATCH_S)
            raise RunError("nginx has stopped" if superlink.poll() is None else "the SuperLink has stopped")


def serve_station(node: NodeFolder) -> NoReturn:
    """Become the station's SuperNode."""
    enter(node)
    from common.protocol.flower_internals import SMALL_PIECES  # Flower reads the environment on import.

    name, data = node.station_and_data()
    if not data.is_dir():
        raise InputError(f"{data}: no such folder. Set `data` in {node.settings_file} to the station's recordings")
    sweep(node.state)
    inner, own = _listen_inside(node), {"station": name, "data": str(data), "state": str(node.state)}
    config = " ".join(f"{key}={json.dumps(value, ensure_ascii=False)}" for key, value in own.items())
    command = [
        *(sys.executable, "-P", "-c", f"from {__name__} import run_station; run_station({str(node.path)!r})"),
        *("--superlink", node.address, "--host", inner.host, "--port", inner.port),
        *("--root-certificates", node.authority, "--auth-supernode-private-key", node.key, "--node-config", config),
        *("--max-wait-time", RETRY_S),
    ]
    os.execve(sys.executable, list(map(str, command)), os.environ | SMALL_PIECES)


def run_station(path: str) -> None:
    """The process that `serve_station` becomes. Its command line is the SuperNode's."""
    from common.protocol.flower_internals import run_supernode

    try:
        start_reporting(NodeFolder(Path(path)))
    except (InputError, OSError) as error:
        sys.exit(f"jamwatch: {error}")
    run_supernode()


def healthy(folder: Folder) -> bool:
    """A station's SuperNode answers, or the server turns away a caller without a key, through its proxy."""
    if not folder.inner_address_file.exists():
        return False
    if folder.settings().station:
        return _status(folder, "GET", f"http://{folder.inner_address}/health") == httpx.codes.OK
    outer = listen_address(folder.address) if folder.address.is_loopback else folder.address._replace(host=LOOPBACK)
    return _status(folder, "POST", f"https://{outer}/v1/fleet/pull-messages") == httpx.codes.UNAUTHORIZED


def _listen_inside(folder: Folder) -> Address:
    address = Address.free()
    write_text(folder.inner_address_file, str(address))
    return address


def _status(folder: Folder, method: str, url: str) -> int | None:
    trust, headers = ssl.create_default_context(cafile=folder.authority), {"content-type": "application/protobuf"}
    try:
        return httpx.request(method, url, headers=headers, verify=trust, trust_env=False).status_code
    except httpx.TransportError:
        return None


def await_start(process: subprocess.Popen[bytes], ready: Callable[[], bool], log: Path | None = None) -> None:
    deadline = time.monotonic() + START_S
    while not ready():
        if process.poll() is not None or time.monotonic() > deadline:
            last_words = log.read_text().strip().splitlines()[-1:] if log else []
            raise RunError(f"a service did not start: see {log or 'above'}. {''.join(last_words)}")
        time.sleep(0.5)
