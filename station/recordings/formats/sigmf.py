"""SigMF pairs and archives.

The sigmf package returns header bytes as samples, fails on captures with an offset, and keeps its file mapped,
so the few keys that place the samples are read here. The tests hold this reader against that package.
"""

import tarfile
from bisect import bisect_right
from dataclasses import replace
from functools import cache
from itertools import accumulate, pairwise
from pathlib import Path, PurePosixPath
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from common.classes import suggestion
from common.errors import InputError
from station.recordings.clock import plausible_utc, utc_from_text
from station.recordings.facts import MAX_HZ, Facts
from station.recordings.iq import Capture, IqRecording, Stream, count_samples, describe_stream, iq_recording
from station.recordings.recording import Annotation, Checksum, checked_size, read_bytes
from station.recordings.samples import DATATYPES

META, DATA, ARCHIVE = ".sigmf-meta", ".sigmf-data", ".sigmf"
GENERATOR = "jamwatch"  # Annotations that it wrote are a model's answers, and must never come back as labels.
MAX_METADATA_BYTES = 2**26
MAX_ARCHIVE_MEMBERS = 10_000
_BAD_CLOCK = "a core:datetime is not a time like 2025-03-01T12:00:00Z, and is not used"


class _Core(BaseModel):
    model_config = ConfigDict(alias_generator="core:{}".format, allow_inf_nan=False)


class _Global(_Core):
    datatype: str
    sample_rate: float | None = Field(None, ge=1, le=MAX_HZ)
    num_channels: int = Field(1, ge=1)
    offset: int = Field(0, ge=0, lt=2**63)
    trailing_bytes: int = Field(0, ge=0)
    hw: str | None = None
    dataset: str | None = None
    sha512: str | None = None

    @field_validator("datatype")
    @classmethod
    def _known_datatype(cls, name: str) -> str:
        name = name.replace("8_le", "8").replace("8_be", "8")
        if name not in DATATYPES:
            raise ValueError(f"unknown datatype '{name}': {suggestion(name, DATATYPES)}")
        return name

    @field_validator("dataset")
    @classmethod
    def _bare_name(cls, name: str | None) -> str | None:
        if name and (name in (".", "..") or len(name) > 200 or set(name) & set("/\\\0")):
            raise ValueError(f"{name!r} is not a file in the recording's own folder: give a bare file name")
        return name


class _Capture(_Core):
    sample_start: int = Field(0, ge=0)
    global_index: int | None = Field(None, ge=0, lt=2**63)
    header_bytes: int = Field(0, ge=0)
    frequency: float | None = None
    datetime: Any = None  # A bad clock does not spoil the samples.


class _Annotation(_Core):
    sample_start: int = Field(0, ge=0, lt=2**63)
    sample_count: int | None = Field(None, ge=0)
    label: str | None = None
    generator: Any = None


class _Metadata(BaseModel):
    overall: _Global = Field(alias="global")
    captures: list[_Capture] = []
    annotations: list[_Annotation] = []


def open_pair(path: Path, facts: Facts) -> IqRecording:
    metadata = _read_metadata(path, 0, checked_size(path))
    data_path = path.with_name(metadata.overall.dataset or path.stem + DATA)
    if not data_path.exists():
        raise InputError(f"{path}: its samples are missing: put {data_path.name} beside it")
    return _join(path, data_path, facts, [(metadata, 0, checked_size(data_path))])


def dataset_name(path: Path) -> str | None:
    """The file that the metadata at `path` names in place of a .sigmf-data file."""
    try:
        return _read_metadata(path, 0, checked_size(path)).overall.dataset
    except InputError:
        return None  # Opening it reports the fault.


