"""Several runs in one table and one plot. Runs that differ only in their seed give a mean and a spread."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from common.files import replacing, write_text
from common.metrics import Metrics, Score
from common.settings.flat import as_text, flat
from common.settings.scenario import Scenario
from server.report.rows import TidyRow, tidy_rows, write_rows
from server.report.scores import FIRST_MODELS, OURS, Scores, by_round, origin, per_thousand

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FILES = ("results.csv", "table.md", "plot.png")
MOST_KEYS = 3  # Runs that differ in more settings go by their names.
# Each column of a table over seeds: its figure, digits and scale.
MEASURES: dict[str, tuple[Callable[[Score], float | None], int, int]] = {
    "Errors in 1,000": (per_thousand, 1, 1),
    "Recall, %": (lambda score: score.recall, 1, 100),
    "False alarms, %": (lambda score: score.false_alarm_rate, 2, 100),
    "F2": (lambda score: score.f2, 3, 1),
}


@dataclass(frozen=True)
class Entrant:
    run: str
    settings: Mapping[str, Any]  # that set it apart from the others, but for the seed
    seed: int
    metrics: Metrics

    @property
    def scores(self) -> Scores:
        return Scores(self.metrics, {})

    @property
    def final(self) -> Score | None:
        """Over all its stations. With no rounds, it is the first model's."""
        totals = self.scores.totals
        return next((totals[model] for model in (OURS, *FIRST_MODELS) if model in totals), None)


@dataclass(frozen=True)
class SideBySide:
    entrants: Sequence[Entrant]
    differences: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)  # by run, where the table has no room

    @classmethod
    def of(cls, runs: Mapping[str, tuple[Scenario, Metrics]]) -> Self:
        """Named by the settings that differ, or else by their own names: two that have one seed are never pooled."""
        settings = _comparable({name: scenario for name, (scenario, _) in runs.items()})
        keys = dict.fromkeys(key for own in settings.values() for key in own if key != "seed")
        differing = [key for key in keys if len({as_text(own.get(key)) for own in settings.values()}) > 1]
        apart = {name: {key: own.get(key) for key in differing} for name, own in settings.items()}
        distinct = len({(as_text(apart[name]), own["seed"]) for name, own in settings.items()}) == len(runs)
        by_name = not distinct or len(differing) > MOST_KEYS or not all(each.finished for _, each in runs.values())
        return cls(
            [
                Entrant(name, {"run": name} if by_name else apart[name], scenario.seed, metrics)
                for name, (scenario, metrics) in runs.items()
            ],
            apart if by_name and differing else {},
        )

    @cached_property
    def groups(self) -> dict[tuple[str, ...], list[Entrant]]:
        """By the values of their settings."""
        found: dict[tuple[str, ...], list[Entrant]] = {}
        for entrant in self.entrants:
            found.setdefault(tuple(map(as_text, entrant.settings.values())), []).append(entrant)
        return found

    @property
    def keys(self) -> list[str]:
        return list(self.entrants[0].settings) if self.entrants else []

    def rows(self) -> list[TidyRow]:
        """A run's tidy rows, with a column for its name, its seed and each setting."""
        return [
            {"run": each.run, "seed": each.seed, **{_column(key, row): _cell(each.settings[key]) for key in self.keys}}
            | row
            for each in self.entrants
            for row in tidy_rows(each.scores)
        ]

    def lines(self) -> list[list[str]]:
        """The table's headings and rows: mean ± standard deviation over the seeds."""
        lines = [[*self.keys, "Seeds", *MEASURES]]
        for values, group in self.groups.items():
            lines.append([*values, str(len(group)), *over_seeds([score for each in group if (score := each.final)])])
        return lines

    def remarks(self) -> list[str]:
        """What a reader of the table must know."""
        remarks = [
            f"{each.run} has not finished: it counts as it was after round {each.scores.round}."
            for each in self.entrants
            if not each.metrics.finished
        ]
        if len({(*each.scores.by_station, each.final and each.final.snapshots) for each in self.entrants}) > 1:
            remarks.append("These runs were scored on different stations, or on different numbers of snapshots.")
        if len({frozenset(each.seed for each in group) for group in self.groups.values()}) > 1:
            remarks.append("These rows were not run with the same seeds.")
        logs = [log for each in self.entrants for log in each.metrics.stations.values()]
        return [*remarks, f"The data is {origin(logs)}."] if logs else []

    def table(self) -> str:
        """In Markdown."""
        headings, *rows = self.lines()
        return markdown(headings, rows, names=len(self.keys)) + "".join(f"\n{each}\n" for each in self.remarks())

    def plot(self) -> Figure:
        from matplotlib.figure import Figure
        from matplotlib.ticker import MaxNLocator

        figure = Figure(figsize=(10, max(3.6, 1.2 + 0.3 * len(self.groups))), layout="constrained")
        ends, curves = figure.subplots(1, 2)
        for place, group in enumerate(self.groups.values()):
            colour, totals = f"C{place}", [by_round(each.metrics.stations.values()) for each in group]
            rounds = sorted({round_ for each in totals for round_ in each})
            bands = [_band(per_thousand(each[round_]) for each in totals if round_ in each) for round_ in rounds]
            means, deviations = np.reshape(bands, (-1, 2)).T
            curves.plot(rounds, means, "o-", color=colour, markersize=3)
            curves.fill_between(rounds, means - deviations, means + deviations, color=colour, alpha=0.15, linewidth=0)
            if finals := [per_thousand(score) for each in group if (score := each.final)]:
                mean, deviation = _band(finals)
                ends.errorbar(mean, place, xerr=deviation, fmt="s", color=colour, capsize=4)
                ends.plot(np.array(finals, float), [place + 0.15] * len(finals), ".", color=colour, alpha=0.6)
        ends.set_yticks(range(len(self.groups)), [", ".join(values) for values in self.groups], parse_math=False)
        ends.set_ylabel(", ".join(self.keys), parse_math=False)
        ends.set(title="At the end: mean, deviation and each seed", xlabel="errors in 1,000", xlim=(0, None))
        ends.set_ylim(max(len(self.groups), 1) - 0.5, -0.5)
        curves.set(title="By round", xlabel="round", ylabel="errors in 1,000", ylim=(0, None))
        curves.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        for axes in (ends, curves):
            axes.spines[["top", "right"]].set_visible(False)
        return figure

    def write(self, folder: Path) -> None:
        rows, table, plot = (folder / name for name in FILES)
        write_rows(rows, self.rows())
        write_text(table, self.table())
        with replacing(plot) as scratch:
            self.plot().savefig(scratch, dpi=120)


