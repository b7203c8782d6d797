"""The figures of a run as rows of text, for the closing table and the report."""

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from common.metrics import Metrics, Score
from common.run_folder import RunFolder
from common.settings.flat import as_text
from server.report.findings import incidents, percent
from server.report.scores import OURS, Scores
from server.report.side_by_side import SideBySide

__all__ = ["HEADINGS", "cells", "percent", "print_side_by_side", "print_summary"]

HEADINGS = ("errors", "recall", "false alarms", "F2")
MOST_INCIDENTS = 10


def cells(score: Score) -> tuple[str, ...]:
    f2 = "-" if score.f2 is None else f"{score.f2:.3f}"
    return f"{score.errors:,}", percent(score.recall), percent(score.false_alarm_rate), f2


def print_summary(metrics: Metrics, run: RunFolder, width: int | None = None) -> None:
    console, scores = Console(width=width), Scores.of(run, metrics)
    table = Table("station", "model", box=box.SIMPLE_HEAD)
    for heading in HEADINGS:
        table.add_column(heading, justify="right")

    def add(side: list[str], models: dict[str, Score], round_: int | None) -> None:
        for place, (model, score) in zip([*side, *[""] * len(models)], models.items(), strict=False):
            name = f"{model}, round {round_}" if model == OURS and round_ else model
            table.add_row(Text(place), name, *cells(score), style="bold" if model == OURS else None)
        table.add_section()

    stopped_at = None if metrics.finished else scores.round
    for name, models in scores.by_station.items():
        log = metrics.stations[name]
        tested, origin = sum(log.holdings.test.values()), "simulated" if log.simulated else "own folder"
        add([name, f"{tested:,} test", origin], models, scores.behind(name) or stopped_at)
    if len(scores.by_station) > 1:
        shared = [model for model in scores.totals if scores.scoring(model) == list(scores.by_station)]
        add(["total"], {model: scores.totals[model] for model in shared}, stopped_at)
    console.print(table if table.rows else "No station has test labels, so nothing was scored.")
    lines = incidents(metrics)
    if len(lines) > MOST_INCIDENTS:
        lines = [*lines[-MOST_INCIDENTS:], f"The report lists {len(lines) - MOST_INCIDENTS:,} more."]
    console.out(*lines, f"Model:  {run.model}", f"Report: {run.report}", sep="\n", highlight=False)


def print_side_by_side(found: SideBySide) -> None:
    """On a terminal, long names wrap. In a file or a pipe, a row is one line."""
    console = Console() if Console().is_terminal else Console(width=1000)
    headings, *rows = found.lines()
    console.print(_table(headings, rows, len(found.keys)))
    if runs := found.differences:
        keys = list(next(iter(runs.values())))
        rows = [[key, *(as_text(own[key]) for own in runs.values())] for key in keys]
        console.print(_table(["setting", *runs], rows, 1 + len(runs)))
    console.out(*found.remarks(), sep="\n", highlight=False)


def _table(headings: list[str], rows: list[list[str]], names: int) -> Table:
    table = Table(box=box.SIMPLE_HEAD)
    for place, heading in enumerate(headings):
        table.add_column(Text(heading), justify="left" if place < names else "right", overflow="fold")
    for row in rows:
        table.add_row(*map(Text, row))
    return table
