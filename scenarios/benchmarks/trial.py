"""One seed of the benchmark's world: a hall, two highway stations, and one ensemble pre-trained for every method."""

import csv
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from common.files import replacing
from common.metrics import Metrics, Score
from common.scenario import StationSpec
from scenarios.benchmarks.bench import Bench, Settings, slug
from station.site import Site, open_site

WORLD = {"unlabelled": 400}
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

    def highways(self, world: str = "stations", **changes: Any) -> list[dict[str, Any]]:
        size = self.bench.size(**WORLD | changes)
        return [self.bench.station(f"{self.path.name}/{world}/{name}", "highway", size, self.seed) for name in HIGHWAYS]

    def run(self, name: str, settings: Settings, highways: Sequence[Settings] | None = None) -> Metrics:
        self.bench.run(f"{self.path.name}/pre-trained", [self.lab], {"seed": self.seed, "rounds": 0})
        start = {"seed": self.seed, "start_from": self.path / "pre-trained"}
        stations = [self.lab, *(highways or self.highways())]
        return self.bench.run(f"{self.path.name}/{slug(name)}", stations, {**start, **settings})

    def site(self, station: Settings) -> Site:
        return open_site(StationSpec(**station), self.seed, self.bench.out / "cache")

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


def read_rows(path: Path) -> Rows:
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def _copy(source: Path, parent: Path, change: Callable[[Rows, Rows], Rows]) -> Path:
    folder = parent / source.name
    if not (folder / "labels.csv").exists():
        folder.mkdir(parents=True, exist_ok=True)
        for file in {*source.iterdir()} - {source / "labels.csv"}:
            (folder / file.name).unlink(missing_ok=True)
            (folder / file.name).symlink_to(file.resolve())
        labels = read_rows(source / "labels.csv")
        with replacing(folder / "labels.csv") as scratch, scratch.open("w", newline="") as table:
            writer = csv.DictWriter(table, list(labels[0]), extrasaction="ignore")
            writer.writeheader()
            writer.writerows(change(labels, read_rows(source / "truth.csv")))
    return folder
