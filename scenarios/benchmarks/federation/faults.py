"""`jamwatch bench faults`: one of four stations fails, beside a clean run that never had it."""

import os
import shutil
import subprocess
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from rich.console import Console

from common.errors import RunError
from common.metrics import Metrics, Score
from common.model.file import load_model
from common.protocol.compression import decode, digest, encode
from common.protocol.messages import Request, Response
from common.run_folder import RunFolder
from common.settings.scenario import Scenario
from scenarios.address import Address
from scenarios.benchmarks.bench import Bench, check_only, slug
from scenarios.benchmarks.trial import HIGHWAYS, WORLD, Trial
from scenarios.deployment.folders import Deployment, NodeFolder
from scenarios.deployment.local import LocalServices
from scenarios.deployment.writing import write_deployment
from scenarios.processes import end_session
from scenarios.runner.run import in_process

VICTIM = "south"
TIME_LIMIT_S = 120
WITHOUT, CLEAN = "clean, without it", "clean, with it"
Strike = Callable[[LocalServices, NodeFolder], None]


def scaled(factor: float, outbox: deque[Request], victim: str = VICTIM) -> Iterator[Response]:
    """The plain loop, but every update of one station is multiplied by `factor`."""
    for task, reply, payload in in_process(outbox):
        if task.card and task.step == "learn" and task.station.name == victim:
            width, size = task.card.width, task.card.size
            changes = (np.float32(factor) * decode(data, width, size) for data in payload)
            payload = [encode(change, width, task.scenario.link.bits) for change in changes]
        yield task, reply, payload


def _kill(services: LocalServices, node: NodeFolder) -> None:
    """In round 1, with the model received and no update sent."""
    _wait_for(RunFolder(node.state).model.exists)
    end_session(services.stations[node].pid)


def _hang(services: LocalServices, node: NodeFolder) -> None:
    """Its spectrograms become a pipe that never delivers, like a dead disk. Its heartbeat goes on."""
    _wait_for(RunFolder(services.deployment.run).model.exists)
    for file in list(RunFolder(node.state).cache.iterdir()):
        file.unlink()
        os.mkfifo(file)


def _restart(services: LocalServices, node: NodeFolder) -> None:
    """Killed in round 2, and started again for as long as the SuperLink takes it for the old one."""
    model = RunFolder(node.state).model
    _wait_for(lambda: model.exists() and load_model(model).card.round > 0)
    end_session(services.stations[node].pid)
    services.keep_stations_up()


def _deployed(strike: Strike, trial: Trial, name: str, scenario: Scenario) -> Path:
    """On SuperNodes, with TLS and the proxy."""
    Console(stderr=True).out(f"Running {trial.path.name}/{name}", highlight=False)
    deployment = Deployment(trial.path / name)
    shutil.rmtree(deployment.path, ignore_errors=True)
    write_deployment(scenario, deployment, Address.free(), Console(quiet=True))
    with LocalServices(deployment) as services:
        services.bring_up(station.name for station in scenario.stations)
        services.start_run(stdout=subprocess.DEVNULL)
        strike(services, deployment.station(VICTIM))
        if services.run.wait():
            raise RunError(f"{deployment.run} has failed")
    return deployment.run


def _plain(factor: float | None, trial: Trial, name: str, scenario: Scenario) -> Path:
    trial.run_afresh(name, scenario, in_process if factor is None else partial(scaled, factor))
    return trial.path / name


ARMS: dict[str, Callable[[Trial, str, Scenario], Path]] = {
    WITHOUT: partial(_plain, None),
    CLEAN: partial(_plain, None),
    "sends NaN": partial(_plain, np.nan),
    "sends 1,000-fold updates": partial(_plain, 1000),
    "killed": partial(_deployed, _kill),
    "hung": partial(_deployed, _hang),
    "killed and restarted": partial(_deployed, _restart),
}


def faults(bench: Bench, seed: int, only: Sequence[str] = ()) -> str:
    check_only(only, ARMS, "row")
    trial = Trial(bench, seed)
    victim = bench.station(f"{trial.path.name}/stations/{VICTIM}", "highway", bench.size(**WORLD), seed)
    limit = {"link.time_limit_s": bench.overrides.get("link.time_limit_s", TIME_LIMIT_S)}
    rows = []
    first_with: dict[str, str] = {}
    for arm in (arm for arm in ARMS if arm in (WITHOUT, CLEAN, *only) or not only):
        scenario = trial.scenario(trial.highways() + ([] if arm == WITHOUT else [victim]), limit)
        run = RunFolder(ARMS[arm](trial, f"faults-{slug(arm)}", scenario))
        logs = Metrics.load(run.metrics).stations
        errors = Score.total(score for name in HIGHWAYS if (score := logs[name].final)).errors
        left_out = sum(bool(entry.refused) for log in logs.values() for entry in log.rounds)
        twin = first_with.setdefault(digest(load_model(run.model)), arm)
        rows.append([arm, str(errors), str(left_out), "" if twin == arm else twin])
    return bench.publish(
        "faults", ["The fourth station", "Others' errors", "Updates left out", "Same weights as"], rows
    )


def _wait_for(condition: Callable[[], bool]) -> None:
    deadline = time.monotonic() + 10 * TIME_LIMIT_S
    while not condition():
        if time.monotonic() > deadline:
            raise RunError("the deployed run does not get on")
        time.sleep(0.2)
