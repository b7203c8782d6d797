"""The choice of a reader for a file: by its header, then by what lies beside it, and last by its name."""

import logging
import os
import re
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from common.errors import InputError
from station.recordings import check
from station.recordings.facts import SBF, UBX, Facts, nearest_settings
from station.recordings.formats import ion, ion_xml
from station.recordings.formats.npy import is_npy, open_npy
from station.recordings.formats.pocketsdr import TAG, open_tagged, tag_of
from station.recordings.formats.raw import open_raw
from station.recordings.formats.sbf import is_sbf, open_sbf
from station.recordings.formats.sdriq import is_sdriq, open_sdriq
from station.recordings.formats.sigmf import ARCHIVE, DATA, META, open_archive, open_pair
from station.recordings.formats.ubx import is_ubx, open_ubx
from station.recordings.formats.wav import is_wav, open_wav
from station.recordings.iq import IqRecording, no_such_channel
from station.recordings.recording import Recording, read_bytes, read_start

log = logging.getLogger(__name__)

HEADERS: dict[str, Callable[[bytes], bool]] = {
    "wav": is_wav,
    "npy": is_npy,
    "sdriq": is_sdriq,
    SBF: is_sbf,
    UBX: is_ubx,
}
_SUFFIXES = {f".{name}": name for name in HEADERS} | {".rf64": "wav", ".bwf": "wav"}
_READERS: dict[str, Callable[[Path, Facts], Recording]] = {
    "npy": open_npy,
    "sdriq": open_sdriq,
    SBF: open_sbf,
    UBX: open_ubx,
}
_SEPTENTRIO_SUFFIX = re.compile(r"\.\d\d_")  # Receivers end the names of their own logs with the year.
_COMPRESSED = {".7z", ".bz2", ".gz", ".npz", ".rar", ".tar", ".tgz", ".xz", ".zip", ".zst"}
_FOREIGN = {".flac", ".h5", ".hdf5", ".mat", ".pickle", ".pkl", ".pt", ".w64"}


def open_recording(path: Path, facts: Facts = Facts()) -> Recording:  # noqa: B008 (frozen)
    """Open one file. Its header comes first, then `facts`, then the nearest station.toml, then its name."""
    stated = facts.over(nearest_settings(path.parent))
    recording = _opened(path, stated, growing=False)
    if facts.channel not in (None, recording.channel):
        raise no_such_channel(path, facts.channel or 0, 1)
    recording = _warned(recording, stated)
    for note in recording.notes:
        log.warning("%s: %s", recording.path, note)
    if facts.sample_rate_hz not in (None, recording.sample_rate_hz):
        log.warning("%s: its header's sample rate, %.9g Hz, is used", recording.path, recording.sample_rate_hz)
    if facts.center_hz and recording.center_hz not in (None, facts.center_hz):
        log.warning("%s: its header's centre, %.12g Hz, is used", recording.path, recording.center_hz)
    return recording


def open_with(path: Path, facts: Facts, growing: bool = False) -> Recording:
    """Open one file for a caller that has its station.toml, and shows its notes. A `growing` one may end anywhere."""
    return _warned(_opened(path, facts, growing), facts)


def _warned(recording: Recording, facts: Facts) -> Recording:
    if facts.channel not in (None, recording.channel):  # A station.toml may be meant for the files beside it.
        lacking = f"it has no channel {facts.channel}, so its only one is read"
        recording = replace(recording, doubts=(*recording.doubts, lacking))
    for doubt in recording.doubts:
        _warn_once(recording.path, doubt)
    return recording


@lru_cache(maxsize=4096)
def _warn_once(path: Path, doubt: str) -> None:
    """The monitor opens a file again whenever it has grown."""
    log.warning("%s: %s", path, doubt)


def header_format(start: bytes) -> str | None:
    return next((name for name, begins in HEADERS.items() if begins(start)), None)


def _opened(path: Path, facts: Facts, growing: bool) -> Recording:
    suffix = path.suffix.lower()
    if suffix in ("", DATA) and path.name and (meta := path.with_suffix(META)).exists():
        return _checked(open_pair(meta, facts), facts)
    if suffix in (META, ARCHIVE):
        return _checked((open_pair if suffix == META else open_archive)(path, facts), facts)
    if suffix == TAG:
        return _checked(open_tagged(path.with_suffix(""), facts), facts)
    start = read_start(path, check.START_BYTES)
    if ion_xml.is_metadata(path):
        return _checked(ion.open_metadata(path, facts), facts)
    by_name = _SUFFIXES.get(suffix, SBF if _SEPTENTRIO_SUFFIX.fullmatch(suffix) else None)
    format = header_format(start) or by_name or (facts.format if facts.format in (SBF, UBX) else None)
    if format == "wav":
        if not is_wav(start):
            check.refuse_foreign(path, start)
        recording = open_wav(path, facts, growing)
        return recording if facts.trust_format else check.not_audio(recording)
    if format:
        return _READERS[format](path, facts)
    if os.path.isfile(tag_of(path)):  # noqa: PTH113 (the name may be too long)
        return _checked(open_tagged(path, facts, growing), facts)
    if file := ion_xml.describing(path):
        return _checked(ion.open_described([(path, file)], path, facts), facts)
    if suffix == DATA and facts.format is None:
        raise InputError(f"{path}: its metadata is missing: put {path.stem}{META} beside it, or give --format")
    if suffix in _COMPRESSED:
        raise InputError(f"{path}: a compressed file or an archive cannot be read in place: unpack it")
    if suffix in _FOREIGN:
        raise InputError(f"{path}: {suffix} files are not read: save the samples as SigMF, raw IQ, WAV or .npy")
    if facts.trust_format:
        return open_raw(path, facts, growing)
    check.refuse_foreign(path, start)
    return check.as_stated(open_raw(path, facts, growing))


def _checked(recording: IqRecording, facts: Facts) -> IqRecording:
    """For samples that another file describes: it may be wrong, and they may be a failed download."""
    if facts.trust_format:
        return recording
    first = recording.captures[0]
    if not first.stream.packing:
        size = min(first.samples * first.stream.frame_bytes, check.START_BYTES)
        check.refuse_foreign(recording.data_path, read_bytes(recording.data_path, first.first_byte, size).tobytes())
        return check.as_stated(recording)
    if not first.stream.packing.header_bytes:
        check.refuse_foreign(recording.data_path, read_start(recording.data_path, check.START_BYTES))
    return recording