def over_seeds(scores: Sequence[Score]) -> list[str]:
    """One cell for each of `MEASURES`."""
    return [spread([figure(score) for score in scores], digits, scale) for figure, digits, scale in MEASURES.values()]


def spread(values: Sequence[float | None], digits: int = 1, scale: float = 1) -> str:
    """Mean ± standard deviation over seeds."""
    known = [scale * value for value in values if value is not None]
    mean, deviation = _band(known)
    return "-" if not known else f"{mean:.{digits}f}" + f" ± {deviation:.{digits}f}" * (len(known) > 1)


def markdown(headings: Sequence[str], rows: Iterable[Sequence[str]], names: int = 1) -> str:
    """The first columns hold `names`, and the others figures."""
    rule = ["---"] * names + ["---:"] * (len(headings) - names)
    lines = ([" ".join(cell.replace("|", r"\|").splitlines()) for cell in line] for line in (headings, rule, *rows))
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def _comparable(scenarios: Mapping[str, Scenario]) -> dict[str, dict[str, Any]]:
    """Each one's settings. A station that not all of them have is only named."""
    names = {run: sorted(station.name for station in each.stations) for run, each in scenarios.items()}
    found = {}
    for run, each in scenarios.items():
        shared = tuple(station for station in each.stations if all(station.name in own for own in names.values()))
        found[run] = {"stations": ", ".join(names[run])} | flat(each.model_copy(update={"stations": shared}))
    return found


def _band(values: Iterable[float | None]) -> tuple[float, float]:
    known = np.array([value for value in values if value is not None])
    return known.mean() if len(known) else np.nan, known.std(ddof=1) if len(known) > 1 else 0


def _column(key: str, row: TidyRow) -> str:
    return f"{key} setting" if key in row else key


def _cell(value: Any) -> Any:
    return value if value is None or isinstance(value, int | float) else as_text(value)
