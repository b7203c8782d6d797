"""Runs that share their simulated stations, spectrograms and pre-training, and still end as each would alone."""

import json
import os
import shutil
from collections.abc import Mapping
from functools import partial
from hashlib import sha256
from pathlib import Path
from typing import Any

from rich.console import Console

from common.files import replacing
from common.metrics import Metrics
from common.protocol.messages import Exchange
from common.run_folder import RunFolder
from common.settings.scenario import Scenario
from scenarios.runner.folder import is_finished, located, run_folder, save_scenario, with_sizes
from scenarios.runner.provenance import command_line
from scenarios.runner.run import begin, conduct, in_process
from scenarios.simulator.writer import simulate_station
from scenarios.sweep.pool import Job, Pool
from station.data.folder import LABELS_FILE

QUIET = Console(quiet=True)
# What cannot change the first model. Any setting that is not listed here is taken to change it.
AFTER_PRETRAINING = {
    *("rounds", "federate", "baselines", "compare", "cache", "method", "simulated"),
    *("training", "labels_only", "vote", "strategy", "averaging", "alarm", "gate", "link"),
}
TRAINING_BEFORE = {"inject", "transplant", "harmless", "balanced"}
ONLY_ON_HIGHWAYS = {
    *("clean_labels", "jammed_labels", "new_labels", "unlabelled", "test", "jammed_share", "unlabelled_jammed_share"),
    *("emitter", "drift", "passes", "chirps_only", "unusual", "unusual_test"),
}


def run_all(plans: Mapping[str, Scenario], out: Path, shared: Path, pool: Pool) -> dict[str, Any]:
    """Finish each scenario in the folder of its name below `out`. Returns its metrics, or the error that stopped it."""
    due = {name: with_sizes(plan) for name, plan in plans.items() if not is_finished(plan, RunFolder(out / name))}
    simulations, pretrainings, runs, command = {}, dict[str, Job](), {}, command_line()
    for name, plan in due.items():
        plan, run = plan.model_copy(update={"cache": plan.cache or shared / "cache"}), RunFolder(out / name)
        folders, needed = {}, []
        for station in plan.stations:
            if size := station.simulated:
                world = size.model_dump(exclude=ONLY_ON_HIGHWAYS if station.kind == "indoor" else None)
                folder = folders[station.name] = shared / _key(plan.seed, "world", station.kind, world) / station.name
                if not (folder / LABELS_FILE).exists():
                    needed.append(title := f"simulating {folder.relative_to(shared)}")
                    simulations[title] = Job(partial(simulate_station, folder, station.kind, size, plan.seed), "world")
        first = RunFolder(shared / _key(plan.seed, "model", _before_round_one(plan)))
        if not (run.model.exists() or first.model.exists()):
            title = f"pre-training {first.path.name}"
            pretrainings.setdefault(title, Job(partial(_pretrain, plan, first, folders), "model", tuple(needed)))
            needed.append(title)
        runs[name] = Job(partial(_run, plan, run, folders, first, command), "run", tuple(needed))
    outcomes = pool.do(simulations | pretrainings | runs, shared / "ray.log")
    return {name: outcomes[name] if name in due else Metrics.load(RunFolder(out / name).metrics) for name in plans}


def finish(scenario: Scenario, run: RunFolder, exchange: Exchange = in_process, command: str = "") -> Metrics:
    """Start a run or go on with it, quietly."""
    with run_folder(scenario, run.path, QUIET, resume=run.scenario.exists(), command=command) as folder:
        return conduct(folder, exchange, QUIET)


def _pretrain(plan: Scenario, first: RunFolder, stations: Mapping[str, Path]) -> None:
    shutil.rmtree(first.path, ignore_errors=True)  # Another of the plans that share it may have been stopped here.
    _link(first, stations)
    begin(located(plan, first), first, in_process, QUIET)


def _run(plan: Scenario, run: RunFolder, stations: Mapping[str, Path], first: RunFolder, command: str) -> Metrics:
    """A run that finds its first model in place goes on from there."""
    if not run.scenario.exists():
        save_scenario(plan, run.scenario)
    _link(run, stations)
    if not run.model.exists():
        with replacing(run.model) as scratch:
            shutil.copyfile(first.model, scratch)
    return finish(plan, run, command=command)


def _link(run: RunFolder, stations: Mapping[str, Path]) -> None:
    """By relative paths, so that the folder of them all can be moved."""
    for name, folder in stations.items():
        if not os.path.lexists(link := run.simulated(name)):
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(os.path.relpath(folder, link.parent.resolve()))


def _before_round_one(plan: Scenario) -> dict[str, Any]:
    values = plan.model_dump(mode="json", exclude=AFTER_PRETRAINING)
    if any(station.kind == "indoor" and station.simulated for station in plan.stations):  # It has labels, and trains.
        for station in values["stations"]:
            sizes = station["simulated"] or {}
            station["simulated"] = {key: sizes[key] for key in sizes.keys() - ONLY_ON_HIGHWAYS}
    else:
        values["training"] = plan.training.model_dump(include=TRAINING_BEFORE)
    return values | {"open_set": plan.training.odd_share > 0, "gamma": plan.pretraining.consistency and plan.vote.gamma}


def _key(seed: int, noun: str, *content: object) -> str:
    return f"seed-{seed}-{noun}-{sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:10]}"
