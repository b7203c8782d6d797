"""`report.html`: one page that needs no other file."""

from base64 import b64encode
from functools import cache

from jinja2 import DictLoader, Environment, StrictUndefined, Template
from matplotlib import colormaps
from matplotlib.colors import to_hex
from pydantic import ValidationError

from common import gallery
from common.classes import INTERFERENCE, NONE, UNKNOWN
from common.files import write_text
from common.metrics import Metrics, Score, is_right
from common.provenance import Provenance
from common.run_folder import RunFolder, StationHome
from common.settings.flat import as_text, flat, unusual
from common.settings.scenario import Scenario
from server.report import charts, findings, scores, summary
from server.report.rows import tidy_rows, write_rows
from server.report.spreading import spreading
from server.report.template import PAGE
from server.report.template_parts import PARTS, STYLE

COLOURS = {
    **dict.fromkeys(scores.FIRST_MODELS, "#a51d2d"),
    **{scores.LABELS_ONLY: "#c66900", scores.NO_VOTE: "#8a4fbf", scores.NO_FEDERATION: "#1a7f64"},
    **{scores.PLAIN_FEDAVG: "#6e7781", scores.OURS: "#1a5fb4"},
}
FEW_STATIONS = 5  # With more, each is folded away behind the overview.


def write_report(run: RunFolder, scenario: Scenario, metrics: Metrics) -> None:
    """The page, and the same figures as tidy rows."""
    found = scores.Scores.of(run, metrics)
    write_rows(run.tidy_rows, tidy_rows(found))
    html = _template().render(
        title=run.path.resolve().name,
        scenario=scenario,
        metrics=metrics,
        scores=found,
        findings=list(findings.findings(found, scenario)),
        incidents=findings.incidents(metrics),
        curves=lambda *stations: _charts(found, stations),
        spreading=spreading(found, scenario.classes),
        unfolded=len(metrics.stations) <= FEW_STATIONS,
        pictures=lambda name: _pictures(run.station(name)),
        starts=Provenance.load(run.provenance).starts,
        settings={"unusual": unusual(scenario), "all": flat(scenario)},
    )
    write_text(run.report, html)


@cache
def _template() -> Template:
    loader = DictLoader({"page": PAGE, "parts": PARTS, "style": STYLE})
    environment = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {"percent": findings.percent, "counted": findings.counted, "spaced": charts.spaced}
    environment.filters |= {"number": "{:,}".format, "duration": _duration, "text": as_text}
    environment.globals |= {"summary": summary, "charts": charts, "gallery": gallery, "is_right": is_right}
    environment.globals |= {"OURS": scores.OURS, "MEANINGS": scores.MEANINGS, "COLOURS": COLOURS, "axes": _axes}
    environment.globals["scale"] = [to_hex(colormaps[gallery.COLOUR_MAP](step / 10)) for step in range(11)]
    return environment.get_template("page")


def _charts(found: scores.Scores, stations: tuple[str, ...]) -> list[charts.Chart]:
    """Of some stations together. A model that not all of them scored is left out."""
    curves = {
        model: scores.by_round(metrics.stations[name] for name in stations if name in metrics.stations)
        for model, metrics in found.runs.items()
    }
    models = [model for model in found.totals if set(stations) <= set(found.scoring(model))]
    return charts.charts(curves, {model: found.total(model, stations) for model in models})


def _axes(score: Score, classes: tuple[str, ...]) -> tuple[list[str], list[str]]:
    """The labels and the answers of a confusion matrix, in the model's order."""
    given = [answer for row in score.confusion.values() for answer in row]
    order = dict.fromkeys([NONE, *classes, *score.confusion, *given])
    names = sorted(order, key=lambda name: name in (INTERFERENCE, UNKNOWN))
    return [name for name in names if name in score.confusion], [name for name in names if name in given]


def _pictures(home: StationHome) -> tuple[list[gallery.Specimen], str | None]:
    """Its specimens, or else the one picture that 0.2.0 drew. A deployed station keeps them to itself."""
    try:
        return gallery.Gallery.model_validate_json(home.gallery.read_bytes()).specimens, None
    except OSError, ValidationError:
        return [], b64encode(home.examples.read_bytes()).decode() if home.examples.exists() else None


def _duration(seconds: float) -> str:
    unit, scale = ("s", 1) if seconds >= 1 else ("ms", 1e3) if seconds >= 1e-3 else ("µs", 1e6)
    return f"{float(f'{seconds * scale:.3g}'):g} {unit}"
