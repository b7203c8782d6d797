"""`jamwatch bench unknown`: how often a type of jammer that nobody has labelled is answered `unknown`."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from common.classes import CLASSES, UNKNOWN
from common.model.file import load_model
from common.run_folder import RunFolder
from scenarios.benchmarks.bench import Bench, slug, spread
from scenarios.benchmarks.learning.spread import TYPES
from scenarios.benchmarks.trial import Trial
from station.data.dataset import Dataset
from station.data.folder import read_truth
from station.inference.decision import decide
from station.inference.ensemble import Ensemble
from station.inference.threshold import DEFAULT_THRESHOLD

CLEAR_JNR_DB = 5
ROAD = {"unlabelled": 0, "test": 1000, "jammed_share": 0.1}


def noticing(bench: Bench, seeds: Sequence[int]) -> str:
    found = bench.each(lambda seed: _shares(Trial(bench, seed)), seeds)
    rows = [[row, spread([each[row] for each in found], 0, 100)] for row in found[0]]
    return bench.publish("unknown", ["", "Answered `unknown`, %"], rows)


def _shares(trial: Trial) -> dict[str, float]:
    """The default's model, on roads that it has not trained on."""
    trial.run(name := "loose default", {})
    shares, known = {}, []
    for new in TYPES:
        road = trial.station(f"unknown/{new}", **ROAD, new_type=new)
        labels, unknown = _answered_unknown(trial.path / slug(name), trial.dataset(road))
        shares[new] = float(unknown[labels == new].mean())
        known += unknown[np.isin(labels, CLASSES)].tolist()
    return shares | {"known jammers": float(np.mean(known))}


def _answered_unknown(run: Path, dataset: Dataset) -> tuple[np.ndarray, np.ndarray]:
    """The true labels of a station's test jammers at a clear JNR, and whether the run's model answers `unknown`."""
    truths, model = read_truth(dataset.folder), load_model(RunFolder(run).model)
    clear = {row: truth.label for row in dataset.test if (truth := truths[row]) and (truth.jnr_db or 0) >= CLEAR_JNR_DB}
    answers = decide(Ensemble(model).probabilities(dataset.inputs, np.array(list(clear), int)), DEFAULT_THRESHOLD)
    return np.array(list(clear.values())), np.array(model.card.answers)[answers] == UNKNOWN
