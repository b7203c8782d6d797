"""The figures of a run as rows of text, for the closing table and the report."""

from collections.abc import Iterator

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from common.metrics import Metrics, Score, StationLog
from common.run_folder import RunFolder

HEADINGS = ("errors", "recall", "false alarms", "F2")
BASELINE_ORDER = ("always-none", "indoor-only", "earlier run", "first model", "labels-only")


def cells(score: Score) -> tuple[str, ...]:
    return str(score.errors), percent(score.recall), percent(score.false_alarm_rate), _or_dash(score.f2, ".3f")


def percent(share: float | None) -> str:
    return _or_dash(share, ".1%").replace("%", " %")


def compared(log: StationLog) -> Iterator[tuple[str, Score]]:
    """A station's baselines, then its final model."""
    yield from ((name, log.baselines[name]) for name in BASELINE_ORDER if name in log.baselines)
    if log.final:
        yield "jamwatch", log.final


def origin(log: StationLog) -> str:
    return "simulated" if log.simulated else "own folder"


def print_summary(metrics: Metrics, run: RunFolder, width: int | None = None) -> None:
    console = Console(width=width)
    table = Table("station", "model", box=box.SIMPLE_HEAD)
    for heading in HEADINGS:
        table.add_column(heading, justify="right")
    for name, log in metrics.stations.items():
        side = [name, f"{sum(log.holdings.test.values()):,} test", origin(log), ""]
        for place, (model, score) in zip(side, compared(log), strict=False):
            table.add_row(Text(place), model, *cells(score), style="bold" if model == "jamwatch" else None)
        table.add_section()
    console.print(table if table.rows else "No station has test labels, so nothing was scored.")
    for name, log in metrics.stations.items():
        for entry in (entry for entry in log.rounds if entry.refused):
            console.out(f"Round {entry.round}: the update from {name} was left out, since {entry.refused}")
        for step, reason in log.missed.items():
            console.out(f"Step '{step}': {name} was left out, since {reason}")
    console.out(f"Model:  {run.model}\nReport: {run.report}", highlight=False)


def _or_dash(value: float | None, spec: str) -> str:
    return "-" if value is None else format(value, spec)
