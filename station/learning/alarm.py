"""From probabilities to decisions. Class 0 is `none`."""

import numpy as np

DEFAULT_THRESHOLD = 0.5
CERTAIN = 0.95  # An unlabelled snapshot above this is taken for a jammer, not for a false alarm.


def interference(probabilities: np.ndarray) -> np.ndarray:
    return 1 - probabilities[:, 0]


def alarm_threshold(clean: np.ndarray, unlabelled: np.ndarray, budget: float) -> float:
    """The lowest threshold, from one half up, that at most `budget` of the clean snapshots exceed.

    Both arrays hold probabilities of interference. Sixty labels cannot show a rate of one in 200, so every
    unlabelled snapshot that is not certainly jammed counts as clean, too. That errs towards fewer alarms.
    """
    scores = np.sort(np.concatenate([clean, unlabelled[unlabelled < CERTAIN]]))[::-1]
    allowed = int(budget * len(scores))
    return float(np.clip(scores[allowed], DEFAULT_THRESHOLD, CERTAIN)) if allowed < len(scores) else DEFAULT_THRESHOLD


def decide(probabilities: np.ndarray, threshold: float) -> np.ndarray:
    """`none` up to the threshold, and the likeliest jammer above it."""
    return np.where(interference(probabilities) > threshold, 1 + probabilities[:, 1:].argmax(axis=1), 0)
