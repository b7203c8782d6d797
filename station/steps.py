"""What a station does when the server asks. No task depends on memory left by the one before."""

import time
from dataclasses import dataclass, field, replace
from itertools import compress

import numpy as np
from scipy.special import softmax

from common.classes import is_new
from common.errors import InputError
from common.files import write_text
from common.messages import Members, Reply, Task
from common.method import Training
from common.model_file import Model, ModelCard
from common.parallel import in_threads
from common.run_folder import RunFolder, StationHome
from common.seeds import generator
from station.calibration import Calibration
from station.gallery import draw_gallery
from station.learning.alarm import alarm_threshold, decide, interference
from station.learning.ensemble import Ensemble
from station.learning.lesson import Examples, size
from station.learning.network import from_flat, new_network, to_flat
from station.learning.vote import vote
from station.learning.widening import widened
from station.questions import Questions
from station.scoring import count_vote, score
from station.site import Site, open_site
from station.teaching import lesson_of, new_classes_in, teach

REFERENCE_SNAPSHOTS = 2000  # of each sort, for the alarm threshold
NEW_CLASS_EFFORT = 1.5  # times the steps, at a station that has examples of a new class
PLAINLY_CLEAN = 0.95  # Nobody is asked to label a snapshot with this probability of `none`.


def perform(task: Task, members: Members) -> tuple[Reply, Members]:
    """Carry out one task. A mistake of the user's comes back as a reply, so that it reaches them as one message."""
    run = RunFolder(task.run)
    try:
        site = open_site(task.station, task.scenario.seed, task.scenario.cache or run.cache)
        home = run.station(task.station.name)
        if task.card is None:
            draw_gallery(site, home.examples)
            return Reply(holdings=site.holdings()), []
        turn = Turn(task, task.card, site, home)
        steps = {"pretrain": turn.pretrain, "labels-only": turn.labels_only, "learn": turn.learn, "assess": turn.assess}
        return steps[task.step](members)
    except InputError as mistake:
        return Reply(mistake=str(mistake)), []


