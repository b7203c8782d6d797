"""FedAvg, member by member. One shared average would make every later vote unanimous by construction."""

from collections.abc import Iterable

import numpy as np

from common.messages import Members


def fault(members: Members, count: int, size: int) -> str | None:
    """Why `members` are not `count` sound members of `size` floats each, if they are not."""
    if len(members) != count:
        return f"it holds {len(members)} members, not {count}"
    if any(flat.shape != (size,) or flat.dtype != np.float32 for flat in members):
        return "its members have the wrong shape or type"
    if not all(np.isfinite(flat).all() for flat in members):
        return "its weights are not all finite"
    return None


def average(start: Members, updates: Iterable[tuple[float, Members]]) -> Members:
    """start + sum(weight * (update - start)) / sum(weight), taken in the order given.

    Only one update is held at a time, and a weight that no station changed stays exactly as it was.
    """
    moves, total = [np.zeros_like(flat) for flat in start], 0.0
    for weight, members in updates:
        total += weight
        for move, old, new in zip(moves, start, members, strict=True):
            move += np.float32(weight) * (new - old)
    return [old + move / np.float32(total or 1) for old, move in zip(start, moves, strict=True)]
