"""The one path that every run takes, whatever started it: make the folder, then conduct the federation."""

import shutil
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

import tomli_w
from rich.console import Console

from common.errors import InputError
from common.files import sweep, write_text
from common.messages import Answer, Exchange, Letter
from common.metrics import Metrics
from common.model_file import load_model
from common.run_folder import RunFolder
from common.scenario import Scenario
from common.strict import read_toml
from scenarios.comparing import compared
from scenarios.simulator.writer import simulate_station
from server.courier import Courier
from server.federation import Federation
from server.progress import Progress
from server.report import write_report
from station.folder import read_station


def default_folder(source: str | Path) -> Path:
    return Path("runs") / f"{Path(source).stem}-{datetime.now():%Y%m%d-%H%M%S}"


@contextmanager
def run_folder(
    scenario: Scenario, out: Path, console: Console, resume: bool = False, deployed: bool = False
) -> Iterator[RunFolder]:
    """A folder with the resolved scenario and any simulated stations. If the input proves bad, it is taken away.

    Deployed stations have their data with them, so none is looked for here.
    """
    run = RunFolder(out.resolve())
    scenario = without_folders(scenario) if deployed else _with_folders(scenario, run)
    if resume:
        _check_resumable(scenario, run)
    elif out.exists() and (out.is_file() or any(out.iterdir())):
        raise InputError(f"{out} exists already: choose another --out, or go on with it by --resume")
    _check_folders(scenario, run)
    save_scenario(scenario, run.scenario)
    try:
        for station in scenario.stations:
            if station.simulated and station.data and not station.data.exists():
                console.out(f"Simulating station {station.name}", highlight=False)
                simulate_station(station.data, station.kind, station.simulated, scenario.seed)
        yield run
    except InputError:
        if not resume and not run.model.exists():
            shutil.rmtree(run.path)
        raise


def save_scenario(scenario: Scenario, path: Path) -> None:
    write_text(path, tomli_w.dumps(scenario.model_dump(mode="json", exclude_none=True)))


def resolved_scenario(run: RunFolder) -> Scenario:
    return Scenario.parse(read_toml(run.scenario), run.scenario)


def conduct(run: RunFolder, exchange: Exchange, console: Console) -> Metrics:
    scenario = resolved_scenario(run)
    sweep(run.path)
    if scenario.compare and not (run.model.exists() and load_model(run.model).card.round):
        with Progress(console) as progress:
            Federation(scenario, run, Courier(exchange, progress)).begin()
        for simpler, folder in compared(scenario, run):
            console.out(f"For comparison: {folder.path.name}", highlight=False)
            save_scenario(simpler, folder.scenario)
            conduct(folder, exchange, console)
        console.out("The scenario itself", highlight=False)
    with Progress(console) as progress:
        metrics = Federation(scenario, run, Courier(exchange, progress)).complete()
    write_report(run, scenario, metrics)
    return metrics


def in_process(outbox: deque[Letter]) -> Iterator[Answer]:
    """The exchange without Flower: a plain loop over the stations."""
    from station.link import serve

    while outbox:
        task, payload = outbox.popleft()
        yield task, *serve(task, payload)


def without_folders(scenario: Scenario) -> Scenario:
    stations = tuple(station.model_copy(update={"data": None}) for station in scenario.stations)
    return scenario.model_copy(update={"stations": stations, "cache": None, "compare": False})


def _with_folders(scenario: Scenario, run: RunFolder) -> Scenario:
    stations = [
        station
        if station.data
        else station.model_copy(
            update={"data": run.simulated(station.name), "simulated": station.simulated or scenario.simulated}
        )
        for station in scenario.stations
    ]
    return scenario.model_copy(update={"stations": tuple(stations)})


def _check_folders(scenario: Scenario, run: RunFolder) -> None:
    own = {(s.data, s.dataset, s.split_list): None for s in scenario.stations if s.data and not s.simulated}
    for data, dataset, split_list in own:
        for written in filter(None, (run.path, scenario.cache)):
            if written.is_relative_to(data):
                raise InputError(f"{written} lies inside the station folder {data}: choose a place outside it")
        read_station(data, dataset, split_list)


def _check_resumable(scenario: Scenario, run: RunFolder) -> None:
    if not run.scenario.exists():
        raise InputError(f"{run.path} holds no run to resume: leave out --resume to start one")
    begun = resolved_scenario(run)
    # The quorum and the waiting times may change: a run that they have stopped needs just that.
    scenario = scenario.model_copy(
        update={"link": scenario.link.model_copy(update=begun.link.model_dump(exclude={"bits"}))}
    )
    for key in Scenario.model_fields:
        more_rounds = key == "rounds" and scenario.rounds >= begun.rounds
        if getattr(scenario, key) != getattr(begun, key) and not more_rounds:
            raise InputError(f"{run.path} was begun with another `{key}`: resume it with {run.scenario}")