def open_archive(path: Path, facts: Facts) -> IqRecording:
    """The recordings of an archive, one after another, read in place."""
    members = _members(path)
    parts = []
    for name in sorted(name for name in members if name.suffix == META and not name.name.startswith("._")):
        metadata = _read_metadata(path, members[name].offset_data, members[name].size)
        data_name = name.with_name(metadata.overall.dataset or name.stem + DATA)
        if not (data := members.get(data_name)):
            raise InputError(f"{path}: the archive lacks {data_name}: pack it again with the samples")
        parts.append((metadata, data.offset_data, data.size))
    if not parts:
        raise InputError(f"{path}: the archive holds no {META} file: it is cut, or not SigMF")
    return _join(path, path, facts, parts)


def _join(path: Path, data_path: Path, facts: Facts, parts: list[tuple[_Metadata, int, int]]) -> IqRecording:
    """One recording from `parts`: metadata, with the first byte and the size of its data."""
    captures: list[Capture] = []
    annotations: list[Annotation] = []
    notes: list[str] = []
    start_s = 0.0
    for metadata, first_byte, size in parts:
        more = _captures(path, metadata, facts, first_byte, size, notes)
        annotations += _annotations(path, metadata, more, start_s)
        captures += more
        start_s += sum(capture.duration_s for capture in more)
    checksums = [Checksum(metadata.overall.sha512, *place) for metadata, *place in parts if metadata.overall.sha512]
    fields = {"data_path": data_path, "annotations": tuple(annotations), "checksums": tuple(checksums)}
    return iq_recording(path, captures[0].stream.datatype.name, captures, notes, **fields)


def _members(path: Path) -> dict[PurePosixPath, tarfile.TarInfo]:
    size = checked_size(path)
    members = {}
    try:
        with tarfile.open(path, "r:") as archive:
            for count, member in enumerate(archive, 1):
                name = PurePosixPath(member.name.replace("\\", "/"))
                if name.is_absolute() or ".." in name.parts or member.issym() or member.islnk():
                    raise InputError(f"{path}: '{member.name}' is a link or climbs out of the archive: pack it again")
                if count > MAX_ARCHIVE_MEMBERS:
                    raise InputError(f"{path}: past the limit of {MAX_ARCHIVE_MEMBERS:,} files an archive: unpack it")
                if member.issparse() or member.offset_data + member.size > size:
                    raise InputError(f"{path}: '{member.name}' is cut or sparse: copy the archive again, or unpack it")
                members[name] = member
    except (tarfile.TarError, ValueError) as error:
        raise InputError(f"{path}: cut, or not an uncompressed tar archive ({error}): copy it again") from None
    return members


