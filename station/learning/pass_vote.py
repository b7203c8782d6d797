"""The vote on a whole pass: one true label covers it, or else its loud middle labels its faint edges."""

from collections import Counter
from collections.abc import Collection, Sequence

import numpy as np
from scipy import ndimage

from common.classes import INTERFERENCE, NONE, UNKNOWN
from station.data.passes import Pass

VOTERS = 4  # snapshots of the middle
TYPE_GAMMA = 0.7  # Several snapshots have voted, so less confidence will do than for one.
NEIGHBOURS, CALM = 7, 0.7


def true_label(labels: np.ndarray, each: Pass) -> str:
    """The commonest in it, or "". A `none` at its edge says only that the jammer could not be seen there."""
    jammers = Counter(label for label in labels[each.during].tolist() if label not in ("", NONE))
    if jammers:
        return max(sorted(jammers), key=lambda label: (label != INTERFERENCE, jammers[label]))
    return NONE if NONE in labels[each.during_middle] else ""


def voters(passes: Sequence[Pass]) -> np.ndarray:
    """(passes, VOTERS) rows."""
    chosen = [each.middle[np.linspace(0, len(each.middle) - 1, VOTERS).astype(int)] for each in passes]
    return np.array(chosen, int).reshape(-1, VOTERS)


def vote_on_passes(votes: np.ndarray, answers: Sequence[str], vouched: Collection[str], gamma: float) -> np.ndarray:
    """A label or "" for each pass, from the members' `votes` (members, passes, VOTERS, answers) on its middle.

    A type that nobody has `vouched` for would only entrench what the members confuse, so it becomes `interference`.
    """
    by_member = votes.mean(axis=2)
    mean = by_member.mean(axis=0)
    jammed = (by_member[..., 0] < 0.5).all(axis=0) & (1 - mean[:, 0] >= gamma)
    named = np.array(answers)[mean.argmax(axis=1)]
    typed = (mean.max(axis=1) >= TYPE_GAMMA) & np.isin(named, list({*vouched} - {UNKNOWN, NONE}))
    return np.where(jammed, np.where(typed, named, INTERFERENCE), "")


def calm(clean: np.ndarray) -> np.ndarray:
    """Which of the snapshots between passes are clean, by their probabilities of `none` in order of time.

    The neighbours vouch for a doubtful one, so these are not only the easy ones.
    """
    return (clean > 0.5) & (ndimage.uniform_filter1d(clean, NEIGHBOURS) > CALM)
