"""The choice of a reader for a file."""

import logging
import re
from collections.abc import Callable
from pathlib import Path

from common.errors import InputError
from station.recordings.facts import SBF, Facts, facts_in_name, nearest_settings
from station.recordings.formats.npy import open_npy
from station.recordings.formats.raw import open_raw
from station.recordings.formats.sbf import open_sbf
from station.recordings.formats.sigmf import ARCHIVE, DATA, META, open_archive, open_pair
from station.recordings.formats.wav import open_wav
from station.recordings.recording import Recording, checked_size

log = logging.getLogger(__name__)

_READERS: dict[str, Callable[[Path, Facts], Recording]] = {
    META: open_pair,
    ARCHIVE: open_archive,
    ".npy": open_npy,
    ".wav": open_wav,
    ".rf64": open_wav,
    ".sbf": open_sbf,
}
_SEPTENTRIO_SUFFIX = re.compile(r"\.\d\d_")  # Receivers end the names of their own logs with the year.
_PACKED = {".7z", ".bz2", ".gz", ".npz", ".rar", ".tar", ".tgz", ".xz", ".zip", ".zst"}
_FOREIGN = {".flac", ".h5", ".hdf5", ".mat", ".pickle", ".pkl", ".pt", ".w64"}


def open_recording(path: Path, facts: Facts = Facts()) -> Recording:  # noqa: B008 (frozen)
    """Open one file. Its header comes first, then `facts`, then the nearest station.toml, then its name."""
    recording = open_with(path, facts.over(nearest_settings(path.parent)))
    for note in recording.notes:
        log.warning("%s: %s", recording.path, note)
    if facts.sample_rate_hz not in (None, recording.sample_rate_hz):
        log.warning("%s: its header's sample rate, %.9g Hz, is used", recording.path, recording.sample_rate_hz)
    return recording


def open_with(path: Path, facts: Facts, growing: bool = False) -> Recording:
    """Open one file quietly, for a caller that has its station.toml. A `growing` one may end in half a sample."""
    suffix = path.suffix.lower()
    if suffix in ("", DATA) and path.name and (meta := path.with_suffix(META)).exists():
        return open_pair(meta, facts)
    if suffix in _READERS:
        return _READERS[suffix](path, facts)
    if facts.format == SBF or _SEPTENTRIO_SUFFIX.fullmatch(suffix):
        return open_sbf(path, facts)
    checked_size(path)
    if suffix == DATA and facts.format is None:
        raise InputError(f"{path}: its metadata is missing: put {path.stem}{META} beside it, or give --format")
    if suffix in _PACKED:
        raise InputError(f"{path}: a packed file cannot be read in place: unpack it")
    if suffix in _FOREIGN:
        raise InputError(f"{path}: {suffix} files are not read: save the samples as SigMF, raw IQ, WAV or .npy")
    return open_raw(path, facts.over(facts_in_name(path)), growing)
