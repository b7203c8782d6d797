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
    as_json: options.AsJson = False,
    gap_s: options.Gap = GAP_S,
    least: options.Least = None,
    *,
    facts: options.StatedFacts,
) -> None:
    """Watch a folder or a stream, and keep its events."""
    from station.events.export import describe
    from station.events.tracking import Rule
    from station.monitor import loop

    piped = str(source) == "-"
    if piped and sys.stdin.isatty():
        raise InputError("standard input is a terminal: pipe samples into it, as in `rtl_sdr - | jamwatch monitor ...`")
    logging.getLogger("station.monitor").setLevel(logging.INFO)
    into = into or (Path("stations", station or "stream") if piped else source)
    samples = FileIO(0, closefd=False) if piped else source
    for event in loop.monitor(run, samples, into, station, facts, Rule(gap_s, least), once):
        print(event.model_dump_json() if as_json else describe(event), flush=True)
