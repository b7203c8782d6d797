"""Making a run folder, or taking one up again. It names no path inside itself, so it can be moved."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path

import tomlkit
from rich.console import Console

from common.errors import InputError
from common.files import exclusive, write_text
from common.metrics import Metrics
from common.run_folder import RunFolder
from common.settings.scenario import Scenario, StationSpec
from scenarios.runner.loading import read_scenario
from scenarios.runner.provenance import command_line, note_start
from scenarios.simulator.writer import simulate_station
from server.report.scores import last_round
from station.data.folder import read_station


def default_folder(source: str | Path) -> Path:
    return Path("runs") / f"{Path(source).stem}-{datetime.now():%Y%m%d-%H%M%S}"


@contextmanager
def run_folder(
    scenario: Scenario, out: Path, console: Console, resume: bool = False, deployed: bool = False, command: str = ""
) -> Iterator[RunFolder]:
    """A folder with the scenario and any simulated stations, for this block alone. Bad input leaves nothing behind.

    Deployed stations have their data with them, so none is looked for here. `command` is by default this process's.
    """
    run = RunFolder(out.resolve())
    scenario = without_folders(scenario) if deployed else with_sizes(scenario)
    if resume:
        _check_resumable(scenario, run)
    elif run.path.is_file() or set(run.path.glob("*")) - {run.lock}:
        raise InputError(f"{out} exists already: choose another --out, or go on with it by --resume")
    check_folders(scenario, run)
    new_folders = [folder for folder in (run.path, *run.path.parents) if not folder.exists()]
    run.path.mkdir(parents=True, exist_ok=True)
    with exclusive(run.lock, f"{out} is in use by another run: let that finish, or stop it"):
        save_scenario(scenario, run.scenario)
        note_start(run, scenario, command or command_line(), deployed)
        try:
            for station in [] if deployed else located(scenario, run).stations:
                if station.simulated and station.data and not station.data.exists():
                    console.out(f"Simulating station {station.name}", highlight=False)
                    simulate_station(station.data, station.kind, station.simulated, scenario.seed)
            yield run
        except InputError:
            if not resume and not run.model.exists():
                _take_back(run, new_folders)
            raise


def save_scenario(scenario: Scenario, path: Path) -> None:
    write_text(path, tomlkit.dumps(scenario.model_dump(mode="json", exclude_none=True)))


def resolved_scenario(run: RunFolder) -> Scenario:
    return located(_stored_scenario(run), run)


def with_sizes(scenario: Scenario) -> Scenario:
    """Every station has either its `data` or the size at which it is simulated."""

    def sized(station: StationSpec) -> StationSpec:
        return station.model_copy(
            update={"simulated": None if station.data else station.simulated or scenario.simulated}
        )

    return scenario.model_copy(update={"stations": tuple(map(sized, scenario.stations))})


def located(scenario: Scenario, run: RunFolder) -> Scenario:
    """With the folders that its simulated stations have in `run`, or share with other runs through a link."""

    def placed(station: StationSpec) -> StationSpec:
        own = run.simulated(station.name).resolve() if station.simulated else None
        return station.model_copy(update={"data": station.data or own})

    return scenario.model_copy(update={"stations": tuple(map(placed, scenario.stations))})


def without_folders(scenario: Scenario) -> Scenario:
    stations = tuple(station.model_copy(update={"data": None}) for station in scenario.stations)
    return scenario.model_copy(update={"stations": stations, "cache": None, "compare": False})


def _stored_scenario(run: RunFolder) -> Scenario:
    return Scenario.parse(read_scenario(run.scenario, run.path), run.scenario)


def _take_back(run: RunFolder, new_folders: list[Path]) -> None:
    """Remove what a run writes before its first model, and the folders that were made for it. Nothing else."""
    for folder in (run.cache, run.simulated(""), run.station("").path):
        shutil.rmtree(folder, ignore_errors=True)
    for file in (run.scenario, run.provenance, run.metrics, run.log, run.lock):
        file.unlink(missing_ok=True)
    with suppress(OSError):
        for folder in new_folders:
            folder.rmdir()


def check_folders(scenario: Scenario, run: RunFolder) -> None:
    own = {(s.data, s.dataset, s.split_list): None for s in scenario.stations if s.data}
    for data, dataset, split_list in own:
        for written in filter(None, (run.path, scenario.cache)):
            if written.is_relative_to(data):
                raise InputError(f"{written} lies inside the station folder {data}: choose a place outside it")
        read_station(data, dataset, split_list)


def is_finished(scenario: Scenario, run: RunFolder) -> bool:
    """Whether `run` holds all of `scenario`. Raises InputError if it holds another, even one that it could become."""
    if not run.scenario.exists():
        return False
    begun = _stored_scenario(run)
    if key := _changed(with_sizes(scenario), begun, cache=True, rounds=scenario.rounds >= begun.rounds):
        raise InputError(f"{run.path} was begun with another `{key}`: choose another --out")
    if not run.metrics.exists():
        return False
    metrics = Metrics.load(run.metrics)
    return metrics.finished and last_round(metrics) >= scenario.rounds and run.report.exists()


def _check_resumable(scenario: Scenario, run: RunFolder) -> None:
    if not run.scenario.exists():
        raise InputError(f"{run.path} holds no run to resume: leave out --resume to start one")
    begun = _stored_scenario(run)
    earlier = {station.name: station for station in begun.stations}
    key = _changed(
        scenario,
        begun,
        rounds=scenario.rounds >= begun.rounds,
        stations=all(earlier.get(each.name, each) == each for each in scenario.stations),  # They join and leave.
        link=scenario.link.bits == begun.link.bits,  # A run that its quorum has stopped needs another.
        gate=True,
        cache=True,
    )
    if key:
        raise InputError(f"{run.path} was begun with another `{key}`: resume it with {run.scenario}")


def _changed(scenario: Scenario, begun: Scenario, **allowed: bool) -> str | None:
    differing = (key for key in Scenario.model_fields if getattr(scenario, key) != getattr(begun, key))
    return next((key for key in differing if not allowed.get(key)), None)
