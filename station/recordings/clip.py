"""One snapshot that outlives its recording."""

from dataclasses import dataclass
from hashlib import sha256
from io import BytesIO
from pathlib import Path
from typing import Self

import numpy as np
import tomlkit

from station.recordings.facts import SETTINGS_FILE, SPECTROGRAM_DB
from station.recordings.formats.sigmf import DATA, META
from station.recordings.formats.sigmf_writer import capture_keys, metadata, portable, portable_format
from station.recordings.iq import IqRecording
from station.recordings.recording import Recording, Snapshot
from station.recordings.samples import DATATYPES, baseband, decode

NAMES = f"snapshot{META}", "snapshot.npy"  # of a saved clip: samples, and a spectrogram


@dataclass(frozen=True, slots=True)
class Clip:
    data: bytes  # The samples as recorded, or a .npy file of dB.
    format: str
    duration_s: float
    sample_rate_hz: float | None
    center_hz: float | None
    if_hz: float = 0
    hardware: str = ""

    @classmethod
    def of(cls, recording: Recording, snapshot: Snapshot) -> Self:
        if not isinstance(recording, IqRecording):
            np.save(file := BytesIO(), 10 * np.log10(recording.read(snapshot)))
            return cls(file.getvalue(), SPECTROGRAM_DB, snapshot.duration_s, *recording.tuning(snapshot))
        number, first_sample = recording.cuts.locate(snapshot.index)
        capture = recording.captures[number]
        stream = capture.stream
        data = portable(recording.stored(number, first_sample, capture.snapshot_samples), stream.datatype)
        receiver = stream.sample_rate_hz, stream.center_hz, stream.if_hz, stream.hardware
        return cls(data, portable_format(stream.datatype), snapshot.duration_s, *receiver)

    @property
    def band_hz(self) -> float | None:
        """The width of the band that `read` shows."""
        real = self.format != SPECTROGRAM_DB and DATATYPES[self.format].real
        return self.sample_rate_hz and self.sample_rate_hz / (2 if real else 1)

    @property
    def digest(self) -> str:
        return sha256(self.data).hexdigest()[:12]

    @property
    def file_name(self) -> str:
        return NAMES[self.format == SPECTROGRAM_DB]

    def read(self) -> np.ndarray:
        """What `Recording.read` gave."""
        if self.format == SPECTROGRAM_DB:
            return 10 ** (np.load(BytesIO(self.data)) / 10)
        assert self.sample_rate_hz
        return baseband(
            decode(np.frombuffer(self.data, np.uint8), DATATYPES[self.format]), self.sample_rate_hz, self.if_hz
        )

    def save(self, folder: Path, utc_s: float | None) -> None:
        """Make `folder`, with a recording of this one snapshot that is read as coming from the same receiver."""
        facts = {"format": self.format, "sample_rate_hz": self.sample_rate_hz, "center_hz": self.center_hz}
        facts |= {"if_hz": self.if_hz, "snapshot_s": self.duration_s}
        folder.mkdir()
        (folder / SETTINGS_FILE).write_text(tomlkit.dumps({k: v for k, v in facts.items() if v is not None}))
        if self.format == SPECTROGRAM_DB:
            (folder / self.file_name).write_bytes(self.data)
            return
        assert self.sample_rate_hz
        (folder / self.file_name).with_suffix(DATA).write_bytes(self.data)
        captures = [capture_keys(0, self.center_hz, utc_s)]
        (folder / self.file_name).write_text(
            metadata(self.format, self.sample_rate_hz, self.hardware, captures, recorder="jamwatch review")
        )
