"""`jamwatch inspect`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from jamwatch.cli import options


@options.with_receiver_flags
def inspect(
    path: Annotated[Path, typer.Argument(help="A recording or a station folder.")],
    as_json: options.AsJson = False,
    plot: Annotated[Path | None, typer.Option(metavar="PNG", help="Draw a contact sheet of spectrograms.")] = None,
    dataset: Annotated[
        str | None, typer.Option(help="Read the folder as highway-1, highway-2 or controlled-low-frequency.")
    ] = None,
    *,
    facts: options.StatedFacts,
) -> None:
    """Show what a recording or a station folder holds, and every problem with it."""
    from station.data import inspection
    from station.data.folder import refuse, survey
    from station.recordings import open_recording

    if path.is_dir():
        found = inspection.check_samples(survey(path, facts, dataset))
        summary = inspection.describe_folder(found)
        typer.echo(json.dumps(summary) if as_json else inspection.folder_text(summary))
        if plot and found.station.entries:
            from station.data.contact_sheet import draw, station_strips

            draw(station_strips(found.station), str(path), plot)
        refuse(path, found.problems, most=len(found.problems))
    else:
        recording = open_recording(path, facts)
        summary = inspection.describe_recording(recording)
        typer.echo(json.dumps(summary) if as_json else inspection.recording_text(summary))
        if plot:
            from station.data.contact_sheet import draw, recording_strips

            draw(recording_strips(recording), str(path), plot)
