"""Events as lines for a person, as CSV and as JSON Lines."""

import csv
import re
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TextIO

from common.classes import CHANGE
from common.errors import InputError
from common.files import replacing
from common.pages.spreadsheet import inert
from station.events.event import Event, ReviewedEvent

STANDARD_OUTPUT = Path("-")
_SIGNATURE = re.compile(rb'^(format_version,id,|\{"format_version":\d+,"id":)')


def printable(text: str) -> str:
    """A name cannot move the cursor or begin a line."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def describe(event: Event) -> str:
    place = f"{event.file} at {event.start_s:.9g} s"
    center = f"at {event.center_hz / 1e6:.2f} MHz" if event.center_hz else f"at {(event.offset_hz or 0) / 1e6:+.2f} MHz"
    what = "lasting change of the receiver" if event.label == CHANGE else f"{event.label} ({event.confidence:.0%})"
    facts = [
        f"{what} for {event.duration_s:.4g} s{' so far' * event.ongoing}",
        isinstance(event, ReviewedEvent) and event.reviewed_as and f"reviewed as {event.reviewed_as}",
        event.peak_jnr_db is not None and f"JNR {event.peak_jnr_db:z.0f} dB",
        event.bandwidth_hz is not None and f"{event.bandwidth_hz / 1e6:.2f} MHz wide {center}",
        event.sweep_period_s is not None and f"period {event.sweep_period_s * 1e6:.2f} us",
    ]
    when = f"{event.start_utc[:19]}Z " if event.start_utc else ""
    return printable(f"event {event.id}: {when}{', '.join(fact for fact in facts if fact)}; {place}")


def _write_csv(kind: type[Event], events: Iterable[Event], file: TextIO) -> None:
    writer = csv.writer(file)
    writer.writerow(kind.model_fields)
    writer.writerows([inert(value) for _, value in event] for event in events)


def _write_jsonl(events: Iterable[Event], file: TextIO) -> None:
    file.writelines(f"{event.model_dump_json()}\n" for event in events)


@dataclass(frozen=True)
class Output:
    """A file for events. It takes the place of an earlier one, and of nothing else."""

    path: Path
    writer: Callable[[Iterable[Event], TextIO], None]

    def __post_init__(self) -> None:
        if self.path != STANDARD_OUTPUT:
            refuse_foreign(self.path, _SIGNATURE)

    def write(self, events: Iterable[Event]) -> None:
        if self.path == STANDARD_OUTPUT:
            self.writer(events, sys.stdout)
            return
        with replacing(self.path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
            self.writer(events, file)


def outputs(csv_path: Path | None, jsonl_path: Path | None, kind: type[Event] = Event) -> list[Output]:
    if csv_path and csv_path == jsonl_path:
        raise InputError(f"--csv and --jsonl both name {csv_path}: give each its own file")
    wanted = (csv_path, partial(_write_csv, kind)), (jsonl_path, _write_jsonl)
    return [Output(path, writer) for path, writer in wanted if path]


def refuse_foreign(path: Path, signature: re.Pattern[bytes], kind: str = "list of events") -> None:
    """Raise InputError unless `path` is free, empty, or a file that begins as ours do."""
    if not (place := path.resolve()).exists():  # Until `new` is made, new/../taken does not exist.
        return
    if place.is_file():
        with place.open("rb") as file:
            start = file.read(64)
        if not start or signature.search(start):
            return
    raise InputError(f"{path} exists already, and is not an earlier {kind}: choose another name")