def _read_metadata(path: Path, first_byte: int, size: int) -> _Metadata:
    if size > MAX_METADATA_BYTES:
        raise InputError(f"{path}: metadata past the limit of {MAX_METADATA_BYTES >> 20} MiB: split the recording")
    try:
        return _Metadata.model_validate_json(read_bytes(path, first_byte, size).tobytes().decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise InputError(f"{path}: the SigMF metadata is not UTF-8 text: save it as UTF-8") from None
    except ValidationError as error:
        first = error.errors()[0]
        parts = [".".join(map(str, first["loc"])), first["msg"].removeprefix("Value error, ")]
        raise InputError(f"{path}: not valid SigMF metadata: {': '.join(filter(None, parts))}") from None


def _captures(
    path: Path, metadata: _Metadata, facts: Facts, first_byte: int, size: int, notes: list[str]
) -> list[Capture]:
    overall, segments = metadata.overall, metadata.captures

    @cache
    def stream(center_hz: float | None) -> Stream:
        return describe_stream(
            path,
            facts,
            DATATYPES[overall.datatype],
            sample_rate_hz=overall.sample_rate,
            center_hz=center_hz,
            channels=overall.num_channels,
            hardware=overall.hw,
        )

    padding = overall.trailing_bytes + sum(segment.header_bytes for segment in segments)
    total = count_samples(path, stream(None), size - padding)
    # Writers differ on whether a capture's index includes the offset; one that lies below it cannot.
    offset = overall.offset if all(segment.sample_start >= overall.offset for segment in segments) else 0
    if segments and segments[0].sample_start - offset >= total:
        offset = segments[0].sample_start
        notes.append(f"its first capture starts at {offset:,}, past its {total:,} samples, and is taken to start at 0")
    starts = [segment.sample_start - offset for segment in segments]
    if starts != sorted(starts):
        raise InputError(f"{path}: the captures are out of order: sort them by core:sample_start")
    if starts and starts[-1] >= total:
        raise InputError(
            f"{path}: a capture starts at sample {starts[-1]:,}, but there are only {total:,} samples: "
            "the data is cut; copy it again"
        )
    captures: list[Capture] = []
    indices: list[int | None] = []
    for segment, start, stop in zip([_Capture(), *segments], [0, *starts], [*starts, total], strict=True):
        first_byte += segment.header_bytes
        if stop > start:
            utc_s = utc_from_text(str(segment.datetime)) if segment.datetime else None
            if segment.datetime and utc_s is None and _BAD_CLOCK not in notes:
                notes.append(_BAD_CLOCK)
            captures.append(Capture(stream(segment.frequency), first_byte, stop - start, utc_s=utc_s))
            indices.append(
                segment.sample_start if start == 0 and segment.global_index is None else segment.global_index
            )
        first_byte += (stop - start) * stream(None).frame_bytes
    return _by_global_index(captures, indices)


def _by_global_index(captures: list[Capture], indices: list[int | None]) -> list[Capture]:
    """core:global_index counts the samples that were lost too. So it carries a clock over a gap, or shows none."""
    placed = captures[:1]
    for capture, (last_index, index), last_samples in zip(
        captures[1:], pairwise(indices), (each.samples for each in captures), strict=False
    ):
        last = placed[-1]
        if index is None or last_index is None or capture.utc_s is not None:
            placed.append(capture)
            continue
        lost = index - last_index - last_samples
        adjoins = capture.first_byte == last.first_byte + last.samples * last.stream.frame_bytes
        if lost == 0 and adjoins and capture.stream == last.stream:
            placed[-1] = replace(last, samples=last.samples + capture.samples)
        elif lost >= 0 and last.utc_s is not None:
            utc_s = last.utc_s + (last.samples + lost) / last.stream.sample_rate_hz
            placed.append(replace(capture, utc_s=plausible_utc(utc_s)))
        else:
            placed.append(capture)
    return placed


def _annotation_offset(metadata: _Metadata, samples: int) -> int:
    """Annotations count as the captures do, with core:offset or without, unless only the other way fits the data."""
    offset, annotations = metadata.overall.offset, metadata.annotations
    ways = (offset, 0) if all(each.sample_start >= offset for each in metadata.captures) else (0, offset)

    def fits(way: int) -> bool:
        return all(0 <= each.sample_start - way <= samples - (each.sample_count or 0) for each in annotations)

    return next(filter(fits, ways), ways[0])


def _annotations(path: Path, metadata: _Metadata, captures: list[Capture], start_s: float) -> list[Annotation]:
    rate_hz = captures[0].stream.sample_rate_hz
    stops = list(accumulate(capture.samples for capture in captures))
    named, offset = [], _annotation_offset(metadata, stops[-1])
    for annotation in metadata.annotations:
        start = annotation.sample_start - offset
        if start + (annotation.sample_count or 0) > stops[-1]:
            raise InputError(
                f"{path}: the annotation at sample {annotation.sample_start:,} ends after the {stops[-1]:,} samples "
                "that there are: the data is cut, or the annotation is wrong"
            )
        capture_stop = stops[min(bisect_right(stops, start), len(stops) - 1)]
        stop = capture_stop if annotation.sample_count is None else start + annotation.sample_count
        if annotation.label and annotation.generator != GENERATOR:
            named.append(Annotation(annotation.label, start_s + start / rate_hz, start_s + stop / rate_hz))
    return named
