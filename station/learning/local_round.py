"""A station's part of one round."""

from itertools import compress
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from common.classes import is_new
from common.metrics import VoteCount
from common.model.file import Model
from common.protocol.messages import Members, Reply
from common.settings.method import Training
from station.data.examples import new_classes_in, size
from station.inference.decision import decide
from station.inference.ensemble import Ensemble
from station.learning.job import REFERENCE_SNAPSHOTS, Job, evaluate
from station.learning.scoring import count_vote
from station.learning.training_set import training_set_of
from station.learning.vote import FEWEST_DISPUTED, Verdict, overruled, vote

DOUBT = 0.2  # the probability of interference from which a clean label is not yet learned
NEW_CLASS_EFFORT = 1.5  # times the steps, at a station that has examples of a new class


class PseudoLabels(NamedTuple):
    """All are None where there was no vote."""

    rows: np.ndarray | None = None
    verdict: Verdict | None = None
    probabilities: np.ndarray | None = None
    tally: VoteCount | None = None


def local_round(model: Model, job: Job) -> tuple[Reply, Members]:
    """Let the members vote on unlabelled snapshots, score them as they came, and train them."""
    dataset, classes, ensemble = job.dataset, model.card.answers, Ensemble(model)
    disputed, mistaken = disputed_labels(ensemble, job)
    pseudo = pseudo_label(ensemble, job, mistaken)
    reply = evaluate(ensemble, job, pseudo.probabilities) if len(dataset.test) else Reply()

    training = _schedule(job, classes, pseudo.verdict)
    examples = training_set_of(dataset, classes, training, job.rng("lesson"), pseudo.rows, pseudo.verdict, disputed)
    members = job.train(model, examples, training) if examples else []

    new_classes = tuple(compress(classes, new_classes_in(examples, classes))) if examples else ()
    counts = {"holdings": dataset.holdings(), "vote": pseudo.tally, "examples": size(examples)}
    return reply.model_copy(update=counts | {"new_classes": new_classes}), members


def disputed_labels(ensemble: Ensemble, job: Job) -> tuple[np.ndarray | None, set[str]]:
    """The clean labels at which the members alarm, if there are several, and the classes that they give them."""
    if not job.scenario.vote.guarded:
        return None, set()
    rows = job.sample(job.dataset.clean, REFERENCE_SNAPSHOTS)
    answers = decide(ensemble.probabilities(job.dataset.inputs, rows), DOUBT)
    if np.count_nonzero(answers) < FEWEST_DISPUTED:
        return None, set()
    return rows[answers > 0], {ensemble.model.card.answers[index] for index in answers[answers > 0]}


def pseudo_label(ensemble: Ensemble, job: Job, mistaken: set[str]) -> PseudoLabels:
    dataset, rule, round_ = job.dataset, job.scenario.vote, job.task.round
    if rule.rule == "off" or round_ < rule.from_round or not len(dataset.unlabelled):
        return PseudoLabels()
    rows = job.sample(dataset.unlabelled, rule.limit)
    logits = ensemble.passes(dataset.inputs, rows, rule.dropout_passes, job.scenario.training.dropout, job.rng("vote"))
    verdict = vote(logits, rule, ensemble.model.card.answers, set(dataset.labels), round_, ensemble.model.card.joined)
    if rule.guarded:
        verdict = overruled(verdict, mistaken, len(dataset.clean), job.rng("overrule"))
    return PseudoLabels(rows, verdict, softmax(logits, axis=-1).mean(axis=(0, 1)), count_vote(dataset, rows, verdict))


def _schedule(job: Job, classes: tuple[str, ...], verdict: Verdict | None) -> Training:
    training, present = job.scenario.training, {*job.dataset.labels, *(verdict.labels if verdict else ())}
    effort = NEW_CLASS_EFFORT if any(map(is_new, present.intersection(classes))) else 1
    return training.model_copy(update={"steps": round(training.steps * effort)})
