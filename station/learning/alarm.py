"""From probabilities to decisions. Class 0 is `none`."""

import numpy as np

DEFAULT_THRESHOLD = 0.5
HIGHEST_THRESHOLD = 0.95  # A wrong `none` label must not make a station deaf.
PRIOR_STEPS = 20


def interference(probabilities: np.ndarray) -> np.ndarray:
    return 1 - probabilities[:, 0]


def alarm_threshold(clean: np.ndarray, unlabelled: np.ndarray, budget: float) -> float:
    """The lowest threshold, from one half up, that at most `budget` of the clean snapshots are expected to exceed.

    Both arrays hold probabilities of interference. Sixty labels cannot show a rate of one in 200, so the unlabelled
    snapshots count too, each by its chance of being clean. Less than one false alarm cannot be told from none.
    """
    scores = np.concatenate([clean, unlabelled])
    order = np.argsort(-scores, kind="stable")
    false_alarms = np.cumsum(np.concatenate([np.ones(len(clean)), chance_of_clean(unlabelled)])[order])
    too_many = false_alarms > max(budget * false_alarms.max(initial=0), 1)
    return float(np.clip(scores[order][too_many].max(initial=0), DEFAULT_THRESHOLD, HIGHEST_THRESHOLD))


def chance_of_clean(scores: np.ndarray) -> np.ndarray:
    """The members learned from batches that were half jammed. Shift their odds to the share that is jammed here.

    That share is estimated from the same scores, by the iteration of Saerens et al. (2002).
    """
    chance = scores
    for _ in range(PRIOR_STEPS):
        share = (chance.sum() + 1) / (len(scores) + 2)
        chance = share * scores / (share * scores + (1 - share) * (1 - scores))
    return 1 - chance


def decide(probabilities: np.ndarray, threshold: float) -> np.ndarray:
    """`none` up to the threshold, and the likeliest jammer above it."""
    return np.where(interference(probabilities) > threshold, 1 + probabilities[:, 1:].argmax(axis=1), 0)
