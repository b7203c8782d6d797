"""The same stations from the same start, under the two simpler schemes that a new class is compared with."""

from collections.abc import Iterator
from typing import Any

from common.run_folder import RunFolder
from common.scenario import Scenario
from scenarios.loading import build_scenario

COMPARISONS: dict[str, dict[str, Any]] = {
    "plain FedAvg": {"averaging.weights": "examples", "vote.guarded": False, "training.transplant": False},
    "no federation": {"federate": False},
}


def compared(scenario: Scenario, run: RunFolder) -> Iterator[tuple[Scenario, RunFolder]]:
    """They start from the model in `run`, so they must begin while that is still the pre-trained one."""
    for name, settings in COMPARISONS.items():
        shared = {"compare": False, "baselines": False, "start_from": run.path, "cache": scenario.cache or run.cache}
        yield build_scenario(scenario.model_dump() | shared, settings, name), RunFolder(run.comparisons / name)
