"""From the members' answers to pseudo-labels. Pure functions on arrays; class 0 is `none`."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from common.method import Vote

REJECTED = -1
NEGATIVE_TEMPERATURE = 2
SMALLEST_CAP = 25
CAPPED_ROUNDS = 10


@dataclass(frozen=True)
class Verdict:
    label: np.ndarray  # (n,), a class or REJECTED
    ruled_out: np.ndarray  # (n, classes), the negative labels of rejected snapshots
    disagreement: float  # share of snapshots on which the members name different classes


def vote(logits: np.ndarray, rule: Vote, vouched: np.ndarray, round_: int) -> Verdict:
    """Judge `logits` (members, passes, n, classes). `vouched` (classes,) marks those with a true label here."""
    answers = softmax(logits, axis=-1)
    mean, spread = answers.mean(axis=(0, 1)), answers.std(axis=(0, 1))
    label, choices = mean.argmax(axis=1), answers.mean(axis=1).argmax(axis=-1)
    unanimous = (choices == label).all(axis=0)
    confidence, uncertainty = mean.max(axis=1), spread[np.arange(len(label)), label]

    if rule.rule == "uncertainty":
        accepted = (confidence >= rule.tau_p) & (uncertainty <= rule.kappa_p)
        if round_ <= CAPPED_ROUNDS:
            accepted = _capped(accepted, label, uncertainty)
    else:
        accepted = unanimous & (confidence >= rule.gamma)
    if rule.guarded:
        accepted &= vouched[label] | (label == 0)

    ruled_out = np.zeros_like(mean, bool)
    if rule.negative:
        softer = softmax(logits / NEGATIVE_TEMPERATURE, axis=-1)
        ruled_out = (softer.mean(axis=(0, 1)) <= rule.tau_n) & (softer.std(axis=(0, 1)) <= rule.kappa_n)
        ruled_out[accepted | ruled_out.all(axis=1)] = False
    return Verdict(np.where(accepted, label, REJECTED), ruled_out, float((~unanimous).sum() / max(len(label), 1)))


def _capped(accepted: np.ndarray, label: np.ndarray, uncertainty: np.ndarray) -> np.ndarray:
    """Rizve et al. keep no more of any class than the smallest has, or 25, taking the most certain first."""
    present, counts = np.unique(label[accepted], return_counts=True)
    cap = max(SMALLEST_CAP, min(counts, default=0))
    kept = np.zeros_like(accepted)
    for index in present:
        rows = np.flatnonzero(accepted & (label == index))
        kept[rows[np.argsort(uncertainty[rows], kind="stable")[:cap]]] = True
    return kept
