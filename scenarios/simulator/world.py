"""What passes each kind of station, and which of it has a label."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy import fft

from common.classes import CLASSES, NONE
from common.seeds import log_uniform
from common.settings.scenario import Simulated
from common.signals import at_power, from_db, power
from scenarios.simulator.catalogue import draw_jammer
from scenarios.simulator.channel import drive_by, in_band, multipath
from scenarios.simulator.emitters import draw_emitter
from scenarios.simulator.jammers import Jammer
from scenarios.simulator.receiver import Receiver, draw_receiver
from scenarios.simulator.roadside import Roadside, draw_roadside

Split = Literal["train", "unlabelled", "test"]
JAMMERS = CLASSES[1:]
WEAKEST_JNR_DB = -10
WEAKEST_NEW_JNR_DB = -5
NEW_SHARE = 0.04  # of snapshots, where a new type is about
SNAPSHOTS_PER_PASS = 2  # A station keeps a small sample of its day, so it holds little of any one pass.


@dataclass(frozen=True)
class Moment:
    label: str = NONE
    jammer: Jammer | None = None
    jnr_db: float | None = None


@dataclass(frozen=True)
class Session:
    """The snapshots of one recording. No pass of a jammer is in two sessions, so none is in two splits."""

    name: str
    split: Split
    receiver: Receiver
    moments: list[Moment]
    roadside: Roadside
    rice_k: float
    spread_s: float

    def record(self, moment: Moment, rng: np.random.Generator) -> np.ndarray:
        """One snapshot as the receiver writes it. The JNR is that behind the receiver's filter."""
        receiver, count = self.receiver, self.receiver.count
        clutter = self.roadside.clutter(count, receiver.rate_hz, rng)
        spectrum = fft.fft(clutter, norm="ortho") * receiver.response if clutter.any() else clutter
        if moment.jammer and moment.jnr_db is not None:
            path = multipath(receiver.frequency_hz, self.rice_k, self.spread_s, rng) * receiver.response
            spectrum += at_power(in_band(moment.jammer, count, receiver.rate_hz, rng) * path, from_db(moment.jnr_db))
        return receiver.digitise(receiver.analogue(spectrum, rng) * self.roadside.gain(count, rng))


def indoor(size: Simulated, rng: np.random.Generator) -> Iterator[Session]:
    """A quiet hall with strong echoes, where every jammer is tried on many receivers and all is labelled."""
    for index in range(size.receivers):
        receiver = draw_receiver(f"receiver-{index:02}", rng, roadside=size.receivers == 1)
        labels = rng.permutation(np.resize([NONE, NONE, NONE, "chirp", *JAMMERS], size.indoor // size.receivers))
        moments = [
            Moment() if label == NONE else Moment(label, _heard(label, receiver, rng), rng.triangular(-9, -3, 40))
            for label in map(str, labels)
        ]
        yield Session(receiver.name, "train", receiver, moments, Roadside(), log_uniform(rng, 2, 30), 40e-9)


def highway(size: Simulated, rng: np.random.Generator) -> Iterator[Session]:
    """One receiver beside a road, with its own clutter and its own mix of jammers, most of them sweepers."""
    receiver = draw_receiver("roadside", rng, roadside=True)
    site = Session("", "train", receiver, [], draw_roadside(rng), log_uniform(rng, 4, 20), 150e-9)
    mix = 0.4 * rng.dirichlet(np.ones(len(JAMMERS))) + 0.6 * (np.array(JAMMERS) == "chirp")

    def session(split: Split, total: int, known: int, new: int, rng: np.random.Generator) -> Session:
        per_pass = 1 if split == "train" else SNAPSHOTS_PER_PASS
        moments = _passes(known, lambda: str(rng.choice(JAMMERS, p=mix)), per_pass, receiver, rng)
        moments += _passes(new if size.new_type else 0, lambda: str(size.new_type), per_pass, receiver, rng)
        moments += [Moment()] * (total - len(moments))
        return replace(site, name=split, split=split, moments=[moments[i] for i in rng.permutation(len(moments))])

    # Each split has its own generator, so that more labels do not change the test.
    for_labels, for_pool, for_test, for_emitter = rng.spawn(4)
    if size.emitter:
        emitter = draw_emitter(min(receiver.passband, 0.9) * receiver.rate_hz, for_emitter)
        site = replace(site, roadside=replace(site.roadside, emitter=emitter))
    pool_share = size.jammed_share if size.unlabelled_jammed_share is None else size.unlabelled_jammed_share
    labels = size.clean_labels + size.jammed_labels + size.new_labels
    yield session("train", labels, size.jammed_labels, size.new_labels, for_labels)
    yield session(
        "unlabelled", size.unlabelled, round(size.unlabelled * pool_share), round(size.unlabelled * NEW_SHARE), for_pool
    )
    yield session("test", size.test, round(size.test * size.jammed_share), round(size.test * NEW_SHARE), for_test)


def _passes(
    count: int, next_label: Callable[[], str], per_pass: int, receiver: Receiver, rng: np.random.Generator
) -> list[Moment]:
    """`count` moments in which a passing car can be heard, at most `per_pass` from each car."""
    moments: list[Moment] = []
    while len(moments) < count:
        label = next_label()
        jammer, in_band_dbm = _heard(label, receiver, rng), rng.uniform(-20, 15)
        jnr_db = drive_by(in_band_dbm, rng.uniform(8, 40), rng.uniform(22, 38), receiver.rate_hz)
        audible = jnr_db[jnr_db >= (WEAKEST_JNR_DB if label in JAMMERS else WEAKEST_NEW_JNR_DB)]
        moments += [Moment(label, jammer, float(level)) for level in rng.permutation(audible)[:per_pass]]
    return moments[:count]


def _heard(label: str, receiver: Receiver, rng: np.random.Generator) -> Jammer:
    """A device of which at least 1 % of the power gets through the receiver's filter."""
    probe = replace(receiver, count=min(receiver.count, round(receiver.rate_hz * 200e-6)))
    while True:
        jammer = draw_jammer(label, min(receiver.passband, 0.9) * receiver.rate_hz, rng)
        if label != "chirp" or power(in_band(jammer, probe.count, probe.rate_hz, rng) * probe.response) > 0.01:
            return jammer
