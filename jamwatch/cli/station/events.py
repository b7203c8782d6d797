"""`jamwatch events`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from jamwatch.cli.options import AsJson, CsvFile, JsonlFile

Since = Annotated[str | None, typer.Option(metavar="TIME", help="From 2025-03-01, 2025-03-01T07:30, or 12h or 7d ago.")]
Until = Annotated[str | None, typer.Option(metavar="TIME", help="Up to this time. A date alone counts whole.")]


def events(
    folders: Annotated[list[Path], typer.Argument(metavar="FOLDER...", help="Station folders.")],
    since: Since = None,
    until: Until = None,
    as_json: AsJson = False,
    csv: CsvFile = None,
    jsonl: JsonlFile = None,
) -> None:
    """List the events that monitors have kept."""
    from common.pages.period import Period
    from station.events import export
    from station.events.event import ReviewedEvent
    from station.reporting.folders import listing

    outputs = export.outputs(csv, jsonl, ReviewedEvent)
    outputs += export.outputs(None, export.STANDARD_OUTPUT if as_json else None)
    with listing(folders, Period.parse(since, until)) as found:
        for output in outputs:
            output.write(found)
        if not outputs:
            several = len(found.databases) > 1
            for event in found:
                print(export.printable(f"{event.station}: ") * several + export.describe(event))
            totals = map(sum, zip(*(database.totals() for database in found.databases.values()), strict=True))
            print("{:,} snapshots answered, {:,} skipped".format(*totals), file=sys.stderr)
