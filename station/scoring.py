"""The scorer: the only code that reads test labels, withheld labels and `truth.csv`. It returns counts."""

from collections import Counter
from functools import lru_cache

import numpy as np

from common.classes import NONE
from common.metrics import Score, VoteCount, is_right
from station.folder import read_truth
from station.learning.vote import Verdict
from station.site import FOLDERS_KEPT, Site

JNR_STEP_DB = 5
_truths = lru_cache(FOLDERS_KEPT)(read_truth)


def score(site: Site, answers: list[str]) -> Score:
    """Compare `answers`, one for each test snapshot, with the test labels."""
    truths, test = _truths(site.folder), site.test
    found_by_jnr: dict[int, tuple[int, int]] = {}
    for row, answer in zip(test, answers, strict=True):
        if (truth := truths[site.places[row]]) and truth.jnr_db is not None:
            edge = int(truth.jnr_db // JNR_STEP_DB * JNR_STEP_DB)
            found, jammed = found_by_jnr.get(edge, (0, 0))
            found_by_jnr[edge] = found + (answer != NONE), jammed + 1
    counted = Score.of([str(site.entry(row).label) for row in test], answers)
    return counted.model_copy(update={"found_by_jnr": dict(sorted(found_by_jnr.items()))})


def count_vote(site: Site, voted: np.ndarray, verdict: Verdict) -> VoteCount:
    truths = _truths(site.folder)
    accepted = [(row, label) for row, label in zip(voted, verdict.labels.tolist(), strict=True) if label]
    checked = [
        is_right(truth, pseudo_label) or is_right(pseudo_label, truth)
        for row, pseudo_label in accepted
        if (truth := hidden.label if (hidden := truths[site.places[row]]) else site.entry(row).label)
    ]
    return VoteCount(
        voted=len(voted),
        accepted=Counter(pseudo_label for _, pseudo_label in accepted),
        checked=len(checked),
        right=sum(checked),
        disagreement=verdict.disagreement,
    )
