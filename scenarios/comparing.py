"""The same stations from the same start, under the two simpler schemes that a new class is compared with."""

from typing import Any

COMPARISONS: dict[str, dict[str, Any]] = {
    "plain FedAvg": {"averaging.weights": "examples", "vote.guarded": False, "training.transplant": False},
    "no federation": {"federate": False},
}
