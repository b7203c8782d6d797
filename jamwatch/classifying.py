"""`jamwatch classify`."""

from __future__ import annotations

import json
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from common.errors import InputError
from jamwatch import api
from jamwatch.options import (
    Center,
    Channel,
    CsvFile,
    Format,
    Gap,
    IntermediateFrequency,
    JsonlFile,
    Least,
    RunPath,
    SampleRate,
    Station,
    stated_facts,
)
from station.events import GAP_S

if TYPE_CHECKING:
    from station.events.event import Event
    from station.events.searching import Search
    from station.recordings import Recording


def classify(
    run: RunPath,
    paths: Annotated[list[Path], typer.Argument(help="Recordings, or folders of them.")],
    station: Station = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print each snapshot's answer, one object a line.")] = False,
    csv: CsvFile = None,
    jsonl: JsonlFile = None,
    sigmf: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Write the events as SigMF annotations there.")
    ] = None,
    gap_s: Gap = GAP_S,
    least: Least = None,
    format: Format = None,
    sample_rate: SampleRate = None,
    center: Center = None,
    if_hz: IntermediateFrequency = None,
    channel: Channel = None,
) -> None:
    """Find the jammers in recordings."""
    from station.events import formats

    facts = stated_facts(format, sample_rate, center, if_hz, channel).model_dump(exclude_unset=True)
    outputs = formats.outputs(csv, jsonl)
    printed = formats.STANDARD_OUTPUT in (csv, jsonl)
    if as_json and printed:
        raise InputError("--json prints snapshots, so the events need a file: name one in place of -")
    if as_json:
        for answer in api.classify(run, *paths, station=station, **facts):
            print(json.dumps(asdict(answer)))
        if not (outputs or sigmf):
            return

    from station.events.annotating import annotate, places

    recordings = _opened(paths, facts)
    metas = places(recordings, sigmf) if sigmf else None
    found = _search(run, recordings, station, gap_s, least)
    for output in outputs:
        output.write(found.events)
    if metas:
        annotate(found, metas)
    if not (as_json or printed):
        for name, counts in found.answers.items():
            shares = (f"{count:,} {label} ({count / counts.total():.1%})" for label, count in counts.most_common())
            print(formats.printable(f"{name}: {', '.join(shares)}"))
        print("\n".join(map(formats.describe, found.events)) or "no events")


def find_events(
    run: str | Path,
    *paths: str | Path,
    station: str | None = None,
    gap_s: float = GAP_S,
    least: int | None = None,
    **facts: Any,
) -> list[Event]:
    """The events in the files and folders `paths`. `facts` are the keys of a `station.toml`."""
    return _search(Path(run), _opened(paths, facts), station, gap_s, least).events


def _opened(paths: Iterable[str | Path], facts: dict[str, Any]) -> list[Recording]:
    from station.recordings import Facts, find_recordings, open_recording

    stated = Facts.parse(facts, "the facts given")
    files = (file for path in paths for file in find_recordings(Path(path)))
    return list({each.path: each for file in files for each in [open_recording(file, stated)]}.values())


def _search(run: Path, recordings: list[Recording], station: str | None, gap_s: float, least: int | None) -> Search:
    from station.events.detector import Detector
    from station.events.searching import search
    from station.events.tracking import Rule

    return search(recordings, Detector.load(run, station), station, Rule(gap_s, least))
