"""What a station does when the server asks. No task depends on memory left by the one before."""

import time
from dataclasses import dataclass, field
from itertools import compress

import numpy as np
from scipy.special import softmax

from common.errors import InputError
from common.files import write_text
from common.messages import Members, Reply, Task
from common.method import Training
from common.model_file import ModelCard
from common.parallel import in_threads
from common.run_folder import RunFolder, StationHome
from common.seeds import generator
from station.calibration import Calibration
from station.gallery import draw_gallery
from station.learning.alarm import alarm_threshold, decide, interference
from station.learning.ensemble import member_logits, probabilities
from station.learning.lesson import Examples, size
from station.learning.network import Network, from_flat, new_network, to_flat
from station.learning.vote import vote
from station.scoring import count_vote, score
from station.site import Site, open_site
from station.teaching import lesson_of, new_classes_in, teach

REFERENCE_SNAPSHOTS = 2000  # of each sort, for the alarm threshold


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
        reply, trained = steps[task.step](in_threads(turn.load, members))
        return reply, in_threads(to_flat, trained)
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

    def load(self, flat: np.ndarray) -> Network:
        return from_flat(flat, len(self.card.classes), self.card.width)

    def pretrain(self, _: list[Network]) -> tuple[Reply, list[Network]]:
        """Train fresh members. Without an indoor station there are few labels, and injection must stand in."""
        scenario, members = self.task.scenario, self._fresh(self.task.make)
        training = scenario.pretraining
        if self.task.station.kind != "indoor":
            training = training.model_copy(
                update=scenario.training.model_dump(include={"inject", "transplant", "harmless", "balanced"})
            )
        lesson = lesson_of(self.site, self.card.classes, training, self._rng("lesson"))
        self._teach(members, lesson, training)
        return Reply(examples=size(lesson)), members

    def labels_only(self, members: list[Network]) -> tuple[Reply, list[Network]]:
        """The baseline: the pre-trained members, or else fresh ones, taught this station's labels and nothing more."""
        scenario = self.task.scenario
        training = scenario.labels_only
        if not members:
            training = training.model_copy(update=scenario.pretraining.model_dump(include={"learning_rate", "frozen"}))
        members = members or self._fresh(tuple(range(scenario.members)))
        self._teach(members, lesson_of(self.site, self.card.classes, training, self._rng("lesson")), training)
        return self._judge(members), []

    def learn(self, members: list[Network]) -> tuple[Reply, list[Network]]:
        """One round: score the members as they came, let them vote, and teach them."""
        scenario, site, classes = self.task.scenario, self.site, self.card.classes
        rule, training = scenario.vote, scenario.training
        voted = verdict = count = pool = None
        if rule.rule != "off" and self.task.round >= rule.from_round and len(site.unlabelled):
            voted = self._sample(site.unlabelled, rule.limit)
            logits = member_logits(
                members, site.pictures, voted, rule.dropout_passes, training.dropout, self._rng("vote")
            )
            verdict = vote(logits, rule, classes, set(site.labels), self.task.round)
            count, pool = count_vote(site, voted, verdict), softmax(logits, axis=-1).mean(axis=(0, 1))
        reply = self._judge(members, pool) if len(site.test) else Reply()
        lesson = lesson_of(site, classes, training, self._rng("lesson"), voted, verdict)
        reply = reply.model_copy(update={"vote": count, "holdings": site.holdings()})
        if not lesson:
            return reply, []
        self._teach(members, lesson, training)
        taught = tuple(compress(classes, new_classes_in(lesson)))
        return reply.model_copy(update={"examples": size(lesson), "taught": taught}), members

    def assess(self, members: list[Network]) -> tuple[Reply, list[Network]]:
        """Score the final members, and keep what this station needs to use them."""
        reply = self._judge(members)
        assert reply.threshold is not None
        write_text(self.home.calibration, Calibration.of(self.site, reply.threshold).model_dump_json())
        return reply, []

    def _judge(self, members: list[Network], pool: np.ndarray | None = None) -> Reply:
        """Set the alarm threshold from training data alone, then answer the test snapshots."""
        site, test = self.site, self.site.test
        if pool is None:
            pool = probabilities(members, site.pictures, self._sample(site.unlabelled, REFERENCE_SNAPSHOTS))
        clean = probabilities(members, site.pictures, self._sample(site.clean, REFERENCE_SNAPSHOTS))
        threshold = alarm_threshold(interference(clean), interference(pool), self.task.scenario.alarm.budget)
        answers = [self.card.classes[index] for index in decide(probabilities(members, site.pictures, test), threshold)]
        return Reply(threshold=threshold, score=score(site, answers) if answers else None)

    def _fresh(self, indices: tuple[int, ...]) -> list[Network]:
        seed, card = self.task.scenario.seed, self.card
        return in_threads(lambda i: new_network(len(card.classes), card.width, generator(seed, "member", i)), indices)

    def _teach(self, members: list[Network], lesson: list[Examples], training: Training) -> None:
        rngs = [self._rng("member", index) for index in self.task.make or range(len(members))]
        teach(members, rngs, lesson, self.site, training, self.task.scenario.vote, self.task.round, self._advance)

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
