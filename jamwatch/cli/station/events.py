"""`jamwatch events`."""

import sys

from jamwatch.cli.options import AsJson, CsvFile, JsonlFile, StationPath


def events(folder: StationPath, as_json: AsJson = False, csv: CsvFile = None, jsonl: JsonlFile = None) -> None:
    """List the events that a monitor has kept."""
    from station.events import export
    from station.events.event import ReviewedEvent
    from station.monitor.database import open_database
    from station.review.verdicts import read_verdicts, reviewed

    outputs = export.outputs(csv, jsonl, ReviewedEvent)
    outputs += export.outputs(None, export.STANDARD_OUTPUT if as_json else None)
    with open_database(folder) as database:
        verdicts = read_verdicts(folder, database)
        for output in outputs:
            output.write(reviewed(database.events(), verdicts))
        if not outputs:
            for event in reviewed(database.events(), verdicts):
                print(export.describe(event))
            print("{:,} snapshots answered, {:,} skipped".format(*database.totals()), file=sys.stderr)
