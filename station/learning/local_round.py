"""A station's part of one round."""

from itertools import compress

from common.protocol.messages import Members, Reply
from station.data.examples import new_classes_in, size
from station.data.passes import Timeline, find_passes
from station.inference.ensemble import Ensemble
from station.learning.disputes import Disputes, find_disputes
from station.learning.job import Job, evaluate
from station.learning.pseudo_labels import pseudo_label
from station.learning.scoring import count_vote
from station.learning.training_set import reweighed, training_set_of

# Times the steps. A station whose labels the members already know has little to teach them.
NEW_CLASS_EFFORT, DISPUTED_EFFORT = 1.5, 3


def local_round(ensemble: Ensemble, job: Job) -> tuple[Reply, Members]:
    """Let the members vote on unlabelled snapshots, score them as they came, and train them."""
    dataset, card, rule, training = job.dataset, ensemble.model.card, job.scenario.vote, job.scenario.training
    voting = rule.rule != "off" and job.task.round >= rule.from_round and len(dataset.unlabelled) > 0
    timeline = find_passes(dataset) if voting and rule.passes and not rule.own else Timeline()
    disputes = find_disputes(ensemble, job, timeline) if rule.guarded else Disputes()
    pseudo = pseudo_label(ensemble, job, timeline, disputes.mistaken) if voting else None
    reply = evaluate(ensemble, job, pseudo.probabilities if pseudo else None) if len(dataset.test) else Reply()

    examples = training_set_of(dataset, card, training, job.rng("lesson"), pseudo, disputes)
    examples = reweighed(examples, ensemble)
    new_classes = tuple(compress(card.answers, new_classes_in(examples, card.answers))) if examples else ()
    effort = DISPUTED_EFFORT if disputes.firm else NEW_CLASS_EFFORT if new_classes else 1
    training = training.model_copy(update={"steps": round(training.steps * effort)})
    members = job.train(ensemble.model, examples, training) if examples else []

    tally = count_vote(dataset, pseudo.rows, pseudo.verdict, len(timeline.passes)) if pseudo else None
    counts = {"holdings": dataset.holdings(), "vote": tally, "examples": size(examples), "new_classes": new_classes}
    return reply.model_copy(update=counts), members
