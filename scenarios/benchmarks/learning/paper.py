"""`jamwatch bench paper`: the paper's Figures 4 to 7, with one factor changed at a time."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from common.errors import InputError
from common.metrics import RoundLog, VoteCount
from scenarios.benchmarks.bench import Bench, Settings, slug
from server.report.summary import HEADINGS, cells, percent

BUDGETS = {0.005: (61, 5), 0.01: (121, 9), 0.05: (605, 41)}
DROPOUT = {"training.dropout": 0.3, "vote.dropout_passes": 5}
RIZVE = DROPOUT | {"members": 1, "vote.rule": "uncertainty", "vote.negative": True}
UNLABELLED = 300


@dataclass(frozen=True)
class Variant:
    settings: Settings = field(default_factory=dict)
    fraction: float = 0.005
    source: int = 0


BASE = Variant()
FIGURES: dict[str, dict[str, dict[str, Variant]]] = {
    "figure-4": {
        "Labels": {"0.5 %": BASE, "1 %": Variant(fraction=0.01), "5 %": Variant(fraction=0.05)},
        "Selection": {
            "vote": BASE,
            "vote, negative learning": Variant({"vote.negative": True}),
            "Rizve et al.": Variant(RIZVE | {"vote.negative": False}),
            "Rizve et al., negative learning": Variant(RIZVE),
        },
    },
    "figure-5": {
        "Members": {"M = 1": Variant({"members": 1}), "M = 2": Variant({"members": 2}), "M = 4": BASE},
        "With MC dropout": {f"M = {count}": Variant(DROPOUT | {"members": count}) for count in (1, 2, 4)},
    },
    "figure-6": {
        key: {f"{value:g}": Variant(RIZVE | ({f"vote.{key}": value} if value != values[0] else {})) for value in values}
        for key, values in {
            "tau_p": (0.7, 0.99),
            "kappa_p": (0.05, 0.005),
            "tau_n": (0.05, 0.01),
            "kappa_n": (0.005, 0.0005),
        }.items()
    },
    "figure-7": {"gamma": {"0.7": Variant({"vote.gamma": 0.7}), "0.9": BASE, "0.99": Variant({"vote.gamma": 0.99})}},
}


@dataclass(frozen=True)
class Sweep:
    """`sources` are pre-trained on, and `target` is adapted to. Whichever is not given is simulated."""

    bench: Bench
    seed: int
    rounds: int
    sources: Mapping[str, Path]
    target: Path | None

    def run(self) -> str:
        sources = self._sources()
        by_source = {name: Variant(source=index) for index, name in enumerate(sources)}
        figures = FIGURES | {"figure-4": FIGURES["figure-4"] | {"Pre-trained on": by_source}}
        rows = []
        for name, panels in figures.items():
            logs = {
                title: {line: self._rounds(arm, sources) for line, arm in arms.items()}
                for title, arms in panels.items()
            }
            _plot(logs, votes=name == "figure-7").savefig(self.bench.out / f"{name}.png", dpi=110)
            rows += [
                _row(f"{title}: {line}", rounds[-1]) for title, lines in logs.items() for line, rounds in lines.items()
            ]
        return self.bench.publish("paper", ["", "accuracy", *HEADINGS, "accepted", "of those, right"], rows)

    def _sources(self) -> dict[str, Settings]:
        if self.sources:
            return {name: {"name": "source", "kind": "indoor", "data": path} for name, path in self.sources.items()}
        hall = self.bench.size(indoor=1000, receivers=1)
        road = self.bench.size(clean_labels=940, jammed_labels=60, unlabelled=0, test=0)
        return {
            "indoor receiver A": self.bench.station("stations/hall-a", "indoor", hall, self.seed),
            "indoor receiver B": self.bench.station("stations/hall-b", "indoor", hall, self.seed),
            "another highway": self.bench.station("stations/road", "highway", road, self.seed) | {"kind": "indoor"},
        }

    def _target(self, fraction: float) -> dict[str, Any]:
        if self.target:
            return {"name": "target", "data": self.target, "label_fraction": fraction}
        clean, jammed = BUDGETS[fraction]
        size = self.bench.size(clean_labels=clean, jammed_labels=jammed, unlabelled=UNLABELLED)
        return self.bench.station(f"stations/labels-{fraction}/target", "highway", size, self.seed)

    def _rounds(self, arm: Variant, sources: Mapping[str, Settings]) -> list[RoundLog]:
        source, station = list(sources.items())[arm.source]
        start = f"pre-trained-on-{slug(source)}"
        self.bench.run(start, [station], {"seed": self.seed, "rounds": 0, "members": 4})
        settings = {"seed": self.seed, "method": "paper", "rounds": self.rounds, "start_from": self.bench.out / start}
        name = slug(f"from {source} labels {arm.fraction} {arm.settings}")
        rounds = (
            self.bench.run(name, [self._target(arm.fraction)], {**settings, **arm.settings}).stations["target"].rounds
        )
        if not rounds[-1].score:
            raise InputError(f"{self.target} has no test labels: mark some rows of its labels.csv with split = test")
        return rounds


def _accuracy(entry: RoundLog) -> float | None:
    return 1 - entry.score.errors / entry.score.snapshots if entry.score else None


def _accepted(vote: VoteCount | None) -> float | None:
    return sum(vote.accepted.values()) / vote.voted if vote else None


def _right(vote: VoteCount | None) -> float | None:
    return vote.right / vote.checked if vote and vote.checked else None


def _row(name: str, last: RoundLog) -> list[str]:
    assert last.score
    return [
        name,
        percent(_accuracy(last)),
        *cells(last.score),
        percent(_accepted(last.vote)),
        percent(_right(last.vote)),
    ]


def _plot(panels: Mapping[str, Mapping[str, list[RoundLog]]], votes: bool) -> Figure:
    measures: dict[str, Callable[[RoundLog], float | None]] = {"accuracy, %": _accuracy}
    if votes:
        measures |= {"accepted, %": lambda e: _accepted(e.vote), "of those, right, %": lambda e: _right(e.vote)}
    cells_ = [(title, lines, *measure) for title, lines in panels.items() for measure in measures.items()]
    figure = Figure(figsize=(3.4 * len(cells_), 3), layout="constrained")
    for place, (title, lines, label, measure) in enumerate(cells_):
        axes: Axes = figure.add_subplot(1, len(cells_), place + 1, title=title, xlabel="repetition", ylabel=label)
        for name, rounds in lines.items():
            points = {entry.round: 100 * value for entry in rounds if (value := measure(entry)) is not None}
            axes.plot(list(points), list(points.values()), "o-", markersize=4, label=name)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.spines[["top", "right"]].set_visible(False)
        axes.legend(frameon=False, fontsize=8)
    return figure