@dataclass
class Turn:
    task: Task
    card: ModelCard
    site: Site
    home: StationHome
    done: float = 0
    told_at: float = field(default_factory=time.monotonic)

    def pretrain(self, _: Members) -> tuple[Reply, Members]:
        """Train fresh members. Without an indoor station there are few labels, and injection must stand in."""
        scenario = self.task.scenario
        training = scenario.pretraining
        if self.task.station.kind != "indoor":
            training = training.model_copy(
                update=scenario.training.model_dump(include={"inject", "transplant", "harmless", "balanced"})
            )
        lesson = lesson_of(self.site, self.card.answers, training, self._rng("lesson"))
        narrow = replace(self, card=self.card.model_copy(update={"width": min(training.width, self.card.width)}))
        members = narrow._taught(narrow._fresh(self.task.make), lesson, training)

        def widen(place: int) -> np.ndarray:
            rng = self._rng("widen", self.task.make[place])
            return to_flat(widened(from_flat(members[place], narrow.card), self.card, rng))

        return Reply(examples=size(lesson)), in_threads(widen, range(len(members)))

    def labels_only(self, members: Members) -> tuple[Reply, Members]:
        """The baseline: the pre-trained members, or else fresh ones, taught this station's labels and nothing more."""
        scenario = self.task.scenario
        training = scenario.labels_only
        if not members:
            training = training.model_copy(
                update=scenario.pretraining.model_dump(include={"optimizer", "learning_rate", "frozen"})
            )
        members = members or self._fresh(tuple(range(scenario.members)))
        lesson = lesson_of(self.site, self.card.answers, training, self._rng("lesson"))
        return self._judge(self._ensemble(self._taught(members, lesson, training))), []

    def learn(self, members: Members) -> tuple[Reply, Members]:
        """One round: score the members as they came, let them vote, and teach them."""
        scenario, site, classes = self.task.scenario, self.site, self.card.answers
        rule, training = scenario.vote, scenario.training
        voted = verdict = count = pool = None
        ensemble = self._ensemble(members) if len(site.unlabelled) or len(site.test) else None
        if ensemble and rule.rule != "off" and self.task.round >= rule.from_round and len(site.unlabelled):
            voted = self._sample(site.unlabelled, rule.limit)
            logits = ensemble.passes(site.pictures, voted, rule.dropout_passes, training.dropout, self._rng("vote"))
            verdict = vote(logits, rule, classes, set(site.labels), self.task.round)
            count, pool = count_vote(site, voted, verdict), softmax(logits, axis=-1).mean(axis=(0, 1))
        reply = self._judge(ensemble, pool) if ensemble and len(site.test) else Reply()
        if any(map(is_new, {*site.labels, *(verdict.labels if verdict else ())}.intersection(classes))):
            training = training.model_copy(update={"steps": round(training.steps * NEW_CLASS_EFFORT)})
        lesson = lesson_of(site, classes, training, self._rng("lesson"), voted, verdict)
        reply = reply.model_copy(update={"vote": count, "holdings": site.holdings()})
        if not lesson:
            return reply, []
        members = self._taught(members, lesson, training)
        taught = tuple(compress(classes, new_classes_in(lesson, classes)))
        return reply.model_copy(update={"examples": size(lesson), "taught": taught}), members

    def assess(self, members: Members) -> tuple[Reply, Members]:
        """Score the final members, and keep what this station needs to use them."""
        ensemble, sample = self._ensemble(members), self._sample(self.site.unlabelled, REFERENCE_SNAPSHOTS)
        pool = ensemble.probabilities(self.site.pictures, sample)
        reply = self._judge(ensemble, pool)
        assert reply.threshold is not None
        write_text(self.home.calibration, Calibration.of(self.site, reply.threshold).model_dump_json())
        asked = Questions.of(self.site, ensemble, sample[pool[:, 0] < PLAINLY_CLEAN], reply.threshold)
        write_text(self.home.questions, asked.model_dump_json(indent=1))
        return reply, []

    def _judge(self, ensemble: Ensemble, pool: np.ndarray | None = None) -> Reply:
        """Set the alarm threshold from training data alone, then answer the test snapshots."""
        site, test = self.site, self.site.test
        if pool is None:
            pool = ensemble.probabilities(site.pictures, self._sample(site.unlabelled, REFERENCE_SNAPSHOTS))
        clean = ensemble.probabilities(site.pictures, self._sample(site.clean, REFERENCE_SNAPSHOTS))
        threshold = alarm_threshold(interference(clean), interference(pool), self.task.scenario.alarm.budget)
        answers = [self.card.answers[index] for index in decide(ensemble.probabilities(site.pictures, test), threshold)]
        return Reply(threshold=threshold, score=score(site, answers) if answers else None)

    def _ensemble(self, members: Members) -> Ensemble:
        return Ensemble(Model(self.card, members))

    def _fresh(self, indices: tuple[int, ...]) -> Members:
        seed = self.task.scenario.seed
        return in_threads(lambda index: to_flat(new_network(self.card, generator(seed, "member", index))), indices)

    def _taught(self, members: Members, lesson: list[Examples], training: Training) -> Members:
        rngs = [self._rng("member", index) for index in self.task.make or range(len(members))]
        model, rule = Model(self.card, members), self.task.scenario.vote
        return teach(model, rngs, lesson, self.site, training, rule, self.task.round, self._advance)

    def _advance(self, share: float) -> None:
        """Leave word of long training where a progress bar on this machine can find it."""
        self.done += share
        if time.monotonic() - self.told_at > 1:
            self.told_at = time.monotonic()
            write_text(self.home.progress, f"{self.done:.3f}")

    def _sample(self, rows: np.ndarray, limit: int) -> np.ndarray:
        return np.sort(self._rng("sample").choice(rows, limit, replace=False)) if 0 < limit < len(rows) else rows

    def _rng(self, *purpose: object) -> np.random.Generator:
        return generator(self.task.scenario.seed, self.task.station.name, self.task.step, self.task.round, *purpose)
