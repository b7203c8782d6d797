"""`jamwatch classify`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from common.errors import InputError
from jamwatch import api
from jamwatch.cli import options
from station.events import GAP_S

UNCOMPARED = (
    "note: without --station, centred noise or a tone at 0 Hz that never pauses cannot be told from the receiver"
)


@options.with_receiver_flags
def classify(
    run: options.RunPath,
    paths: Annotated[list[Path], typer.Argument(help="Recordings, or folders of them.")],
    station: options.Station = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print each snapshot's answer, one object a line.")] = False,
    csv: options.CsvFile = None,
    jsonl: options.JsonlFile = None,
    sigmf: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Write the events as SigMF annotations there.")
    ] = None,
    gap_s: options.Gap = GAP_S,
    least: options.Least = None,
    *,
    facts: options.StatedFacts,
) -> None:
    """Find the jammers in recordings."""
    from station.events import export

    stated = facts.model_dump(exclude_unset=True)
    outputs = export.outputs(csv, jsonl)
    printed = export.STANDARD_OUTPUT in (csv, jsonl)
    if as_json and printed:
        raise InputError("--json prints snapshots, so the events need a file: name one in place of -")
    if as_json:
        for answer in api.classify(run, *paths, station=station, **stated):
            print(json.dumps(asdict(answer)))
        if not (outputs or sigmf):
            return

    from station.events.annotations import annotate, places
    from station.events.pipeline import search

    recordings = api.open_recordings(paths, stated)
    metas = places(recordings, sigmf) if sigmf else None
    found = search(recordings, run, station, gap_s, least)
    for output in outputs:
        output.write(found.events)
    if metas:
        annotate(found, metas)
    if not (as_json or printed):
        for name, counts in found.answers.items():
            shares = (f"{count:,} {label} ({count / counts.total():.1%})" for label, count in counts.most_common())
            print(export.printable(f"{name}: {', '.join(shares)}"))
        if found.uncompared:
            print(UNCOMPARED)
        print("\n".join(map(export.describe, found.events)) or "no events")
