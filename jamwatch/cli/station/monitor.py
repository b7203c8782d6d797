"""`jamwatch monitor`."""

import logging
import sys
from io import FileIO
from pathlib import Path
from typing import Annotated

import typer

from common.errors import InputError
from jamwatch.cli import options
from station.events import GAP_S
from station.monitor.keeping import BUDGET_MB

log = logging.getLogger(__name__)

TELLING = "Alerts and metrics"


@options.with_receiver_flags
def monitor(
    run: options.RunPath,
    source: Annotated[Path, typer.Argument(help="A folder that a recorder writes to, or - for standard input.")],
    station: options.Station = None,
    into: Annotated[
        Path | None,
        typer.Option(
            metavar="FOLDER", help="The station folder for the events.", show_default="SOURCE, or stations/NAME"
        ),
    ] = None,
    once: Annotated[bool, typer.Option("--once", help="Read what is new in the folder, and stop.")] = False,
    keep_mb: Annotated[
        float,
        typer.Option(
            "--keep", metavar="MB", min=0, help="Room for a sample of what is heard, to learn from. 0 is none."
        ),
    ] = BUDGET_MB,
    as_json: options.AsJson = False,
    gap_s: options.Gap = GAP_S,
    least: options.Least = None,
    notify: Annotated[
        list[str] | None,
        typer.Option(
            metavar="URL",
            help="Send alerts to this Apprise URL, or to those of this station.toml. Repeatable.",
            rich_help_panel=TELLING,
        ),
    ] = None,
    alerts: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="Append alerts as JSON lines; - prints them in place of the events.",
            rich_help_panel=TELLING,
        ),
    ] = None,
    silence_s: Annotated[
        float | None,
        typer.Option(
            "--silence",
            metavar="SECONDS",
            min=1,
            help="A receiver is silent after this long without a snapshot.",
            show_default="20, or by the recorder's pace",
            rich_help_panel=TELLING,
        ),
    ] = None,
    metrics: Annotated[
        int | None,
        typer.Option(
            metavar="PORT", min=1, max=65535, help="Serve Prometheus metrics on 127.0.0.1.", rich_help_panel=TELLING
        ),
    ] = None,
    *,
    facts: options.StatedFacts,
) -> None:
    """Watch a folder or a stream, and keep its events."""
    from station.alerts.alert import AlertFile
    from station.events.export import STANDARD_OUTPUT, describe
    from station.events.tracking import Rule
    from station.monitor import loop
    from station.monitor.alerting import Outlets

    piped = str(source) == "-"
    if piped and sys.stdin.isatty():
        raise InputError("standard input is a terminal: pipe samples into it, as in `rtl_sdr - | jamwatch monitor ...`")
    if as_json and alerts == STANDARD_OUTPUT:
        raise InputError("--json and --alerts - both want standard output: drop --json, since alerts hold their events")
    for package in ("station.monitor", "station.alerts"):
        logging.getLogger(package).setLevel(logging.INFO)
    into = into or (Path("stations", station or "stream") if piped else source)
    samples = FileIO(0, closefd=False) if piped else source
    if notify:
        from station.alerts.addresses import open_addresses  # Apprise takes memory, even unused.
    else:
        _mention_unused_addresses(into)
    outlets = Outlets(open_addresses(notify) if notify else (), AlertFile(alerts).write if alerts else None, metrics)
    rule = Rule(gap_s, least)
    for event in loop.monitor(run, samples, into, station, facts, rule, once, outlets, silence_s, keep_mb):
        if alerts != STANDARD_OUTPUT:
            print(event.model_dump_json() if as_json else describe(event), flush=True)


def _mention_unused_addresses(folder: Path) -> None:
    """A station.toml may have come with somebody else's recordings, so its addresses count only when it is named."""
    from station.recordings.facts import nearest_settings, nearest_settings_file

    if nearest_settings(folder).notify:
        path = nearest_settings_file(folder)
        log.warning("%s names addresses for alerts, and none is used: if they are yours, give --notify %s", path, path)
