"""The scorer: the only code that reads test labels, withheld labels and `truth.csv`. It returns counts."""

from collections import Counter
from functools import lru_cache

import numpy as np

from common.classes import NONE
from common.metrics import JNR_STEP_DB, Score, VoteCount, is_right
from station.data.dataset import FOLDERS_KEPT, Dataset
from station.data.folder import read_truth
from station.learning.vote import Verdict

_truths = lru_cache(FOLDERS_KEPT)(read_truth)


def score(dataset: Dataset, answers: list[str]) -> Score:
    """Compare `answers`, one for each test snapshot, with the test labels."""
    truths, test = _truths(dataset.folder), dataset.test
    found_by_jnr: dict[int, tuple[int, int]] = {}
    for row, answer in zip(test, answers, strict=True):
        if (truth := truths[dataset.places[row]]) and truth.jnr_db is not None:
            edge = int(truth.jnr_db // JNR_STEP_DB * JNR_STEP_DB)
            found, jammed = found_by_jnr.get(edge, (0, 0))
            found_by_jnr[edge] = found + (answer != NONE), jammed + 1
    counted = Score.of([str(dataset.entry(row).label) for row in test], answers)
    return counted.model_copy(update={"found_by_jnr": dict(sorted(found_by_jnr.items()))})


def count_vote(dataset: Dataset, voted: np.ndarray, verdict: Verdict, passes: int) -> VoteCount:
    truths = _truths(dataset.folder)
    accepted = [(row, label) for row, label in zip(voted, verdict.labels.tolist(), strict=True) if label]
    checked = [
        (pseudo_label != NONE, is_right(truth, pseudo_label) or is_right(pseudo_label, truth))
        for row, pseudo_label in accepted
        if (truth := hidden.label if (hidden := truths[dataset.places[row]]) else dataset.entry(row).label)
    ]
    return VoteCount(
        voted=len(voted),
        accepted=Counter(pseudo_label for _, pseudo_label in accepted),
        checked=len(checked),
        right=sum(right for _, right in checked),
        jammers_checked=sum(jammer for jammer, _ in checked),
        jammers_right=sum(jammer and right for jammer, right in checked),
        passes=passes,
        disagreement=verdict.disagreement,
    )
