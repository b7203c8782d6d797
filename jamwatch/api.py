"""The public Python API. Heavy libraries are imported on first use, so that the command line starts at once."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from common.errors import InputError
from common.run_folder import RunFolder
from station.events import GAP_S

if TYPE_CHECKING:
    from common.metrics import Metrics
    from common.settings.scenario import Scenario
    from server.report.side_by_side import SideBySide
    from station.events.detection import Answer
    from station.events.event import Event
    from station.recordings import Recording


@dataclass(frozen=True)
class Run(RunFolder):
    """A run folder, with the content of its `scenario.toml` and `metrics.json`."""

    settings: Scenario
    results: Metrics

    def rows(self) -> list[dict[str, Any]]:
        """One for each station, model and round, as in `results.csv`. `pandas.DataFrame` takes them."""
        from server.report.rows import tidy_rows
        from server.report.scores import Scores

        return tidy_rows(Scores.of(self, self.results))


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

    from scenarios.runner.folder import default_folder, run_folder
    from scenarios.runner.launcher import launch
    from scenarios.runner.loading import load_scenario
    from scenarios.runner.run import conduct, in_process

    if resume and out is None:
        raise InputError("--resume needs --out, the run folder to go on with")
    if ray_address and not flower:
        raise InputError("`ray_address` needs Flower: leave out `flower=False`")
    console = Console(stderr=True, quiet=quiet)
    plan = load_scenario(scenario, settings)
    with run_folder(plan, Path(out or default_folder(scenario)), console, resume) as folder:
        if flower:
            launch("scenarios.runner.simulation", folder, folder.log, quiet, ray_address)
        else:
            conduct(folder, in_process, console)
    return open_run(folder.path)


def sweep(
    scenario: str | Path,
    vary: Mapping[str, Iterable[Any]],
    out: str | Path | None = None,
    *,
    at_once: int | None = None,
    quiet: bool = False,
    ray_address: str | None = None,
    **settings: Any,
) -> SideBySide:
    """One run for every combination in `vary`, as in `{"seed": [1, 2, 3], "vote.gamma": [0.8, 0.9]}`.

    A sweep in `out` goes on. With `at_once=1` the runs take turns in this process.
    """
    from scenarios.sweep import grid
    from scenarios.sweep.pool import Pool

    if at_once is not None and at_once < 1:
        raise InputError("`at_once` must be 1 or more")
    folder = Path(out or grid.default_folder(scenario))
    return grid.sweep(scenario, vary, settings, folder, Pool(at_once, ray_address, quiet))


def compare(*runs: str | Path) -> SideBySide:
    """Run folders side by side, under the settings in which they differ."""
    from server.report.side_by_side import SideBySide

    opened = {str(path): open_run(path) for path in runs}
    return SideBySide.of({name: (each.settings, each.results) for name, each in opened.items()})


def open_run(path: str | Path) -> Run:
    from common.metrics import Metrics
    from scenarios.runner.folder import resolved_scenario

    folder = RunFolder(Path(path))
    return Run(folder.path, resolved_scenario(folder), Metrics.load(folder.metrics))


def classify(run: str | Path, *paths: str | Path, station: str | None = None, **facts: Any) -> Iterator[Answer]:
    """One answer for each snapshot of the files and folders `paths`. `facts` are the keys of a `station.toml`."""
    recordings = open_recordings(paths, facts)

    from station.events.detection import answers
    from station.inference.classifier import Classifier

    classifier = Classifier(Path(run), station)
    for recording in recordings:
        classifier.check(recording)
    return answers(classifier, recordings)


def find_events(
    run: str | Path,
    *paths: str | Path,
    station: str | None = None,
    gap_s: float = GAP_S,
    least: int | None = None,
    **facts: Any,
) -> list[Event]:
    """The events in the files and folders `paths`. `facts` are the keys of a `station.toml`."""
    recordings = open_recordings(paths, facts)

    from station.events.pipeline import search

    return search(recordings, Path(run), station, gap_s, least).events


def open_recordings(paths: Iterable[str | Path], facts: dict[str, Any]) -> list[Recording]:
    from station.recordings import Facts, find_recordings, open_recording

    stated = Facts.parse(facts, "the facts given")
    files = (file for path in paths for file in find_recordings(Path(path)))
    return list({each.path: each for file in files for each in [open_recording(file, stated)]}.values())


def simulate(scenario: str | Path, out: str | Path, **settings: Any) -> list[Path]:
    """Write a scenario's simulated stations as folders under `out`."""
    from scenarios.runner.loading import load_scenario
    from scenarios.simulator.writer import simulate_station

    plan = load_scenario(scenario, settings)
    folders = {Path(out) / station.name: station for station in plan.stations if not station.data}
    if not folders:
        raise InputError(f"{scenario}: every station has its own `data`, so there is nothing to simulate")
    if taken := next((folder for folder in folders if folder.resolve().exists()), None):
        raise InputError(f"{taken} exists already: choose another --out")
    for folder, station in folders.items():
        simulate_station(folder, station.kind, station.simulated or plan.simulated, plan.seed)
    return list(folders)
