"""`jamwatch bench strategies`: Flower's strategies beside ours, with a poisoning station, and what noise costs."""

import math
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import product
from typing import Any, get_args

from scipy.optimize import brentq
from scipy.stats import norm

from common.metrics import Score
from common.protocol.compression import decode, encode
from common.protocol.messages import Request, Response
from common.seeds import generator
from common.settings.simulated import NewType
from scenarios.benchmarks.bench import Bench, Settings, check_only, slug, spread
from scenarios.benchmarks.learning.worlds import SITES, errors_in_1000
from scenarios.benchmarks.trial import Trial
from scenarios.runner.run import in_process

HONEST, POISONER = ("east", "north", "south", "west"), "rogue"
POISON = -4  # times its honest change to the kernels, which cancels those of the other four
SIZE = {"unlabelled": 150, "test": 300}
BRIEF = {"members": 1, "rounds": 4, "gate.models": False}
CLIPPING_NORM, DELTA = 2.0, 1e-5
START = "before the first round"
Scores = dict[tuple[str, bool], Score]  # by row, and whether it was poisoned


def _private(noise_multiplier: float, stations: int = len(HONEST)) -> Settings:
    """The four stations' mean gets the noise that the mean of `stations` would get."""
    noise = {"noise_multiplier": noise_multiplier * len(HONEST) / stations, "seeded_noise": True}
    return {"strategy": {"name": "DifferentialPrivacyServerSideFixedClipping", "clipping_norm": CLIPPING_NORM} | noise}


STRATEGIES: dict[str, Settings] = {
    "InformedFedAvg": {},
    "InformedFedAvg with the gate": {"gate.models": True},
    **{name: {"strategy": name} for name in ("FedProx", "FedAvgM", "FedAdam", "FedMedian", "FedTrimmedAvg")},
    "Krum": {"strategy": {"name": "Krum", "num_malicious_nodes": 1}},
}
NOISE_MULTIPLIER = 1
PRIVACY: dict[str, Settings] = {
    "clipping alone": _private(0),
    "noise for 4 stations": _private(NOISE_MULTIPLIER),
    "noise for 100 stations": _private(NOISE_MULTIPLIER, 100),
}


def epsilon(noise_multiplier: float, rounds: int, delta: float = DELTA) -> float:
    """Of so many Gaussian mechanisms, which together are exactly one with mu = sqrt(rounds) / noise_multiplier.

    delta = Phi(mu / 2 - epsilon / mu) - exp(epsilon) Phi(-mu / 2 - epsilon / mu)
    """
    mu = math.sqrt(rounds) / noise_multiplier
    top = mu * (mu / 2 + norm.isf(delta))
    return brentq(lambda e: norm.cdf(mu / 2 - e / mu) - math.exp(e + norm.logcdf(-mu / 2 - e / mu)) - delta, 0, top)


def side_by_side(bench: Bench, seeds: Sequence[int], only: Sequence[str] = ()) -> str:
    check_only(only, STRATEGIES | PRIVACY, "row")
    arms = {START: {"rounds": 0}} | {
        name: own for name, own in (STRATEGIES | PRIVACY).items() if name in only or not only
    }
    by_seed = bench.each(partial(_scores, bench, arms), seeds)
    rows = [[name, *_cells(by_seed, name, False), *_cells(by_seed, name, True)] for name in arms]
    headings = ["", "Errors in 1,000", "Recall, %", "Poisoned: errors in 1,000", "Poisoned: recall, %"]
    rounds = (BRIEF | dict(bench.overrides))["rounds"]
    spent = f"The noise alone accounts for epsilon = {epsilon(NOISE_MULTIPLIER, rounds):.1f} at delta = {DELTA:g}."
    return f"{bench.publish('strategies', headings, rows)}\n{spent}"


def _stations(trial: Trial, names: Sequence[str]) -> list[dict[str, Any]]:
    """Each site has a harmless emitter, a drifting receiver and an unusual device, and is tested on all four."""
    devices = generator(trial.seed, "unusual").permutation(get_args(NewType))[: len(HONEST)].tolist()
    return [
        trial.station(f"strategies/{name}", **SITES | SIZE, unusual=[devices[n % len(devices)]], unusual_test=devices)
        for n, name in enumerate(names)
    ]


def _cells(by_seed: Sequence[Scores], name: str, poisoned: bool) -> list[str]:
    scores = [each[name, poisoned] for each in by_seed if (name, poisoned) in each]
    return [spread(list(map(errors_in_1000, scores))), spread([score.recall for score in scores], scale=100)]


def _scores(bench: Bench, arms: Mapping[str, Settings], seed: int) -> Scores:
    cases = [(name, poisoned) for name in arms for poisoned in (False, True) if name in STRATEGIES or not poisoned]
    return {(name, poisoned): _score(Trial(bench, seed), name, arms[name], poisoned) for name, poisoned in cases}


def _score(trial: Trial, name: str, settings: Settings, poisoned: bool) -> Score:
    """At the honest stations."""
    brief = {key: value for key, value in BRIEF.items() if key not in trial.bench.overrides}
    scenario = trial.scenario(_stations(trial, (*HONEST, POISONER) if poisoned else HONEST), {**brief, **settings})
    exchange = _poisoned if poisoned else in_process
    place = f"{trial.path.name}/{slug(f'strategies {name}')}{'-poisoned' * poisoned}"
    logs = trial.bench.finish(place, scenario, exchange).stations
    return Score.total(logs[station].final or logs[station].baselines["earlier run"] for station in HONEST)


def _poisoned(outbox: deque[Request]) -> Iterator[Response]:
    """The plain loop, with one station that turns its update round. BatchNorm's part stays true, to pass screening."""
    for task, reply, payload in in_process(outbox):
        if (card := task.card) and task.step == "learn" and task.station.name == POISONER:
            changes = [decode(data, card.architecture, card.size) for data in payload]
            for change, slot in product(changes, card.slots.values()):
                change[slot.place] *= POISON if slot.is_kernel else 1
            payload = [encode(change, card.architecture, task.scenario.link.bits) for change in changes]
        yield task, reply, payload
