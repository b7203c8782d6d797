"""What the early exit costs: recall at each JNR, beside that of asking all members about every snapshot."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import cycle, islice
from typing import get_args

import numpy as np
from scipy.special import softmax

from common.builtin import builtin_run
from common.model.file import load_model
from common.parallel import in_threads
from common.seeds import generator
from common.settings.simulated import NewType, Simulated
from scenarios.benchmarks.speed.answering import wide_run
from scenarios.benchmarks.speed.clock import Cells
from scenarios.benchmarks.trial import Trial
from scenarios.simulator.catalogue import draw_jammer
from scenarios.simulator.world import JAMMERS, Moment, highway
from station.events.memory import Memory
from station.floor import NO_FLOOR, Floor, Inputs
from station.inference.decision import decide
from station.inference.ensemble import Ensemble
from station.inference.threshold import DEFAULT_THRESHOLD
from station.spectrogram import analyse

HEADINGS = ["Model", "JNR, dB", "Alarms by all members, %", "With the early exit, %", "Lost, points", "Renamed, %"]
RATES_HZ = (2.048e6, 2.048e6, 4e6, 5e6, 8e6, 10e6, 10e6, 16e6, 25e6, 62.5e6)
JNRS_DB = (None, -20, -15, -10, -5, 0, 10, 20, 30)
KINDS = (*JAMMERS, "chirp", *JAMMERS, "chirp", *get_args(NewType))
DEVICES = 100  # for each receiver, each heard at every JNR


def shortcuts(trial: Trial) -> list[Cells]:
    receivers = in_threads(lambda number: _receiver(trial.seed, number), range(len(RATES_HZ)))
    rows = []
    for name, run in {"full width": wide_run(trial), "`builtin`": builtin_run()}.items():
        ensemble = Ensemble(load_model(run.model))
        both = np.concatenate([_answers(ensemble, inputs) for inputs in receivers], axis=2)
        for jnr_db, full, early in zip(JNRS_DB, *both, strict=True):
            renamed = (full > 0) & (early > 0) & (full != early)
            shares = (f"{100 * each.mean():.1f}" for each in (full > 0, early > 0, (full > 0) & (early == 0), renamed))
            rows.append([name, "no jammer" if jnr_db is None else str(jnr_db), *shares])
    return rows


def _answers(ensemble: Ensemble, inputs: Inputs) -> np.ndarray:
    """(2, JNRs, DEVICES): the answers without and with the early exit."""
    rows = np.arange(len(inputs.receiver))
    full = softmax(ensemble.logits(ensemble.features(inputs, rows)), axis=-1).mean(axis=0)
    answers = [decide(each, DEFAULT_THRESHOLD) for each in (full, ensemble.probabilities(inputs, rows))]
    return np.reshape(answers, (2, len(JNRS_DB), DEVICES))


def _receiver(seed: int, number: int) -> Inputs:
    """Its snapshots at every JNR, against the floor that it learns from clean ones, as without `--station`."""
    clean, *heard = _records(RATES_HZ[number], generator(seed, "shortcuts", number))
    floor = Floor(Memory.begin(clean, NO_FLOOR, 0).floor.shape_db)
    return Inputs.of(np.concatenate(heard), np.zeros(len(heard) * DEVICES, int), [floor])


def _records(rate_hz: float, rng: np.random.Generator) -> Iterator[np.ndarray]:
    *_, road = highway(Simulated(test=0, unlabelled=0), rng)
    road = replace(road, receiver=replace(road.receiver, rate_hz=rate_hz, count=round(rate_hz / 1000)))
    band_hz = min(road.receiver.passband, 0.9) * rate_hz
    devices = [draw_jammer(kind, band_hz, rng) for kind in islice(cycle(KINDS), DEVICES)]
    for jnr_db in (None, *JNRS_DB):
        stored = (road.record(Moment(jammer=device, jnr_db=jnr_db), rng) for device in devices)
        yield analyse([each.astype(np.float32).view(np.complex64) for each in stored])
