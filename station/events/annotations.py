"""Events as SigMF annotations, in a new pair of files beside which the recording stays as it is.

Viewers want NAME.sigmf-data next to NAME.sigmf-meta, with nothing but samples in it. Where the recording's own file is
like that, the data file is a link to it. Otherwise it is a copy of the samples.
"""

import os
import re
from collections.abc import Iterator, Sequence
from itertools import accumulate
from pathlib import Path

from common.errors import InputError
from common.files import replacing, write_text
from station.events.event import Event
from station.events.export import describe, refuse_foreign
from station.events.pipeline import Search
from station.recordings import Recording
from station.recordings.formats.sigmf import DATA, GENERATOR, META
from station.recordings.formats.sigmf_writer import Keys, capture_keys, metadata, portable, portable_format
from station.recordings.iq import MAX_SNAPSHOT_SAMPLES, IqRecording, Stream

_SIGNATURE = re.compile(f'"core:recorder": "{GENERATOR}"'.encode())


def places(recordings: Sequence[Recording], folder: Path) -> dict[Recording, Path]:
    """The metadata file of each recording, below `folder` as they lie below their common one. Nothing is written."""
    top = Path(os.path.commonpath([recording.path.absolute().parent for recording in recordings]))
    own = {file.parent.resolve() / file.name for recording in recordings for file in recording.files}
    own |= {file.resolve() for file in own}
    found: dict[Path, Recording] = {}
    for recording in recordings:
        if not isinstance(recording, IqRecording):
            raise InputError(f"{recording.path}: SigMF holds samples, not spectrograms: use --csv or --jsonl")
        if len({(each.stream.sample_rate_hz, each.stream.datatype) for each in recording.captures}) > 1:
            raise InputError(f"{recording.path}: its rate or format changes, which SigMF cannot say: use --csv")
        meta = Path(os.path.normpath(folder / recording.path.absolute().relative_to(top))).with_suffix(META)
        data = meta.with_suffix(DATA)
        if meta in found:
            raise InputError(f"{found[meta].path} and {recording.path} would both be {meta}: take one at a time")
        inside = meta.parent.resolve().is_relative_to(folder.resolve())
        if not inside or meta.parent.resolve() / data.name in own or (data.exists() and not meta.exists()):
            raise InputError(f"{data} would take the place of a recording: give --sigmf a folder of its own")
        refuse_foreign(meta, _SIGNATURE)
        found[meta] = recording
    return {recording: meta for meta, recording in found.items()}


def annotate(found: Search, metas: dict[Recording, Path]) -> None:
    order = {source.name: place for place, source in enumerate(found.sources)}
    events: list[list[Event]] = [[] for _ in found.sources]
    for event in found.events:
        for place in range(order[event.file], order[event.end_file] + 1):
            events[place].append(event)
    for source, its_events in zip(found.sources, events, strict=True):
        recording = source.recording
        assert isinstance(recording, IqRecording)
        stream, meta = recording.captures[0].stream, metas[recording]
        firsts = accumulate((capture.samples for capture in recording.captures), initial=0)
        captures = [
            capture_keys(first, capture.stream.center_hz, capture.utc_s or source.began_utc_s)
            for first, capture in zip(firsts, recording.captures, strict=False)
        ]
        annotations = _annotations(recording, source.name, its_events)
        format = portable_format(stream.datatype)
        write_text(
            meta, metadata(format, stream.sample_rate_hz, stream.hardware, captures, annotations, recorder=GENERATOR)
        )
        _provide_samples(recording, meta.with_suffix(DATA))


def _annotations(recording: IqRecording, name: str, events: list[Event]) -> Iterator[Keys]:
    """The recording's own, and then the events."""
    streams = {capture.stream.receiver: capture.stream for capture in recording.captures}
    rate_hz = recording.captures[0].stream.sample_rate_hz

    def span(start_s: float, end_s: float) -> dict[str, object]:
        return {
            "sample_start": round(start_s * rate_hz),
            "sample_count": round(end_s * rate_hz) - round(start_s * rate_hz),
        }

    for own in recording.annotations:
        yield span(own.start_s, own.end_s) | {"label": own.text}
    for event in (event for event in events if event.receiver in streams):
        start_s = event.start_s if event.file == name else 0
        end_s = event.end_s if event.end_file == name else recording.samples / rate_hz
        text = {"label": event.label, "comment": describe(event), "generator": GENERATOR}
        yield span(start_s, end_s) | text | _edges(event, streams[event.receiver])


def _edges(event: Event, stream: Stream) -> dict[str, float]:
    """Where a viewer draws the band: it knows no IF. An event with no measured band gets all of it."""
    half_hz = stream.sample_rate_hz / 2
    low_hz, high_hz = -half_hz, half_hz
    if event.offset_hz is not None and event.bandwidth_hz is not None:
        middle_hz = (stream.if_hz + event.offset_hz + half_hz) % stream.sample_rate_hz - half_hz
        middle_hz = abs(middle_hz) if stream.datatype.real else middle_hz
        low_hz, high_hz = middle_hz - event.bandwidth_hz / 2, middle_hz + event.bandwidth_hz / 2
    center_hz = stream.center_hz or 0
    return {"freq_lower_edge": center_hz + low_hz, "freq_upper_edge": center_hz + high_hz}


def _provide_samples(recording: IqRecording, path: Path) -> None:
    first = recording.captures[0]
    datatype = first.stream.datatype
    plain = portable_format(datatype) == datatype.name and not datatype.q_first and not first.planar
    plain &= first.stream.packing is None
    path.unlink(missing_ok=True)  # An earlier link must never be written through.
    if plain and recording.data_path.stat().st_size == recording.samples * datatype.sample_bytes:
        path.symlink_to(recording.data_path.resolve())
        return
    with replacing(path) as scratch, scratch.open("wb") as file:
        for number, capture in enumerate(recording.captures):
            for done in range(0, capture.samples, MAX_SNAPSHOT_SAMPLES):
                count = min(MAX_SNAPSHOT_SAMPLES, capture.samples - done)
                file.write(portable(recording.stored(number, done, count), datatype))
