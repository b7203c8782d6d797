"""`jamwatch bench unknown`: three ways to notice a type of jammer that nobody has labelled."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.special import entr, logsumexp, softmax

from common.classes import CLASSES, UNKNOWN
from common.model_file import load_model
from common.run_folder import RunFolder
from scenarios.benchmarks.bench import Bench, slug, spread
from scenarios.benchmarks.spread import CLEAR_JNR_DB, TYPES
from scenarios.benchmarks.trial import Trial
from station.folder import read_truth
from station.learning.ensemble import Ensemble
from station.site import Site

ROAD = {"unlabelled": 0, "test": 1000, "jammed_share": 0.1}
FLAGGED = 0.02  # of the known jammers
SHRINKAGE = 0.01
ANSWERED = f"Answered `{UNKNOWN}`"
Scorer = Callable[[np.ndarray], np.ndarray]  # from features (members, n, any), higher for stranger snapshots


def noticing(bench: Bench, seeds: Sequence[int]) -> str:
    found = [_shares(Trial(bench, seed)) for seed in seeds]
    rows = [[row, *(spread([each[row][way] for each in found], 0, 100) for way in found[0][row])] for row in found[0]]
    return bench.publish("unknown", ["Flagged, %", *found[0][TYPES[0]]], rows)


def _shares(trial: Trial) -> dict[str, dict[str, float]]:
    """The default's model, on roads that it has not trained on. Each score's limit is set on their known jammers."""
    trial.run(name := "tuned, federated", {})
    ensemble = Ensemble(load_model(RunFolder(trial.path / slug(name)).model))
    features, known = {}, []
    for new in TYPES:
        size = trial.bench.size(**ROAD, new_type=new)
        site = trial.site(trial.bench.station(f"{trial.path.name}/unknown/{new}", "highway", size, trial.seed))
        truths = read_truth(site.folder)
        jammed = {row: truth for row in site.test if (truth := truths[row]) and truth.jnr_db is not None}
        clear = [row for row, truth in jammed.items() if truth.label == new and (truth.jnr_db or 0) >= CLEAR_JNR_DB]
        features[new] = ensemble.features(site.pictures, np.array(clear, int))
        known.append(ensemble.features(site.pictures, np.array([row for row in jammed if jammed[row].label != new])))
    features["known jammers"] = usual = np.concatenate(known, axis=1)

    scorers: dict[str, Scorer] = {
        "Energy": lambda each: -logsumexp(ensemble.logits(each)[..., : len(CLASSES)], axis=2).mean(axis=0),
        "Feature distance": _distance(ensemble, trial.site(trial.lab)),
        "Disagreement": lambda each: _disagreement(softmax(ensemble.logits(each)[..., : len(CLASSES)], axis=2)),
    }
    limits = {way: np.quantile(score(usual), 1 - FLAGGED) for way, score in scorers.items()}
    return {
        row: {way: float(np.mean(score(each) > limits[way])) for way, score in scorers.items()}
        | {ANSWERED: float(np.mean(softmax(ensemble.logits(each), axis=2).mean(axis=0).argmax(axis=1) == len(CLASSES)))}
        for row, each in features.items()
    }


def _distance(ensemble: Ensemble, lab: Site) -> Scorer:
    """Mahalanobis, to the nearest class of the indoor station."""
    points, labels = np.hstack(list(ensemble.features(lab.pictures, lab.labelled))), lab.labels[lab.labelled]
    names, index = np.unique(labels, return_inverse=True)
    means = np.array([points[labels == name].mean(axis=0) for name in names])
    covariance = np.cov((points - means[index]).T)
    precision = np.linalg.inv(covariance + SHRINKAGE * covariance.diagonal().mean() * np.eye(len(covariance)))

    def score(features: np.ndarray) -> np.ndarray:
        offsets = np.hstack(list(features)) - means[:, None]
        return (offsets @ precision * offsets).sum(axis=2).min(axis=0)

    return score


def _disagreement(votes: np.ndarray) -> np.ndarray:
    """The mutual information between member and answer."""
    return entr(votes.mean(axis=0)).sum(axis=1) - entr(votes).sum(axis=2).mean(axis=0)
