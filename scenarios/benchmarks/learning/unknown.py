"""`jamwatch bench unknown`: how often a type of jammer that nobody has labelled is answered `unknown`."""

from collections.abc import Sequence

import numpy as np

from common.classes import CLASSES
from scenarios.benchmarks.bench import Bench, slug, spread
from scenarios.benchmarks.learning.spread import TYPES, answered_unknown
from scenarios.benchmarks.trial import Trial

ROAD = {"unlabelled": 0, "test": 1000, "jammed_share": 0.1}


def noticing(bench: Bench, seeds: Sequence[int]) -> str:
    found = [_shares(Trial(bench, seed)) for seed in seeds]
    rows = [[row, spread([each[row] for each in found], 0, 100)] for row in found[0]]
    return bench.publish("unknown", ["", "Answered `unknown`, %"], rows)


def _shares(trial: Trial) -> dict[str, float]:
    """The default's model, on roads that it has not trained on."""
    trial.run(name := "tuned, federated", {})
    shares, known = {}, []
    for new in TYPES:
        size = trial.bench.size(**ROAD, new_type=new)
        road = trial.bench.station(f"{trial.path.name}/unknown/{new}", "highway", size, trial.seed)
        labels, unknown = answered_unknown(trial.path / slug(name), trial.dataset(road))
        shares[new] = float(unknown[labels == new].mean())
        known += unknown[np.isin(labels, CLASSES)].tolist()
    return shares | {"known jammers": float(np.mean(known))}
