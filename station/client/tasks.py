"""What a station does when the server asks. No task depends on memory left by the one before."""

import time
from dataclasses import dataclass, field, replace
from pathlib import Path

from common.files import write_text
from common.model.file import Model
from common.protocol.messages import Members, Reply, Task
from common.run_folder import RunFolder, StationHome
from station.client.gallery import draw_gallery
from station.data.dataset import open_dataset
from station.inference.calibration import Calibration
from station.inference.ensemble import Ensemble
from station.learning.active import Questions
from station.learning.contradictions import Contradictions, contradictions, without
from station.learning.job import REFERENCE_SNAPSHOTS, Job, evaluate
from station.learning.local_round import local_round
from station.learning.supervised import labels_only, pretrain

PLAINLY_CLEAN = 0.95  # Nobody is asked to label a snapshot with this probability of `none`.


def perform(task: Task, members: Members) -> tuple[Reply, Members]:
    run = RunFolder(task.run)
    home = run.station(task.station.name)
    dataset = open_dataset(task.station, task.scenario.seed, task.scenario.cache or run.cache)
    if task.card is None:
        draw_gallery(dataset, home.gallery)
        return Reply(holdings=dataset.holdings()), []
    model, job = Model(task.card, members), Job(task, dataset, ProgressFile(home.progress).advance)
    if task.step == "pretrain":
        return pretrain(model.card, job)
    if task.step == "labels-only":
        return labels_only(model, job), []
    ensemble = Ensemble(model)
    waiting, disputed = _vet_labels(ensemble, job, home)
    job = replace(job, dataset=without(dataset, waiting))
    if task.step == "assess":
        return _assess(ensemble, job, home), []
    reply, trained = local_round(ensemble, job)
    counts = {"holdings": dataset.holdings(), "contradicted": len(waiting.labels), "disputed": disputed}
    return reply.model_copy(update=counts), trained


def _vet_labels(ensemble: Ensemble, job: Job, home: StationHome) -> Contradictions:
    """Those that must wait are listed for the review page."""
    scenario, found = job.scenario, Contradictions()
    learns = job.task.station.kind != "indoor" or scenario.averaging.indoor
    if learns and (scenario.gate.labels or scenario.gate.models):
        rows = job.sample(job.dataset.labelled, REFERENCE_SNAPSHOTS)
        found = contradictions(ensemble, job.dataset, rows, holding=scenario.gate.labels)
    if found.waiting.labels:
        found.waiting.save(home.contradicted)
    else:
        home.contradicted.unlink(missing_ok=True)
    return found


def _assess(ensemble: Ensemble, job: Job, home: StationHome) -> Reply:
    """Score the final members, and keep what this station needs to use them."""
    rows = job.sample(job.dataset.unlabelled, REFERENCE_SNAPSHOTS)
    unlabelled = ensemble.probabilities(job.dataset.inputs, rows)
    reply = evaluate(ensemble, job, unlabelled)
    assert reply.threshold is not None
    write_text(home.calibration, Calibration.of(job.dataset, reply.threshold).model_dump_json())
    asked = Questions.of(job.dataset, ensemble, rows[unlabelled[:, 0] < PLAINLY_CLEAN], reply.threshold)
    write_text(home.questions, asked.model_dump_json(indent=1))
    return reply


@dataclass
class ProgressFile:
    """Word of long training, where a progress bar on this machine can find it."""

    path: Path
    done: float = 0
    written_at: float = field(default_factory=time.monotonic)

    def advance(self, share: float) -> None:
        self.done += share
        if time.monotonic() - self.written_at > 1:
            self.written_at = time.monotonic()
            write_text(self.path, f"{self.done:.3f}")
