"""`jamwatch events`."""

import sys

from jamwatch.cli.options import AsJson, CsvFile, JsonlFile, StationPath


def events(folder: StationPath, as_json: AsJson = False, csv: CsvFile = None, jsonl: JsonlFile = None) -> None:
    """List the events that a monitor has kept."""
    from station.events import export
    from station.monitor.database import open_database

    outputs = export.outputs(csv, jsonl) + export.outputs(None, export.STANDARD_OUTPUT if as_json else None)
    with open_database(folder) as database:
        for output in outputs:
            output.write(database.events())
        if not outputs:
            for event in database.events():
                print(export.describe(event))
            print("{:,} snapshots answered, {:,} skipped".format(*database.totals()), file=sys.stderr)
