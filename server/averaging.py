"""FedAvg, member by member. One shared average would make every later vote unanimous by construction."""

import numpy as np

from common.messages import Members


class Average:
    """sum(weight * change) / sum(weight), taken in the order of adding. No change is kept."""

    def __init__(self, members: int, size: int) -> None:
        self.sums, self.weight = [np.zeros(size, np.float32) for _ in range(members)], 0.0

    def add(self, weight: float, changes: Members) -> None:
        self.weight += weight
        for total, change in zip(self.sums, changes, strict=True):
            total += change if weight == 1 else np.float32(weight) * change

    def result(self) -> Members:
        return [total / np.float32(self.weight or 1) for total in self.sums]
