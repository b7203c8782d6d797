"""The geometry of the report's charts. The template draws them as SVG, whose text stays sharp at any width."""

from collections.abc import Callable, Mapping, Sequence
from math import ceil, floor, log10
from typing import NamedTuple

from common.metrics import JNR_STEP_DB, Score
from server.report.scores import ALWAYS_NONE, MEANINGS, OURS, per_thousand

LEFT, RIGHT, TOP, BOTTOM = 36, 250, 26, 136  # of the plotting area, in a picture of 260 by 172
MOST_TICKS, MOST_DOTS = 5, 25
MEASURES: dict[str, tuple[Callable[[Score], float | None], int]] = {
    "Errors in 1,000": (per_thousand, 1),
    "Recall, %": (lambda score: score.recall, 100),
    "False alarms, %": (lambda score: score.false_alarm_rate, 100),
}
Points = Mapping[float, float]


class Line(NamedTuple):
    model: str
    points: list[tuple[float, float]]
    dotted: bool


class Chart(NamedTuple):
    title: str
    across: str
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]
    lines: list[Line]


def charts(curves: Mapping[str, Mapping[int, Score]], finals: Mapping[str, Score]) -> list[Chart]:
    """Each measure by round, with the models that have no rounds as level lines, and then detection by JNR."""
    finals = {model: score for model, score in finals.items() if model != ALWAYS_NONE}  # It would dwarf the others.
    ends = (0, max((max(curve, default=1) for curve in curves.values()), default=1) or 1)
    drawn = {model: curves.get(model) or dict.fromkeys(ends, finals[model]) for model in finals}
    found = []
    for title, (measure, scale) in MEASURES.items():
        lines = {
            model: {float(x): scale * y for x, score in curve.items() if (y := measure(score)) is not None}
            for model, curve in drawn.items()
        }
        found.append(_chart(title, "round", lines, dotted=set(curves)))
    by_jnr = {
        model: {edge + JNR_STEP_DB / 2: 100 * hits / jammed for edge, (hits, jammed) in score.found_by_jnr.items()}
        for model, score in finals.items()
    }
    found.append(_chart("Jammers found, %", "jammer-to-noise ratio, dB", by_jnr, dotted={OURS}))
    return [chart for chart in found if chart]


def spaced[T](items: Sequence[T], most: int) -> Sequence[T]:
    """At even steps, and ending with the last."""
    return items[:: -ceil(len(items) / most) or 1][::-1]


def ticks(low: float, high: float, finest: float) -> list[float]:
    """Round numbers, from `low` or less to `high` or more."""
    least = max((high - low) / MOST_TICKS, finest)
    step = next(each for times in (1, 2, 5, 10) if (each := times * 10 ** floor(log10(least))) >= least)
    first = floor(low / step)
    return [step * count for count in range(first, max(ceil(high / step - 1e-9), first + 1) + 1)]


def _chart(title: str, across: str, lines: Mapping[str, Points], dotted: set[str]) -> Chart | None:
    if not (lines := {model: lines[model] for model in MEANINGS if lines.get(model)}):
        return None
    xs, ys = [x for line in lines.values() for x in line], [y for line in lines.values() for y in line.values()]
    x_ticks, y_ticks = ticks(min(xs), max(xs), 1), ticks(0, max(ys) or 1, 0.01)

    def right(x: float) -> float:
        return round(LEFT + (RIGHT - LEFT) * (x - x_ticks[0]) / (x_ticks[-1] - x_ticks[0]), 1)

    def down(y: float) -> float:
        return round(BOTTOM - (BOTTOM - TOP) * y / y_ticks[-1], 1)

    placed = [
        Line(model, [(right(x), down(y)) for x, y in sorted(line.items())], model in dotted and len(line) <= MOST_DOTS)
        for model, line in lines.items()
    ]
    return Chart(title, across, [(right(x), f"{x:g}") for x in x_ticks], [(down(y), f"{y:g}") for y in y_ticks], placed)
