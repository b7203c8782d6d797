"""`jamwatch evaluate`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from jamwatch.cli.options import AsJson, StatedFacts, StationPath, with_receiver_flags


@with_receiver_flags
def evaluate(
    runs: Annotated[list[Path], typer.Argument(metavar="RUN...", help="Run folders. Each is compared with the first.")],
    folder: StationPath,
    facts: StatedFacts,
    station: Annotated[str | None, typer.Option(help="Take this station's own model, where a run has one.")] = None,
    as_json: AsJson = False,
) -> None:
    """Compare models on a station's labels and quiet sky, as the gate does. Exits 1 if one is clearly worse."""
    from station.learning.evaluation import as_lines, evaluations

    found = evaluations(runs, folder, facts, station)
    print(*((json.dumps(each._asdict()) for each in found) if as_json else as_lines(found)), sep="\n")
    raise typer.Exit(int(any(each.objection for each in found)))
