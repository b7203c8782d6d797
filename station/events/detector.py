"""A run's model, with the version by which events name it."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from common.run_folder import RunFolder
from station.classifier import Classifier
from station.store import change_mark


@dataclass(frozen=True)
class Detector:
    classifier: Classifier
    version: str  # the round, and the start of the model file's SHA-256

    @classmethod
    def load(cls, run: Path, station: str | None) -> Self:
        classifier = Classifier(run, station)
        with RunFolder(run).model_of(station).open("rb") as file:
            return cls(classifier, f"r{classifier.card.round}-{hashlib.file_digest(file, 'sha256').hexdigest()[:8]}")


def model_files(run: Path, station: str | None) -> list[Path]:
    """What a Classifier reads: the model first."""
    folder = RunFolder(run)
    return [folder.model_of(station), *([] if station is None else [folder.station(station).calibration])]


def model_mark(run: Path, station: str | None) -> list[tuple[int, ...] | None]:
    """Changes whenever one of those files does."""
    return [change_mark(file) if file.exists() else None for file in model_files(run, station)]
