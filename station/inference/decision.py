"""From the members' probabilities to a decision. Class 0 is `none`.

These functions take NumPy arrays or the `Value`s of an ONNX graph, so an exported model decides by the same code.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

SURE_ALONE, SURE_TOGETHER = 0.93, 0.8  # One member may be sure only of `none`. Several may be of any answer.


def early_exit_mean(ask: Callable[[int, Any], Any], members: int, where: Callable[..., Any] = np.where) -> Any:
    """The mean of the members' answers (n, answers), each row up to the member that makes it sure.

    `ask(member, unsure)` need only be right in the rows that are marked in `unsure` (n, 1). None marks them all.
    """
    mean = ask(0, None)
    for asked in range(1, members):
        best, sure = (mean[:, :1], SURE_ALONE) if asked == 1 else (mean.max(axis=1, keepdims=True), SURE_TOGETHER)
        unsure = best < np.float32(sure)
        mean = where(unsure, mean + (ask(asked, unsure) - mean) / np.float32(asked + 1), mean)
    return mean


def decisions(probabilities: Any, threshold: float, where: Callable[..., Any] = np.where) -> Any:
    """(n, 1): `none` up to the threshold, and the likeliest jammer above it."""
    likeliest = probabilities[:, 1:].argmax(axis=1, keepdims=True) + np.int64(1)
    return where(probabilities[:, :1] < np.float32(1 - threshold), likeliest, np.int64(0))


def decide(probabilities: np.ndarray, threshold: float) -> np.ndarray:
    """The same, as (n,)."""
    return decisions(probabilities, threshold)[:, 0]


def interference(probabilities: np.ndarray) -> np.ndarray:
    return 1 - probabilities[:, 0]
