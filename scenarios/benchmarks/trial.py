"""One seed of the benchmark's world: a hall, two highway stations, and one ensemble pre-trained for every method."""

import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from common.metrics import Metrics, Score
from common.protocol.messages import Exchange
from common.settings.scenario import Scenario, StationSpec
from scenarios.benchmarks.bench import Bench, Settings, slug
from station.data.dataset import Dataset, open_dataset
from station.data.table import read_table, write_table

WORLD = {"unlabelled": 400}
PAPER = {"method": "paper", "rounds": 3}  # The paper finds three repetitions enough.
LONG = {"training.steps": 60}  # for a station at which everything is labelled
HIGHWAYS = ("east", "west")
Rows = list[dict[str, str]]


@dataclass(frozen=True)
class Trial:
    bench: Bench
    seed: int

    @property
    def path(self) -> Path:
        return self.bench.out / f"seed-{self.seed}"

    @cached_property
    def lab(self) -> dict[str, Any]:
        return self.bench.station(f"{self.path.name}/stations/lab", "indoor", self.bench.size(**WORLD), self.seed)

    def station(self, place: str, **changes: Any) -> dict[str, Any]:
        size = self.bench.size(**WORLD | changes)
        return self.bench.station(f"{self.path.name}/{place}", "highway", size, self.seed)

    def highways(self, world: str = "stations", **changes: Any) -> list[dict[str, Any]]:
        return [self.station(f"{world}/{name}", **changes) for name in HIGHWAYS]

    def run(self, name: str, settings: Settings, highways: Sequence[Settings] | None = None) -> Metrics:
        return self.bench.run(
            f"{self.path.name}/{slug(name)}", *self._from_start(highways or self.highways(), settings)
        )

    def scenario(self, highways: Sequence[Settings], settings: Settings) -> Scenario:
        return self.bench.scenario(self.path.name, *self._from_start(highways, settings))

    def run_afresh(self, name: str, scenario: Scenario, exchange: Exchange) -> Metrics:
        shutil.rmtree(self.path / name, ignore_errors=True)
        return self.bench.finish(f"{self.path.name}/{name}", scenario, exchange)

    def _from_start(self, highways: Sequence[Settings], settings: Settings) -> tuple[list[Settings], Settings]:
        self.bench.run(f"{self.path.name}/pre-trained", [self.lab], {"seed": self.seed, "rounds": 0})
        return [self.lab, *highways], {"seed": self.seed, "start_from": self.path / "pre-trained", **settings}

    def dataset(self, station: Settings) -> Dataset:
        return open_dataset(StationSpec(**station), self.seed, self.bench.out / "cache")

    def relabelled(
        self, world: str, change: Callable[[Rows, Rows], Rows], stations: Sequence[dict[str, Any]] = ()
    ) -> list[dict[str, Any]]:
        """The same recordings under other labels: `change` gets the rows of labels.csv and truth.csv."""
        return [
            station | {"data": _copy(station["data"], self.path / world, change)}
            for station in stations or self.highways()
        ]


def final_score(metrics: Metrics) -> Score:
    return Score.total(log.final for log in metrics.stations.values() if log.final)


def baseline_score(metrics: Metrics, name: str) -> Score:
    return Score.total(log.baselines[name] for log in metrics.stations.values() if name in log.baselines)


def all_labelled(labels: Rows, truth: Rows) -> Rows:
    test = [row for row in labels if row["split"] == "test"]
    return test + [row for row in truth if not row["file"].startswith("test")]


def read_rows(path: Path) -> Rows:
    return [row.cells for row in read_table(path, "split")]


def _copy(source: Path, parent: Path, change: Callable[[Rows, Rows], Rows]) -> Path:
    folder = parent / source.name
    if not (folder / "labels.csv").exists():
        folder.mkdir(parents=True, exist_ok=True)
        for file in {*source.iterdir()} - {source / "labels.csv"}:
            (folder / file.name).unlink(missing_ok=True)
            (folder / file.name).symlink_to(file.resolve())
        rows = change(read_rows(source / "labels.csv"), read_rows(source / "truth.csv"))
        write_table(folder / "labels.csv", rows, "split")
    return folder
