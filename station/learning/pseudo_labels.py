"""A station's pseudo-labels for one round: by single snapshots, and by passes where the snapshots have an order."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import softmax

from common.classes import NONE
from station.data.passes import Timeline
from station.inference.ensemble import Ensemble
from station.learning.job import Job
from station.learning.pass_vote import calm, true_label, vote_on_passes, voters
from station.learning.vote import Verdict, overruled, vote


@dataclass(frozen=True)
class PseudoLabels:
    rows: np.ndarray
    verdict: Verdict  # for each of the rows
    probabilities: np.ndarray  # of a fair sample of the unlabelled snapshots


def pseudo_label(ensemble: Ensemble, job: Job, timeline: Timeline, mistaken: Collection[str]) -> PseudoLabels:
    """`mistaken` are the classes that the members give to snapshots labelled `none`."""
    dataset, rule, card = job.dataset, job.scenario.vote, ensemble.model.card
    rows = job.sample(dataset.unlabelled, rule.limit)
    logits = ensemble.passes(dataset.inputs, rows, rule.dropout_passes, job.scenario.training.dropout, job.rng("vote"))
    verdict = vote(logits, rule, card, set(dataset.labels), job.task.round)
    if rule.guarded and not rule.own:
        verdict = overruled(verdict, mistaken, len(dataset.clean), job.rng("overrule"))
    singly = PseudoLabels(rows, verdict, softmax(logits, axis=-1).mean(axis=(0, 1)))
    return _by_passes(singly, timeline, ensemble, job) if len(timeline.ordered) else singly


def _by_passes(singly: PseudoLabels, timeline: Timeline, ensemble: Ensemble, job: Job) -> PseudoLabels:
    """Among snapshots in order, a jammer of an old class is pseudo-labelled only in a pass, and `none` only between.

    The quiet sky that a monitor has kept lies between passes too.
    """
    dataset, card, passes = job.dataset, ensemble.model.card, timeline.passes
    labels = dict(zip(singly.rows.tolist(), singly.verdict.labels.tolist(), strict=True))
    clean = dict(zip(singly.rows.tolist(), singly.probabilities[:, 0], strict=True))
    near = {row for each in passes for row in each.near.tolist()}
    in_order = dict.fromkeys([*timeline.ordered.tolist(), *dataset.quiet.tolist()])
    between = [row for row in in_order if row in labels and row not in near]
    labels |= {row: "" for row in (*between, *near) if row in labels and labels[row] not in card.new_classes}
    labels |= dict.fromkeys(np.compress(calm(np.array([clean[row] for row in between])), between).tolist(), NONE)

    rows = voters(passes)
    votes = softmax(ensemble.logits(ensemble.features(dataset.inputs, rows.ravel())), axis=-1)
    votes = votes.reshape(len(votes), *rows.shape, len(card.answers))
    voted = vote_on_passes(votes, card.answers, {*dataset.labels, *card.new_classes}, job.scenario.vote.gamma)
    for each, label in zip(passes, voted.tolist(), strict=True):
        label = true_label(dataset.labels, each) or label
        labels |= {row: label for row in each.rows.tolist() if not dataset.labels[row]}

    accepted = np.array(list(labels.values()))
    ruled_out = np.pad(singly.verdict.ruled_out, [(0, len(labels) - len(singly.rows)), (0, 0)])
    verdict = replace(singly.verdict, labels=accepted, ruled_out=ruled_out & (accepted == "")[:, None])
    return PseudoLabels(np.array(list(labels)), verdict, singly.probabilities)
