"""The SuperLink's control routes, which only the server's own machine can reach: admit stations, and run the app."""

import logging
import sys
import time
from contextlib import suppress
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path

import httpx
import tomlkit
from cryptography.exceptions import UnsupportedAlgorithm
from rich.console import Console

from common.errors import InputError, RunError
from common.protocol import flower_internals as flower
from common.run_folder import RunFolder
from scenarios.deployment.folders import ServerFolder
from scenarios.deployment.keys import registered_form
from scenarios.deployment.schedule import extended
from scenarios.deployment.services import WATCH_S, healthy
from scenarios.runner.folder import run_folder
from scenarios.runner.loading import load_scenario

control = flower.control
log = logging.getLogger(__name__)
ROOT = Path(__file__).parents[2]
PACKAGES = ("common", "scenarios", "server", "station")


def connect(server: ServerFolder) -> flower.ControlHttpClient:
    return flower.ControlHttpClient.from_server_address(
        str(server.inner_address), False, server.authority.read_bytes(), []
    )


def admitted_keys(server: ServerFolder) -> dict[str, bytes]:
    return {file.stem: file.read_bytes() for file in server.admitted.glob("*.pub")}


def admit(client: flower.ControlHttpClient, keys: dict[str, bytes]) -> None:
    """Register each public key under its station's name, and no other."""
    wanted = set()
    for name, key in keys.items():
        try:
            wanted.add((name, registered_form(key)))
        except (ValueError, UnsupportedAlgorithm) as error:
            log.warning("%s.pub is no public key in OpenSSH's format (%s)", name, error)
    nodes = client.ListNodes(control.ListNodesRequest()).nodes_info
    known = {
        (node.name, node.public_key): node.node_id for node in nodes if node.status != flower.NodeStatus.UNREGISTERED
    }
    for gone in known.keys() - wanted:
        client.UnregisterNode(control.UnregisterNodeRequest(node_id=known[gone]))
    for name, key in sorted(wanted - known.keys()):
        try:
            client.RegisterNode(control.RegisterNodeRequest(public_key=key, name=name))
        except httpx.HTTPStatusError:
            log.warning("The key of station %s is refused. It must be an ECDSA key that no station has had.", name)


def run_deployed(server: ServerFolder, out: Path, console: Console, rounds: int = 0) -> RunFolder:
    """Run the deployment's scenario, or go on with it if `out` holds a run. Interrupting this stops the run."""
    scenario = extended(load_scenario(server.scenario), RunFolder(out), rounds)
    try:
        client = connect(server)
        client.ListRuns(control.ListRunsRequest())
    except OSError, httpx.TransportError:
        raise InputError(f"the server is not running here: start `jamwatch service server {server.path}`") from None
    with client, run_folder(scenario, out, console, resume=RunFolder(out).scenario.exists(), deployed=True) as run:
        try:
            _stop_runs(client)  # A killed predecessor's may still be writing to the folder.
            status = _follow(client, client.StartRun(control.StartRunRequest(fab=_app(run))).run_id)
        except httpx.HTTPError as error:
            raise RunError(f"the server has stopped ({error}). The same command resumes the run") from None
        finally:
            with suppress(httpx.HTTPError):
                _stop_runs(client)
    if status.sub_status != flower.SubStatus.COMPLETED:
        raise RunError(status.details.rpartition("jamwatch: ")[2] or f"the run has {status.sub_status}")
    return run


def run_through_restarts(
    server: ServerFolder, out: Path, console: Console, wait_s: float, rounds: int = 0
) -> RunFolder:
    """`run_deployed`, which waits up to `wait_s` for the server to start, and resumes whenever it has restarted."""
    while True:
        deadline = time.monotonic() + wait_s
        while not healthy(server):
            if time.monotonic() > deadline:
                raise RunError(f"the server has been down for {wait_s:g} s. The same command resumes the run")
            time.sleep(WATCH_S)
        superlink = server.inner_address  # Each start has another.
        try:
            return run_deployed(server, out, console, rounds)
        except RunError:
            if healthy(server) and server.inner_address == superlink:
                raise
            log.warning("The server has stopped. The run resumes if it is back within %g s.", wait_s)


def _app(run: RunFolder) -> flower.Fab:
    """This very code as a Flower app, so that the server and all stations run one version."""
    components = {"serverapp": "scenarios.flower_app:server", "clientapp": "station.client.app:app"}
    config = {"scenario": str(run.scenario), "out": str(run.path), "set": "", "resume": True, "prepared": True}
    project = {
        "project": {"name": "jamwatch", "version": version("jamwatch")},
        "tool": {"flwr": {"app": {"publisher": "jamwatch", "components": components, "config": config}}},
    }
    files = {str(file.relative_to(ROOT)): file for package in PACKAGES for file in (ROOT / package).rglob("*.py")}
    content = flower.build_fab({**files, "pyproject.toml": tomlkit.dumps(project).encode()})
    return flower.Fab(hash_str=sha256(content).hexdigest(), content=content)


def _follow(client: flower.ControlHttpClient, run_id: int) -> flower.RunStatus:
    """Pass the run's log on until it ends. `flwr run` would not say how it did."""
    after = 0.0
    while True:
        with suppress(httpx.ReadTimeout):
            for chunk in client.StreamLogs(control.StreamLogsRequest(run_id=run_id, after_timestamp=after)):
                print(chunk.log_output, end="", file=sys.stderr, flush=True)
                after = max(after, chunk.latest_timestamp)
        status = client.ListRuns(control.ListRunsRequest(run_id=run_id)).run_dict[run_id].status
        if status.status == flower.Status.FINISHED:
            return status
        time.sleep(1)


def _stop_runs(client: flower.ControlHttpClient) -> None:
    for run_id, run in client.ListRuns(control.ListRunsRequest()).run_dict.items():
        if run.status.status != flower.Status.FINISHED:
            client.StopRun(control.StopRunRequest(run_id=run_id))
