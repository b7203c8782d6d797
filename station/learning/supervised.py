"""Training without a vote: pre-training, and the labels-only baseline."""

from collections.abc import Iterable

from common.model.file import Model, ModelCard
from common.protocol.messages import Members, Reply
from common.seeds import generator
from station.data.examples import size
from station.inference.ensemble import Ensemble
from station.learning.job import Job, evaluate
from station.learning.training_set import training_set_of
from station.training.members import fresh, widen


def pretrain(card: ModelCard, job: Job) -> tuple[Reply, Members]:
    """Train fresh members. Without an indoor station there are few labels, and injection must stand in."""
    training, indices = job.scenario.pretraining, job.task.make
    if job.task.station.kind != "indoor":
        made_examples = job.scenario.training.model_dump(include={"inject", "transplant", "harmless", "balanced"})
        training = training.model_copy(update=made_examples)
    examples = training_set_of(job.dataset, card, training, job.rng("lesson"))
    narrow = card.model_copy(update={"width": min(training.width, card.width)})
    trained = Model(narrow, job.train(_fresh(narrow, job, indices), examples, training))
    return Reply(examples=size(examples)), widen(trained, card, [job.rng("widen", index) for index in indices])


def labels_only(model: Model, job: Job) -> Reply:
    """The pre-trained members, or else fresh ones, trained on this station's labels and nothing more."""
    scenario, training = job.scenario, job.scenario.labels_only
    if not model.members:  # They get the budget of pre-training and of all rounds.
        narrow = model.card.model_copy(update={"width": min(scenario.pretraining.width, model.card.width)})
        model = _fresh(narrow, job, range(scenario.members))
        from_scratch = scenario.pretraining.model_dump(include={"optimizer", "learning_rate", "batch", "frozen"})
        steps = scenario.pretraining.steps + scenario.rounds * scenario.training.steps
        training = training.model_copy(update=from_scratch | {"steps": steps})
    examples = training_set_of(job.dataset, model.card, training, job.rng("lesson"))
    return evaluate(Ensemble(Model(model.card, job.train(model, examples, training))), job)


def _fresh(card: ModelCard, job: Job, indices: Iterable[int]) -> Model:
    return fresh(card, [generator(job.scenario.seed, "member", index) for index in indices], job.scenario.network)
