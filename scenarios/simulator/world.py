"""What passes each kind of station, and which of it has a label."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import numpy as np
from scipy import fft

from common.classes import CLASSES, NONE
from common.seeds import log_uniform
from common.settings.simulated import Simulated
from common.signals import at_power, from_db, power
from scenarios.simulator.catalogue import NEAREST_CLASS, draw_jammer
from scenarios.simulator.channel import drive_by, in_band, multipath, whole_pass
from scenarios.simulator.emitters import draw_emitter
from scenarios.simulator.jammers import Jammer
from scenarios.simulator.receiver import DRIFT_STEPS, Receiver, draw_receiver, drifted
from scenarios.simulator.roadside import Roadside, draw_roadside

Split = Literal["train", "unlabelled", "test"]
JAMMERS = CLASSES[1:]
WEAKEST_JNR_DB = -10
WEAKEST_NEW_JNR_DB = -5
NEW_SHARE = 0.04  # of snapshots, where a new type is about
UNUSUAL_SHARE = 0.5  # of passes, where unusual devices are about
RENDERED_JNR_DB = -20
EPISODE_S = 100  # the mean time in which an emitter goes on and off once
FIRST_UTC_S = 1_740_830_400.0
SNAPSHOTS_PER_PASS = 2  # A station keeps a small sample of its day, so it holds little of any one pass.


@dataclass(frozen=True)
class Moment:
    label: str = NONE  # "" for a jammer so faint that no answer is wrong
    jammer: Jammer | None = None
    jnr_db: float | None = None
    emitting: bool | None = None
    drift: int = 0
    labelled: bool = False  # in a session that is otherwise unlabelled


Cars = Callable[[np.random.Generator], Moment]  # draws the next one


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
    first_utc_s: float | None = None  # Where there is a clock, the moments are a second apart.

    def record(self, moment: Moment, rng: np.random.Generator) -> np.ndarray:
        """One snapshot as the receiver writes it. The JNR is that behind the receiver's filter."""
        receiver, count = drifted(self.receiver, moment.drift), self.receiver.count
        clutter = self.roadside.clutter(count, receiver.rate_hz, rng, moment.emitting)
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

    def car(unusual: Sequence[str], rng: np.random.Generator) -> Moment:
        if unusual and rng.random() < UNUSUAL_SHARE:
            device = str(rng.choice(unusual))
            return Moment(NEAREST_CLASS[device], _heard(device, receiver, rng))
        label = "chirp" if size.chirps_only else str(rng.choice(JAMMERS, p=mix))
        return Moment(label, _heard(label, receiver, rng))

    def new_car(rng: np.random.Generator) -> Moment:
        return Moment(str(size.new_type), _heard(str(size.new_type), receiver, rng))

    def session(split: Split, total: int, known: int, new: int, rng: np.random.Generator) -> Session:
        per_pass = 1 if split == "train" else SNAPSHOTS_PER_PASS
        unusual = size.unusual_test if split == "test" and size.unusual_test is not None else size.unusual
        moments = _glimpses(known, partial(car, unusual), per_pass, receiver, rng)
        moments += _glimpses(new if size.new_type else 0, new_car, per_pass, receiver, rng)
        moments += [Moment()] * (total - len(moments))
        moments = [moments[i] for i in rng.permutation(len(moments))]
        if size.drift:
            moments = [replace(moment, drift=int(rng.integers(DRIFT_STEPS))) for moment in moments]
        return replace(site, name=split, split=split, moments=moments)

    # Each split has its own generator, so that more labels do not change the test.
    for_labels, for_pool, for_test, for_emitter = rng.spawn(4)
    if size.emitter:
        emitter = draw_emitter(min(receiver.passband, 0.9) * receiver.rate_hz, for_emitter)
        site = replace(site, roadside=replace(site.roadside, emitter=emitter))
    if size.passes:
        moments = _labelled(_unbroken(size, site, partial(car, size.unusual), for_pool), size, for_labels)
        yield replace(site, name="unlabelled", split="unlabelled", moments=moments, first_utc_s=FIRST_UTC_S)
    else:
        share = size.jammed_share if size.unlabelled_jammed_share is None else size.unlabelled_jammed_share
        labels, pool = size.clean_labels + size.jammed_labels + size.new_labels, size.unlabelled
        yield session("train", labels, size.jammed_labels, size.new_labels, for_labels)
        yield session("unlabelled", pool, round(pool * share), round(pool * NEW_SHARE), for_pool)
    yield session("test", size.test, round(size.test * size.jammed_share), round(size.test * NEW_SHARE), for_test)


def _glimpses(count: int, next_car: Cars, per_pass: int, receiver: Receiver, rng: np.random.Generator) -> list[Moment]:
    """`count` moments in which a passing car can be heard, at most `per_pass` from each car."""
    moments: list[Moment] = []
    while len(moments) < count:
        car, in_band_dbm = next_car(rng), rng.uniform(-20, 15)
        jnr_db = drive_by(in_band_dbm, rng.uniform(8, 40), rng.uniform(22, 38), receiver.rate_hz)
        audible = jnr_db[jnr_db >= (WEAKEST_JNR_DB if car.label in JAMMERS else WEAKEST_NEW_JNR_DB)]
        moments += [replace(car, jnr_db=float(level)) for level in rng.permutation(audible)[:per_pass]]
    return moments[:count]


def _unbroken(size: Simulated, site: Session, next_car: Cars, rng: np.random.Generator) -> list[Moment]:
    """A moment a second. Each car has its own stretch of the time, and the louder of two is heard where they meet."""
    count, slot = size.unlabelled, size.unlabelled / size.passes
    moments = [Moment()] * count
    for nearest in ((np.arange(size.passes) + rng.uniform(0.2, 0.8, size.passes)) * slot).astype(int):
        car, levels = next_car(rng), whole_pass(site.receiver.rate_hz, rng)
        for second, level in enumerate(levels.tolist(), nearest - len(levels) // 2):
            if 0 <= second < count and level > (moments[second].jnr_db or RENDERED_JNR_DB):
                moments[second] = replace(car, label=car.label if level >= WEAKEST_JNR_DB else "", jnr_db=level)
    share, emitting = site.roadside.emitter.share if site.roadside.emitter else 0, False
    for second, chance in enumerate(rng.random(count)):
        emitting ^= bool(chance * EPISODE_S * (share if emitting else 1 - share) < 1)
        moments[second] = replace(moments[second], emitting=emitting, drift=size.drift * second * DRIFT_STEPS // count)
    return moments


def _labelled(moments: list[Moment], size: Simulated, rng: np.random.Generator) -> list[Moment]:
    """With some clean and some jammed ones, drawn at random, marked as labelled."""
    order = rng.permutation(len(moments))
    clean = [second for second in order if moments[second].label == NONE][: size.clean_labels]
    jammed = [second for second in order if moments[second].label in JAMMERS][: size.jammed_labels]
    return [replace(moment, labelled=second in (*clean, *jammed)) for second, moment in enumerate(moments)]


def _heard(label: str, receiver: Receiver, rng: np.random.Generator) -> Jammer:
    """A device of which at least 1 % of the power gets through the receiver's filter."""
    probe = replace(receiver, count=min(receiver.count, round(receiver.rate_hz * 200e-6)))
    while True:
        jammer = draw_jammer(label, min(receiver.passband, 0.9) * receiver.rate_hz, rng)
        if label != "chirp" or power(in_band(jammer, probe.count, probe.rate_hz, rng) * probe.response) > 0.01:
            return jammer
