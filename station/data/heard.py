"""`heard/`: the sample of its sky that a monitor keeps, as ordinary recordings.

Each pass, and each batch of doubtful or quiet snapshots, is a folder that appears whole and never changes.
"""

from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal, NamedTuple, Self, get_args
from zlib import crc32

from pydantic import BaseModel, ValidationError

from common.errors import InputError
from common.files import write_text
from station.recordings.clip import Clip
from station.recordings.facts import SETTINGS_FILE, SPECTROGRAM_DB
from station.recordings.formats.sigmf import DATA
from station.recordings.formats.sigmf_writer import capture_keys, metadata
from station.recordings.samples import DATATYPES

HEARD, ERAS_FILE = "heard", "eras.json"
Sort = Literal["passes", "doubtful", "quiet"]
SORTS: tuple[Sort, ...] = get_args(Sort)
MOST_ERAS = 1000  # of one receiver


class TimedClip(NamedTuple):
    utc_s: float
    clip: Clip


class Eras(BaseModel):
    """The content of `eras.json`: when each receiver was first heard, and when it changed. Each era has its floor."""

    format_version: Literal[1] = 1  # of all in `heard/`
    began_utc_s: dict[str, list[float]] = {}

    @classmethod
    def load(cls, station_folder: Path) -> Self:
        if not (path := station_folder / HEARD / ERAS_FILE).exists():
            return cls()
        try:
            return cls.model_validate_json(path.read_bytes())
        except ValidationError:
            raise InputError(f"{path} is damaged, or from a newer jamwatch: remove it, or upgrade") from None

    def begin(self, receiver: str, utc_s: float) -> None:
        self.began_utc_s[receiver] = sorted({*self.began_utc_s.get(receiver, ()), utc_s})[-MOST_ERAS:]

    def save(self, station_folder: Path) -> None:
        write_text(station_folder / HEARD / ERAS_FILE, self.model_dump_json(indent=1))


def sort_of(path: Path) -> Sort | None:
    """Why the monitor kept the recording `path`, if it did."""
    match path.parts[-4:-2]:
        case (folder, "passes" | "doubtful" | "quiet" as sort) if folder == HEARD:
            return SORTS[SORTS.index(sort)]
    return None


def receiver_mark(receiver: str) -> str:
    return f"{crc32(receiver.encode()):08x}"


def stamp(utc_s: float) -> str:
    return f"{datetime.fromtimestamp(utc_s, UTC):%Y%m%dT%H%M%S.%fZ}"


def save_clips(folder: Path, clips: Sequence[TimedClip]) -> None:
    """Make `folder`, with one receiver's snapshots of one format in order, each with its time."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".draft-", dir=folder.parent) as scratch:
        draft, first = Path(scratch, folder.name), max((clip for _, clip in clips), key=lambda clip: clip.duration_s)
        first.save(draft, None)
        with (draft / SETTINGS_FILE).open("a") as facts:
            facts.write("trust_format = true\n")  # A pass may be all jammer, which no receiver's noise looks like.
        if first.format == SPECTROGRAM_DB:
            (draft / first.file_name).unlink()
            for utc_s, clip in clips:
                (draft / f"{stamp(utc_s)}.npy").write_bytes(clip.data)
        else:
            _write_pair(draft / first.file_name, clips)
        draft.rename(folder)


def _write_pair(path: Path, clips: Sequence[TimedClip]) -> None:
    first, captures = clips[0].clip, []
    assert first.sample_rate_hz
    with path.with_suffix(DATA).open("wb") as file:
        for utc_s, clip in clips:
            captures.append(capture_keys(file.tell() // DATATYPES[first.format].sample_bytes, clip.center_hz, utc_s))
            file.write(clip.data)
    path.write_text(metadata(first.format, first.sample_rate_hz, first.hardware, captures, recorder="jamwatch monitor"))
