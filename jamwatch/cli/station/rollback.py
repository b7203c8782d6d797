"""`jamwatch rollback`."""

from typing import Annotated

import typer

from jamwatch.cli.options import StationPath


def rollback(
    folder: StationPath,
    undo: Annotated[bool, typer.Option("--undo", help="Go forward again, or to a model refused as worse.")] = False,
) -> None:
    """Make a monitor go back to the model before, until a new one comes."""
    from station.monitor.database import open_database
    from station.monitor.models import roll_back, roll_forward

    with open_database(folder) as database:
        print(f"the monitor of {folder} now uses model {(roll_forward if undo else roll_back)(database)}")
