"""What all benchmarks share: a folder of runs that are made once, and tables of their results."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from rich.console import Console

from common.classes import suggestion
from common.errors import InputError
from common.files import write_text
from common.metrics import Metrics
from common.protocol.messages import Exchange
from common.run_folder import RunFolder
from common.settings.scenario import Scenario, Simulated, StationKind
from scenarios.runner.folder import run_folder
from scenarios.runner.loading import build_scenario
from scenarios.runner.run import conduct, in_process
from scenarios.simulator.writer import simulate_station

Settings = Mapping[str, Any]


@dataclass(frozen=True)
class Bench:
    """Whatever is already finished in `out` is kept, so a stopped benchmark goes on where it was."""

    out: Path
    overrides: Settings = field(default_factory=dict)  # the user's, for every run

    def size(self, **world: Any) -> Simulated:
        """The benchmark's world, under any `simulated` overrides."""
        values = {"stations": [{"name": "any"}], "simulated": world}
        own = {key: value for key, value in self.overrides.items() if key.startswith("simulated")}
        return build_scenario(values, own, "--set").simulated

    def station(self, place: str, kind: StationKind, size: Simulated, seed: int) -> dict[str, Any]:
        folder = self.out / place
        if not folder.exists():
            simulate_station(folder, kind, size, seed)
        return {"name": folder.name, "kind": kind, "data": folder}

    def scenario(self, place: str, stations: Sequence[Settings], settings: Settings) -> Scenario:
        values = {"stations": [dict(station) for station in stations], "width": 0.25, "baselines": False}
        return build_scenario(values | {"cache": self.out / "cache"}, {**self.overrides, **settings}, place)

    def run(self, place: str, stations: Sequence[Settings], settings: Settings) -> Metrics:
        """Stations take turns in this process, which gives the same weights as Flower and starts sooner."""
        return self.finish(place, self.scenario(place, stations, settings), in_process)

    def finish(self, place: str, scenario: Scenario, exchange: Exchange) -> Metrics:
        folder, quiet = RunFolder(self.out / place), Console(quiet=True)
        saved = folder.scenario.read_text() if folder.scenario.exists() else None
        with run_folder(scenario, folder.path, quiet, resume=saved is not None) as run:
            unchanged = run.scenario.read_text() == saved and run.metrics.exists()
            if unchanged and (metrics := Metrics.load(run.metrics)).finished:
                return metrics
            Console(stderr=True).out(f"Running {place}", highlight=False)
            return conduct(run, exchange, quiet)

    def publish(self, name: str, headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
        """A Markdown table, also saved as NAME.md."""
        lines = [headings, ["---", *["---:"] * (len(headings) - 1)], *rows]
        table = "".join(f"| {' | '.join(line)} |\n" for line in lines)
        write_text(self.out / f"{name}.md", table)
        return table


def spread(values: Sequence[float | None], digits: int = 1, scale: float = 1) -> str:
    """Mean ± standard deviation over seeds."""
    known = scale * np.array([value for value in values if value is not None])
    if len(known) < 2:
        return f"{known[0]:.{digits}f}" if len(known) else "-"
    return f"{known.mean():.{digits}f} ± {known.std(ddof=1):.{digits}f}"


def check_only(wanted: Iterable[str], choices: Collection[str], noun: str) -> None:
    for name in wanted:
        if name not in choices:
            raise InputError(f"--only {name}: no such {noun}; {suggestion(name, choices)}")


def slug(name: str) -> str:
    return "-".join("".join(letter if letter.isalnum() or letter == "." else " " for letter in name).split())
