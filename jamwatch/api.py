"""The public Python API. Heavy libraries are imported on first use, so that the command line starts at once."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from common.errors import InputError
from common.run_folder import RunFolder

if TYPE_CHECKING:
    from common.metrics import Metrics
    from common.scenario import Scenario
    from station.classifier import Answer


@dataclass(frozen=True)
class Run(RunFolder):
    """A run folder, with the content of its `scenario.toml` and `metrics.json`."""

    settings: Scenario
    results: Metrics


def run(
    scenario: str | Path,
    out: str | Path | None = None,
    *,
    resume: bool = False,
    flower: bool = True,
    quiet: bool = False,
    ray_address: str | None = None,
    **settings: Any,
) -> Run:
    """Run a built-in scenario or a TOML file. `settings` override its keys, as in `rounds=3, vote={"gamma": 0.99}`.

    With `flower=False` the stations take turns in this process, which suits a debugger and gives the same weights.
    With `ray_address`, as HOST:PORT, they run on that Ray cluster.
    """
    from rich.console import Console

    from scenarios.launcher import launch
    from scenarios.loading import load_scenario
    from scenarios.running import conduct, default_folder, in_process, run_folder

    if resume and out is None:
        raise InputError("--resume needs --out, the run folder to go on with")
    if ray_address and not flower:
        raise InputError("`ray_address` needs Flower: leave out `flower=False`")
    console = Console(stderr=True, quiet=quiet)
    with run_folder(
        load_scenario(scenario, settings), Path(out or default_folder(scenario)), console, resume
    ) as folder:
        if flower:
            launch(folder, quiet, ray_address)
        else:
            conduct(folder, in_process, console)
    return open_run(folder.path)


def open_run(path: str | Path) -> Run:
    from common.metrics import Metrics
    from scenarios.running import resolved_scenario

    folder = RunFolder(Path(path))
    return Run(folder.path, resolved_scenario(folder), Metrics.load(folder.metrics))


def classify(run: str | Path, *paths: str | Path, station: str | None = None, **facts: Any) -> Iterator[Answer]:
    """One answer for each snapshot of the files and folders `paths`. `facts` are the keys of a `station.toml`."""
    from station.recordings import Facts, find_recordings, open_recording

    stated = Facts.parse(facts, "the facts given")
    recordings = [open_recording(file, stated) for path in paths for file in find_recordings(Path(path))]

    from station.classifier import Classifier

    classifier = Classifier(Path(run), station)
    for recording in recordings:
        classifier.check(recording)
    return classifier.answers(recordings)


def simulate(scenario: str | Path, out: str | Path, **settings: Any) -> list[Path]:
    """Write a scenario's simulated stations as folders under `out`."""
    from scenarios.loading import load_scenario
    from scenarios.simulator.writer import simulate_station

    plan = load_scenario(scenario, settings)
    folders = {Path(out) / station.name: station for station in plan.stations if not station.data}
    if not folders:
        raise InputError(f"{scenario}: every station has its own `data`, so there is nothing to simulate")
    if taken := next((folder for folder in folders if folder.exists()), None):
        raise InputError(f"{taken} exists already: choose another --out")
    for folder, station in folders.items():
        simulate_station(folder, station.kind, station.simulated or plan.simulated, plan.seed)
    return list(folders)
