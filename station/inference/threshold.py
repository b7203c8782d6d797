"""A station's alarm threshold, from its training data alone."""

import numpy as np

DEFAULT_THRESHOLD = 0.5
LOWEST_THRESHOLD = 0.65  # Jammers are rare, and the members learned from batches that were half jammed.
HIGHEST_THRESHOLD = 0.95  # A wrong `none` label must not make a station deaf.
PLAINLY_JAMMED = 0.9  # Many such snapshots, each with a small chance of being clean, are no false alarms.
FEWEST_CLEAN = 50
PRIOR_STEPS = 20


def alarm_threshold(clean: np.ndarray, unlabelled: np.ndarray, budget: float) -> float:
    """The lowest threshold, or higher if more than `budget` of clean snapshots would raise an alarm.

    Both arrays hold probabilities of interference. Sixty labels cannot show a rate of one in 200, so the unlabelled
    snapshots count too, each by its chance of being clean. With too few even so, the budget cannot be applied.
    """
    if budget == 1:
        return DEFAULT_THRESHOLD
    scores = np.concatenate([clean, unlabelled])
    order = np.argsort(-scores, kind="stable")
    chance_of_clean = (1 - jammed_share(unlabelled)[1]) * (unlabelled <= PLAINLY_JAMMED)
    false_alarms = np.cumsum(np.concatenate([np.ones(len(clean)), chance_of_clean])[order])
    count = false_alarms.max(initial=0)
    too_many = false_alarms > max(budget * count, 1)  # Less than one false alarm cannot be told from none.
    needed = scores[order][too_many].max(initial=0) if count >= FEWEST_CLEAN else 0
    return float(np.clip(needed, LOWEST_THRESHOLD, HIGHEST_THRESHOLD))


def jammed_share(scores: np.ndarray) -> tuple[float, np.ndarray]:
    """The share of snapshots that is jammed here, and each one's chance, by the iteration of Saerens et al. (2002).

    The members learned from batches that were half jammed, so their odds are shifted to that share.
    """
    chance = scores
    for _ in range(PRIOR_STEPS):
        share = float(chance.sum() + 1) / (len(scores) + 2)
        chance = share * scores / (share * scores + (1 - share) * (1 - scores))
    return share, chance
