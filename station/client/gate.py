"""The gate at a station: it compares each new model with the one before."""

from dataclasses import dataclass, field
from functools import lru_cache

from common.model.file import Model
from common.protocol.messages import Task
from common.run_folder import RunFolder
from station.data.dataset import FOLDERS_KEPT, open_dataset
from station.inference.ensemble import Ensemble
from station.learning.checks import Checks, Comparison, Passed, compare
from station.learning.contradictions import LabelList, without


@dataclass
class Memory:
    """One round's new model is the next round's old one. While the folder stays the same, so do its results."""

    checks: Checks | None = None
    results: dict[str, Passed] = field(default_factory=dict)  # by the model's digest


def judge(task: Task, old: Model, old_digest: str, new: Model) -> Comparison:
    """`new` is the model that the task names."""
    run, scenario = RunFolder(task.run), task.scenario
    dataset = open_dataset(task.station, scenario.seed, scenario.cache or run.cache)
    waiting = LabelList.load(run.station(task.station.name).contradicted)
    memory = _memory(dataset.folder, task.station, waiting, scenario.seed)
    checks = memory.checks = memory.checks or Checks.of(without(dataset, waiting), scenario.seed)

    def passed(model: Model, digest: str) -> Passed:
        return memory.results.get(digest) or checks.passed(Ensemble(model))

    before, after = passed(old, old_digest), passed(new, str(task.model))
    memory.results = {old_digest: before, str(task.model): after}
    return compare(before, after, task.slip)


@lru_cache(FOLDERS_KEPT)
def _memory(*_: object) -> Memory:
    return Memory()
