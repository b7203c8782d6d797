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
from scenarios.deployment.local import RESTART_S, LocalServices
from scenarios.deployment.relay import Relay
from scenarios.deployment.writing import write_deployment
from scenarios.processes import end_session
from scenarios.runner.run import in_process

VICTIM = "south"
TIME_LIMIT_S = 120
UPSTREAM_BIT_S = 128_000
OUTAGES_S = (50, 200)  # Flower marks a node offline after 40 to 60 s, and drops an unfinished upload after 180 s.
MOBILE = "on a mobile link"
MOBILE_LINK = {"link.time_limit_s": 900, "link.patience_s": 600}  # so that it is waited for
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


def _break_link(relay: Relay, services: LocalServices, node: NodeFolder) -> None:
    """Rounds take turns: an outage of each length while it uploads its update, then a TLS error."""
    run = RunFolder(services.deployment.run)

    def keep_up_until(condition: Callable[[], bool]) -> None:
        while services.run.poll() is None and not _within(RESTART_S, condition):
            services.restart_stopped()

    def rounds_done() -> int:
        return load_model(run.model).card.round

    def strike(outage_s: int) -> None:
        relay.uploading.clear()
        if not outage_s:
            relay.break_next_upload()
        keep_up_until(relay.uploading.is_set)
        if not relay.uploading.is_set():  # The run has no more rounds.
            return
        done, back_at = rounds_done(), time.monotonic() + outage_s
        if outage_s:
            relay.stall()
            keep_up_until(lambda: time.monotonic() > back_at)
            relay.cut()
            relay.resume()
        keep_up_until(lambda: rounds_done() > done)
        fault = f"an outage of {outage_s} s" if outage_s else "a TLS error"
        Console(stderr=True).out(f"Round {done + 1} ended {time.monotonic() - back_at:.0f} s after {fault}")

    keep_up_until(run.model.exists)
    for outage_s in (*OUTAGES_S, 0):
        strike(outage_s)
    services.keep_stations_up()


def _deployed(strike: Strike, trial: Trial, name: str, scenario: Scenario) -> Path:
    """On SuperNodes, with TLS and the proxy."""
    return _run(strike, _deploy(trial, name, scenario), scenario)


def _mobile(trial: Trial, name: str, scenario: Scenario) -> Path:
    deployment = _deploy(trial, name, scenario)
    with Relay(deployment.server.address, UPSTREAM_BIT_S) as relay:
        relay.carry(deployment.station(VICTIM))
        return _run(partial(_break_link, relay), deployment, scenario)


def _deploy(trial: Trial, name: str, scenario: Scenario) -> Deployment:
    Console(stderr=True).out(f"Running {trial.path.name}/{name}", highlight=False)
    deployment = Deployment(trial.path / name)
    shutil.rmtree(deployment.path, ignore_errors=True)
    write_deployment(scenario, deployment, Address.free(), Console(quiet=True))
    return deployment


def _run(strike: Strike, deployment: Deployment, scenario: Scenario) -> Path:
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
    MOBILE: _mobile,
}


def faults(bench: Bench, seed: int, only: Sequence[str] = ()) -> str:
    check_only(only, ARMS, "row")
    trial = Trial(bench, seed)
    victim = bench.station(f"{trial.path.name}/stations/{VICTIM}", "highway", bench.size(**WORLD), seed)
    limit = {"link.time_limit_s": bench.overrides.get("link.time_limit_s", TIME_LIMIT_S)}
    rows = []
    first_with: dict[str, str] = {}
    for arm in (arm for arm in ARMS if arm in (WITHOUT, CLEAN, *only) or not only):
        stations = trial.highways() + ([] if arm == WITHOUT else [victim])
        scenario = trial.scenario(stations, MOBILE_LINK if arm == MOBILE else limit)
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
    if not _within(10 * TIME_LIMIT_S, condition):
        raise RunError("the deployed run does not get on")


def _within(limit_s: float, condition: Callable[[], bool]) -> bool:
    deadline = time.monotonic() + limit_s
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.2)
    return True
