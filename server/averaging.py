"""FedAvg, member by member. One shared average would make every later vote unanimous by construction."""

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


class Average:
    """start + sum(weight * (update - start)) / sum(weight), taken in the order of adding.

    No update is kept, and a number that no station changed stays exactly as it was.
    """

    def __init__(self, start: Members) -> None:
        self.start, self.moves, self.weight = start, [np.zeros_like(flat) for flat in start], 0.0

    def add(self, weight: float, members: Members) -> None:
        self.weight += weight
        for move, old, new in zip(self.moves, self.start, members, strict=True):
            move += np.float32(weight) * (new - old)

    def result(self) -> Members:
        return [old + move / np.float32(self.weight or 1) for old, move in zip(self.start, self.moves, strict=True)]
