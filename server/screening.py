"""Reasons to refuse what a station has sent. Each function returns one, or None."""

import math
from collections.abc import Mapping
from statistics import median_low
from typing import NamedTuple

import numpy as np

from common.classes import INTERFERENCE, NONE, UNKNOWN
from common.errors import RunError
from common.metrics import Holdings
from common.model.file import Model, ModelCard
from common.model.layout import BATCH_NORM_EPSILON, VARIANCE, slots
from common.protocol.messages import Members, Reply

MOST_SNAPSHOTS = 10**8
MOST_NEW_CLASSES = 64
LONGEST_NAME = 40
# A training set holds a station's snapshots and some made from them.
EXAMPLES_PER_SNAPSHOT, MADE_EXAMPLES = 10, 100_000

HARMLESS, ABSURD = 0.5, 100  # an update's norm, over the model's
TIMES_THE_OTHERS = (10, 100)  # for each of `Norms`


def fault(members: Members, count: int, size: int) -> str | None:
    """Why `members` are not `count` sound members of `size` floats each."""
    if len(members) != count:
        return f"it holds {len(members)} members, not {count}"
    if any(flat.shape != (size,) for flat in members):
        return "its members have the wrong shape"
    if not all(np.isfinite(flat).all() for flat in members):
        return "its weights are not all finite"
    return None


def variance_fault(changes: Members, model: Model) -> str | None:
    for old, change in zip(model.members, changes, strict=True):
        for name, slot in model.card.slots.items():
            if name.endswith(VARIANCE) and (slot.of(old) + slot.of(change) <= -BATCH_NORM_EPSILON).any():
                return "it makes a BatchNorm variance negative"
    return None


def holdings_fault(holdings: Holdings, kind_of_input: str) -> str | None:
    if holdings.input != kind_of_input:
        return f"it holds {holdings.input}, but the model reads {kind_of_input}"
    if (snapshots := _snapshots(holdings)) > MOST_SNAPSHOTS:
        return f"it claims {snapshots:,} snapshots"
    if len(holdings.new_classes) > MOST_NEW_CLASSES:
        return f"it claims {len(holdings.new_classes):,} new classes"
    for name in holdings.new_classes:
        if name in (NONE, INTERFERENCE, UNKNOWN) or len(name) > LONGEST_NAME or not name.isprintable():
            return f"it claims the new class {name[:LONGEST_NAME]!r}"
    return None


def count_fault(reply: Reply, holdings: Holdings) -> str | None:
    if reply.examples > EXAMPLES_PER_SNAPSHOT * (snapshots := _snapshots(holdings)) + MADE_EXAMPLES:
        return f"it claims {reply.examples:,} examples from {snapshots:,} snapshots"
    return None


class Norms(NamedTuple):
    kernels: float
    whole: float  # with BatchNorm's statistics, which follow a station's data and differ widely among honest ones


def norms(weights: Members, card: ModelCard) -> Norms:
    kernels = [flat[slot.place] for flat in weights for slot in slots(card.architecture).values() if slot.is_kernel]
    with np.errstate(over="ignore"):
        return Norms(*(math.sqrt(sum(float(part @ part) for part in parts)) for parts in (kernels, weights)))


def outliers(updates: Mapping[str, Norms], model: Norms) -> dict[str, str]:
    """The updates that dwarf the model, or are both large beside it and far larger than the others' median."""
    found = {}
    for name, own in updates.items():
        others = [other for key, other in updates.items() if key != name]
        for measure, times in enumerate(TIMES_THE_OTHERS):
            size, usual = own[measure], median_low([other[measure] for other in others] or [math.inf])
            if size > ABSURD * model[measure] > 0:
                found[name] = f"its norm is {size / model[measure]:,.0f} times the model's"
            elif size > HARMLESS * model[measure] and size > times * usual > 0:
                found[name] = f"its norm is {size / usual:,.0f} times the others'"
    return found


def check_quorum(what: str, asked: int, left_out: Mapping[str, str], quorum: float) -> None:
    needed = max(1, math.ceil(round(quorum * asked, 6)))
    if asked - len(left_out) < needed:
        reasons = "; ".join(f"{name}: {reason}" for name, reason in sorted(left_out.items()))
        raise RunError(
            f"too few stations for {what}: {asked - len(left_out)} of {asked}, and `link.quorum` needs {needed} "
            f"({reasons})"
        )


def _snapshots(holdings: Holdings) -> int:
    return sum(holdings.labels.values()) + holdings.unlabelled + sum(holdings.test.values())
