"""Making a fully labelled data set into an experiment: keeping few labels, and sharing it among stations."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np


def keep_labels(
    labels: Sequence[str | None], test: Sequence[bool], fraction: float, rng: np.random.Generator
) -> np.ndarray:
    """Which training labels are kept, bool (entries,): floor(fraction * n) + 1 of a class of n, as in the paper.

    Test entries and unlabelled ones are False. For one seed, a larger fraction keeps all that a smaller one does.
    """
    kept = np.zeros(len(labels), bool)
    for (label, held_out), members in _groups(labels, test).items():
        if label and not held_out and fraction > 0:
            count = int(round(fraction * len(members), 9)) + 1  # Rounded, since 0.29 * 100 falls short of 29.
            kept[rng.permutation(members)[:count]] = True
    return kept


def share(
    labels: Sequence[str | None], test: Sequence[bool], parts: int, skew: float | None, rng: np.random.Generator
) -> np.ndarray:
    """The part that each entry goes to, int (entries,).

    With no `skew`, each class of each split is dealt out evenly. Otherwise a class is shared in proportions drawn
    from Dirichlet(skew), the same for both splits: the smaller `skew`, the fewer parts get the class.
    """
    part = np.zeros(len(labels), int)
    proportions: dict[str, np.ndarray] = {}
    dealt = 0
    for (label, _), members in _groups(labels, test).items():
        places = np.arange(len(members))
        if skew is None:
            part[rng.permutation(members)] = (dealt + places) % parts
            dealt += len(members)
        else:
            edges = np.cumsum(proportions.setdefault(label, rng.dirichlet([skew] * parts)))[:-1]
            part[rng.permutation(members)] = np.searchsorted(edges, (places + 0.5) / len(members))
    return part


def _groups(labels: Sequence[str | None], test: Sequence[bool]) -> dict[tuple[str, bool], list[int]]:
    """The entries of each class and split, in a fixed order. The unlabelled are the class ''."""
    groups = defaultdict(list)
    for index, (label, held_out) in enumerate(zip(labels, test, strict=True)):
        groups[label or "", bool(held_out)].append(index)
    return dict(sorted(groups.items()))
