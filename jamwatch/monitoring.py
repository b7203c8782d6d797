"""`jamwatch monitor`, and the two commands that read and steer it."""

import logging
import sys
from io import FileIO
from pathlib import Path
from typing import Annotated

import typer

from common.errors import InputError
from jamwatch.options import (
    Center,
    Channel,
    CsvFile,
    Format,
    Gap,
    IntermediateFrequency,
    Json,
    JsonlFile,
    Least,
    RunPath,
    SampleRate,
    Station,
    StationPath,
    stated_facts,
)
from station.events import GAP_S

app = typer.Typer()


@app.command()
def monitor(
    run: RunPath,
    source: Annotated[Path, typer.Argument(help="A folder that a recorder writes to, or - for standard input.")],
    station: Station = None,
    into: Annotated[
        Path | None,
        typer.Option(
            metavar="FOLDER", help="The station folder for the events.", show_default="SOURCE, or stations/NAME"
        ),
    ] = None,
    once: Annotated[bool, typer.Option("--once", help="Read what is new in the folder, and stop.")] = False,
    as_json: Json = False,
    gap_s: Gap = GAP_S,
    least: Least = None,
    format: Format = None,
    sample_rate: SampleRate = None,
    center: Center = None,
    if_hz: IntermediateFrequency = None,
    channel: Channel = None,
) -> None:
    """Watch a folder or a stream, and keep its events."""
    from station.events.formats import describe
    from station.events.tracking import Rule
    from station.monitor import watch

    piped = str(source) == "-"
    if piped and sys.stdin.isatty():
        raise InputError("standard input is a terminal: pipe samples into it, as in `rtl_sdr - | jamwatch monitor ...`")
    logging.getLogger("station.monitor").setLevel(logging.INFO)
    into = into or (Path("stations", station or "stream") if piped else source)
    facts = stated_facts(format, sample_rate, center, if_hz, channel)
    samples = FileIO(0, closefd=False) if piped else source
    for event in watch.monitor(run, samples, into, station, facts, Rule(gap_s, least), once):
        print(event.model_dump_json() if as_json else describe(event), flush=True)


@app.command()
def events(folder: StationPath, as_json: Json = False, csv: CsvFile = None, jsonl: JsonlFile = None) -> None:
    """List the events that a monitor has kept."""
    from station.events import formats
    from station.monitor.ledger import open_ledger

    outputs = formats.outputs(csv, jsonl) + formats.outputs(None, formats.STANDARD_OUTPUT if as_json else None)
    with open_ledger(folder) as ledger:
        for output in outputs:
            output.write(ledger.events())
        if not outputs:
            for event in ledger.events():
                print(formats.describe(event))
            print("{:,} snapshots answered, {:,} skipped".format(*ledger.totals()), file=sys.stderr)


@app.command()
def rollback(
    folder: StationPath, undo: Annotated[bool, typer.Option("--undo", help="Go forward again.")] = False
) -> None:
    """Make a monitor go back to the model before, until a new one comes."""
    from station.monitor.ledger import open_ledger
    from station.monitor.models import roll_back, roll_forward

    with open_ledger(folder) as ledger:
        print(f"the monitor of {folder} now uses model {(roll_forward if undo else roll_back)(ledger)}")
