"""From the members' answers to pseudo-labels. Pure functions on arrays; class 0 is `none`."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import softmax

from common.classes import INTERFERENCE, NONE, UNKNOWN
from common.errors import InputError
from common.model.file import ModelCard
from common.settings.method import Vote
from common.user_code import load, short

NEGATIVE_TEMPERATURE = 2
SMALLEST_CAP = 25
CAPPED_ROUNDS = 10
NEW_GAMMA = 0.6
NEW_RULED_OUT = 0.02
QUIET_ROUNDS = 2  # A new class's output says nothing until it has gone round.
FEWEST_CLEAN = 50  # pseudo-labels `none` are kept, however few true ones there are


@dataclass(frozen=True)
class Verdict:
    labels: np.ndarray  # (n,): a class's name, `interference`, or "" where the vote accepts nothing
    ruled_out: np.ndarray  # (n, classes), the negative labels of rejected snapshots
    disagreement: float  # share of snapshots on which the members name different classes


def vote(logits: np.ndarray, rule: Vote, card: ModelCard, vouched: Collection[str], round_: int) -> Verdict:
    """Judge `logits` (members, passes, n, answers). `vouched` are the true labels that this station has."""
    answers = softmax(logits, axis=-1)
    mean, spread = answers.mean(axis=(0, 1)), answers.std(axis=(0, 1))
    label, choices = mean.argmax(axis=1), answers.mean(axis=1).argmax(axis=-1)
    unanimous = (choices == label).all(axis=0)
    confidence, uncertainty = mean.max(axis=1), spread[np.arange(len(label)), label]

    if rule.own:
        label = _own_vote(rule.rule, answers.mean(axis=1))
        accepted = label >= 0
    elif rule.rule == "uncertainty":
        accepted = (confidence >= rule.tau_p) & (uncertainty <= rule.kappa_p)
        if round_ <= CAPPED_ROUNDS:
            accepted = _capped(accepted, label, uncertainty)
    else:
        accepted = unanimous & (confidence >= rule.gamma)
    if rule.guarded and not rule.own:
        accepted = _guarded(accepted, mean, card, vouched, round_ - card.joined)
    labels = np.where(accepted, np.array(card.answers)[label], "")
    labels[labels == UNKNOWN] = ""
    if (
        INTERFERENCE in vouched and not rule.own
    ):  # Where no label gives the type, the members need not agree on one either.
        jammed = (choices != 0).all(axis=0) & (1 - mean[:, 0] >= rule.gamma)
        labels = np.where(jammed & (labels == ""), INTERFERENCE, labels)

    ruled_out = np.zeros_like(mean, bool)
    if rule.negative:
        softer = softmax(logits / NEGATIVE_TEMPERATURE, axis=-1)
        ruled_out = (softer.mean(axis=(0, 1)) <= rule.tau_n) & (softer.std(axis=(0, 1)) <= rule.kappa_n)
        ruled_out[(labels != "") | ruled_out.all(axis=1)] = False
    return Verdict(labels, ruled_out, float((~unanimous).sum() / max(len(label), 1)))


def _own_vote(reference: str, probabilities: np.ndarray) -> np.ndarray:
    """The user's function turns (members, n, answers) into one index for each snapshot, or -1 for none."""
    _, count, answers = probabilities.shape
    chosen = np.asarray(load(reference)(probabilities))
    if chosen.shape != (count,) or not np.isin(chosen, range(-1, answers)).all() or chosen.dtype == bool:
        raise InputError(f"the vote '{short(reference)}' must give {count} whole numbers from -1 to {answers - 1}")
    return chosen.astype(int)


def _guarded(
    accepted: np.ndarray, mean: np.ndarray, card: ModelCard, vouched: Collection[str], round_: int
) -> np.ndarray:
    """A built-in jammer class needs a true label at this station, and must leave no room for a new class.

    A new class needs neither, and less confidence. Otherwise its nearest old neighbour would win every vote.
    """
    label, new = mean.argmax(axis=1), np.isin(card.answers, card.new_classes)
    no_new_class = (mean[:, new].sum(axis=1) < NEW_RULED_OUT) & (round_ > QUIET_ROUNDS or not new.any())
    old = accepted & ((label == 0) | (np.isin(card.answers, list(vouched))[label] & no_new_class))
    return np.where(new[label], mean.max(axis=1) >= NEW_GAMMA, old)


def _capped(accepted: np.ndarray, label: np.ndarray, uncertainty: np.ndarray) -> np.ndarray:
    """Rizve et al. keep no more of any class than the smallest has, or 25, taking the most certain first."""
    present, counts = np.unique(label[accepted], return_counts=True)
    cap = max(SMALLEST_CAP, min(counts, default=0))
    kept = np.zeros_like(accepted)
    for index in present:
        rows = np.flatnonzero(accepted & (label == index))
        kept[rows[np.argsort(uncertainty[rows], kind="stable")[:cap]]] = True
    return kept


def overruled(verdict: Verdict, mistaken: Collection[str], clean_labels: int, rng: np.random.Generator) -> Verdict:
    """True labels rule. `mistaken` are the classes that the members give to snapshots labelled `none`.

    Those are not pseudo-labelled, or a site's harmless emitter would teach itself to be a jammer. Nor are more
    snapshots pseudo-labelled `none` than are truly so, since the easy ones would drown the few that show the emitter.
    """
    labels = np.where(np.isin(verdict.labels, [*mistaken, INTERFERENCE] if len(mistaken) else []), "", verdict.labels)
    labels[rng.permutation(np.flatnonzero(labels == NONE))[max(clean_labels, FEWEST_CLEAN) :]] = ""
    return replace(verdict, labels=labels)
