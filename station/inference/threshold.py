"""A station's alarm threshold, from its training data alone."""

from typing import Any

import numpy as np

DEFAULT_THRESHOLD = 0.5
HIGHEST_THRESHOLD = 0.95  # A wrong `none` label must not make a station deaf.
HIGHEST_BAYES = 0.8  # A pool without jammers does not show that none will come.
LOWEST_THRESHOLD = 0.35
MISS_COST = 2  # in false alarms
FEWEST_CLEAN = 50
PLAINLY_JAMMED = 0.9  # Many such snapshots, each with a small chance of being clean, are no false alarms.
PRIOR_STEPS = 20


def alarm_threshold(clean: np.ndarray, unlabelled: np.ndarray, budget: float, odds: float = 1) -> float:
    """The station's Bayes threshold, or higher if more than `budget` of clean snapshots would raise one.

    Both arrays hold probabilities of interference. Sixty labels cannot show a rate of one in 200, so the unlabelled
    snapshots count too, each by its chance of being clean. With too few even so, nothing shows that a low threshold is
    safe, and it is the highest that Bayes's rule can give.
    The true odds of a jammer are taken to be `odds` times the members'.
    """
    if budget == 1 or not len(clean) + len(unlabelled):
        return DEFAULT_THRESHOLD
    plainly_jammed = unlabelled > PLAINLY_JAMMED
    clean, unlabelled = _times_odds(clean, odds), _times_odds(unlabelled, odds)
    share, chance_of_jammed = jammed_share(unlabelled)
    bayes = min((1 - share) / (1 - share + MISS_COST * share), HIGHEST_BAYES)
    scores = np.concatenate([clean, unlabelled])
    order = np.argsort(-scores, kind="stable")
    false_alarms = np.cumsum(np.concatenate([np.ones(len(clean)), (1 - chance_of_jammed) * ~plainly_jammed])[order])
    count = false_alarms.max(initial=0)
    too_many = false_alarms > max(budget * count, 1)  # Less than one false alarm cannot be told from none.
    needed = scores[order][too_many].max(initial=0) if count >= FEWEST_CLEAN else HIGHEST_BAYES
    return float(np.clip(_times_odds(max(bayes, needed), 1 / odds), LOWEST_THRESHOLD, HIGHEST_THRESHOLD))


def jammed_share(scores: np.ndarray) -> tuple[float, np.ndarray]:
    """The share of snapshots that is jammed here, and each one's chance, by the iteration of Saerens et al. (2002).

    The members learned from batches that were half jammed, so their odds are shifted to that share.
    """
    chance = scores
    for _ in range(PRIOR_STEPS):
        share = float(chance.sum() + 1) / (len(scores) + 1 + MISS_COST)
        chance = share * scores / (share * scores + (1 - share) * (1 - scores))
    return share, chance


def _times_odds(probability: Any, factor: float) -> Any:
    return factor * probability / (1 + (factor - 1) * probability)
