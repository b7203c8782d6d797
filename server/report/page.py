"""`report.html`: one page that needs no other file."""

from base64 import b64encode
from io import BytesIO
from pathlib import Path

from jinja2 import Environment, StrictUndefined
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from common.classes import INTERFERENCE, UNKNOWN, is_new
from common.files import write_text
from common.metrics import Metrics, StationLog, is_right
from common.run_folder import RunFolder
from common.settings.scenario import Scenario
from server.report import summary
from server.report.spreading import spread_picture
from server.report.template import PAGE

CURVES = {
    "errors": ("Errors", 1),
    "recall": ("Recall, %", 100),
    "false_alarm_rate": ("False alarms, %", 100),
    "f2": ("F2", 1),
}
COLOURS = {"always-none": "#9aa0a6", "labels-only": "#d98324"}


def write_report(run: RunFolder, scenario: Scenario, metrics: Metrics) -> None:
    page = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True).from_string(
        PAGE
    )
    html = page.render(
        title=run.path.name,
        scenario=scenario,
        metrics=metrics,
        names=(*metrics.classes, INTERFERENCE, UNKNOWN),
        summary=summary,
        is_right=is_right,
        gallery=lambda name: _embedded_file(run.station(name).examples),
        spreading=_spreading(run, scenario, metrics),
        curves=lambda log: embedded(_curves(log)),
    )
    write_text(run.report, html)


def embedded(figure: Figure) -> str:
    image = BytesIO()
    figure.savefig(image, format="png", dpi=130)
    return _data_url(image.getvalue())


def _spreading(run: RunFolder, scenario: Scenario, metrics: Metrics) -> dict[str, str]:
    """A picture for each new class that some station was tested on."""
    runs = {"jamwatch" if scenario.federate else "no federation": metrics}
    runs |= {file.parent.name: Metrics.load(file) for file in sorted(run.comparisons.glob("*/metrics.json"))[::-1]}
    tested = {name for log in metrics.stations.values() if log.final for name in log.holdings.test}
    return {name: embedded(spread_picture(name, runs)) for name in metrics.classes if is_new(name) and name in tested}


def _curves(log: StationLog) -> Figure:
    figure = Figure(figsize=(11, 2.5))
    figure.subplots_adjust(left=0.04, right=0.99, bottom=0.3, top=0.88, wspace=0.25)
    scored = [entry for entry in log.rounds if entry.score]
    for axes, (key, (title, scale)) in zip(figure.subplots(1, len(CURVES)), CURVES.items(), strict=True):
        values = [scale * value if (value := getattr(entry.score, key)) is not None else None for entry in scored]
        axes.plot([entry.round for entry in scored], values, "o-", color="#1a5fb4", markersize=4, label="jamwatch")
        for name, score in log.baselines.items():
            if (value := getattr(score, key)) is not None:
                axes.axhline(scale * value, linestyle="--", color=COLOURS.get(name, "#a51d2d"), label=name)
        axes.set(title=title, xlabel="round", ylim=(0, None))
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        axes.spines[["top", "right"]].set_visible(False)
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="lower center", ncols=4, frameon=False)
    return figure


def _embedded_file(path: Path) -> str | None:
    return _data_url(path.read_bytes()) if path.exists() else None


def _data_url(png: bytes) -> str:
    return f"data:image/png;base64,{b64encode(png).decode()}"
