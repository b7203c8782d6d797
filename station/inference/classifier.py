"""A run's model applied to recordings."""

import hashlib
import logging
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from common.builtin import is_builtin, named_run
from common.classes import suggestion
from common.errors import InputError
from common.files import change_mark
from common.model.file import Model, load_model
from station.floor import NO_FLOOR, Floor, Inputs
from station.inference.calibration import Calibration
from station.inference.decision import decide, interference
from station.inference.ensemble import Ensemble, Opinions
from station.inference.threshold import DEFAULT_THRESHOLD
from station.recordings import Recording

log = logging.getLogger(__name__)

INPUT_NAMES = {"iq": "IQ samples", "spectrogram": "spectrograms"}


class Decision(NamedTuple):
    label: str
    confidence: float
    interference: float


def open_model(run: Path, station: str | None) -> tuple[Model, Calibration]:
    folder = named_run(run)
    model = load_model(folder.model_of(station))
    if station is None:
        return model, Calibration(threshold=DEFAULT_THRESHOLD)
    if is_builtin(run):
        raise InputError(f"--station {station}: {run} suits any receiver, and has no stations: leave out --station")
    if not (names := folder.station_names()):
        raise InputError(
            f"--station {station}: {run} holds no station's calibration. In a deployment each station keeps its own: "
            "name its state/ folder in place of the run"
        )
    if station not in names:
        raise InputError(f"--station {station}: {run} has no such station; {suggestion(station, names)}")
    return model, Calibration.load(folder.station(station).calibration)


class Classifier:
    """With a station's name it uses that station's floors and threshold. Without, it suits any receiver."""

    def __init__(self, run: Path, station: str | None = None) -> None:
        model, self.calibration = open_model(run, station)
        self.card, self.ensemble = model.card, Ensemble(model).loaded()
        with named_run(run).model_of(station).open("rb") as file:
            self.version = f"r{self.card.round}-{hashlib.file_digest(file, 'sha256').hexdigest()[:8]}"
        self._floors: dict[str, Floor] = {}

    def check(self, recording: Recording) -> None:
        """Refuse what this model would answer wrongly without knowing."""
        if recording.kind != self.card.input:
            raise InputError(
                f"{recording.path} holds {INPUT_NAMES[recording.kind]}, but this model learned from "
                f"{INPUT_NAMES[self.card.input]}: use a run whose stations hold the same kind"
            )
        self.floor(recording.snapshots[0].receiver)

    def inputs(self, records: np.ndarray, receivers: Sequence[str]) -> Inputs:
        keys, receiver = np.unique(receivers, return_inverse=True)
        return Inputs.of(records, receiver, [self.floor(key) for key in keys])

    def decisions(self, inputs: Inputs) -> list[Decision]:
        answers = self.ensemble.probabilities(inputs, np.arange(len(inputs.receiver)))
        chosen = decide(answers, self.calibration.threshold)
        figures = np.array([answers[np.arange(len(chosen)), chosen], interference(answers)], float).round(6)
        return list(map(Decision, np.take(self.card.answers, chosen).tolist(), *figures.tolist(), strict=True))

    def opinions(self, inputs: Inputs) -> Opinions:
        """What every member says, for choosing and showing the snapshots to label."""
        return self.ensemble.opinions(inputs, np.arange(len(inputs.receiver)), self.calibration.threshold)

    def floor(self, receiver: str) -> Floor:
        if receiver not in self._floors:
            self._floors[receiver] = floor = self.calibration.floor(receiver)
            if floor is NO_FLOOR and self.calibration.floors:
                log.warning(
                    "this station has no noise floor for the receiver '%s', so it learns one as it goes", receiver
                )
        return self._floors[receiver]


def model_files(run: Path, station: str | None) -> list[Path]:
    """What a Classifier reads: the model first."""
    folder = named_run(run)
    return [folder.model_of(station), *([] if station is None else [folder.station(station).calibration])]


def model_mark(run: Path, station: str | None) -> list[tuple[int, ...] | None]:
    """Changes whenever one of those files does."""
    return [change_mark(file) if file.exists() else None for file in model_files(run, station)]
