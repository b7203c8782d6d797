"""`jamwatch bench gate`: what one station's wrong labels cost two others, and how many sound rounds pass."""

import time
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from common.classes import NONE
from common.metrics import Metrics
from common.protocol.messages import Exchange, Request, Response
from scenarios.benchmarks.bench import Bench, Settings, check_only, slug
from scenarios.benchmarks.trial import HIGHWAYS, Rows, Trial
from scenarios.runner.run import in_process

SOURCE, ROUNDS = "north", 5
MAST = {"passes": 8, "unlabelled": 600, "test": 0}
OTHERS = {"test": 600, "jammed_share": 0.5, "unlabelled_jammed_share": 0.06}
CONFIRMED, NO_GATE = {"gate.labels": False}, {"gate.labels": False, "gate.models": False}
HEADINGS = [
    "At one station of three",
    "Most recall lost at another, points",
    "The same after any round",
    "Rounds passed",
    "Without that station",
    "Without another",
    "Held back",
    "Labels waiting",
]


def _jammed(truth: Rows) -> list[Rows]:
    """The snapshots of each pass."""
    rows = np.flatnonzero([row["label"] != NONE for row in truth])
    return [[truth[row] for row in each] for each in np.split(rows, np.flatnonzero(np.diff(rows) > 5) + 1)]


def _called_none(labels: Rows, jammed: Rows) -> Rows:
    wrong = {row["start_s"]: {key: row[key] for key in ("file", "start_s", "end_s")} for row in jammed}
    right = [row for row in labels if row["start_s"] not in wrong]
    return right + [row | {"label": NONE, "split": "train"} for row in wrong.values()]


def _one_snapshot(labels: Rows, _: Rows) -> Rows:
    return _called_none(labels, [row for row in labels if row["label"] != NONE][:1])


def _one_pass(labels: Rows, truth: Rows) -> Rows:
    return _called_none(labels, max(_jammed(truth), key=len))


def _every_jammer(labels: Rows, truth: Rows) -> Rows:
    return _called_none(labels, [row for each in _jammed(truth) for row in each])


@dataclass(frozen=True)
class Arm:
    mistake: Callable[[Rows, Rows], Rows] | None = None
    settings: Settings = field(default_factory=dict)
    world: Settings = field(default_factory=dict)


SOUND = "sound labels"
ARMS = {
    SOUND: Arm(),
    "a harmless emitter": Arm(world={"emitter": True}),
    "a new class": Arm(world={"passes": 0, "new_type": "crossed", "new_labels": 5}),
    "one jammed snapshot labelled none": Arm(_one_snapshot),
    "one whole pass labelled none": Arm(_one_pass),
    "one whole pass, no gate": Arm(_one_pass, NO_GATE),
    "every jammer labelled none": Arm(_every_jammer),
    "every jammer, all confirmed": Arm(_every_jammer, CONFIRMED),
    "every jammer, no gate": Arm(_every_jammer, NO_GATE),
}


@dataclass
class Clock:
    """An exchange that adds up the processor time of each step."""

    spent_s: dict[str, float] = field(default_factory=lambda: defaultdict(float))

    def __call__(self, outbox: deque[Request]) -> Iterator[Response]:
        while outbox:
            began = time.process_time()
            [response] = in_process(deque([outbox.popleft()]))
            self.spent_s[response[0].step] += time.process_time() - began
            yield response


def gate(bench: Bench, seeds: Sequence[int], only: Sequence[str] = ()) -> str:
    """Recall is lost beside the run with sound labels, on the same test snapshots after the same round."""
    check_only(only, ARMS, "row")
    trials, clock = [Trial(bench, seed) for seed in seeds], Clock()
    sound = [_run(trial, SOUND, clock) for trial in trials]
    rows = [
        [name, *_cells(sound, sound if name == SOUND else [_run(trial, name, in_process) for trial in trials])]
        for name in dict.fromkeys([SOUND, *(only or ARMS)])
    ]
    table = bench.publish("gate", HEADINGS, rows)
    if not (checking_s := clock.spent_s["check"]):  # The runs were there already.
        return table
    return f"{table}\nChecks took {checking_s / (checking_s + clock.spent_s['learn']):.1%} of the sound rounds' time."


def _run(trial: Trial, name: str, exchange: Exchange) -> Metrics:
    arm = ARMS[name]
    world: dict[str, Any] = MAST | dict(arm.world)
    source = trial.station(f"gate/{slug(name) if arm.world else 'stations'}/{SOURCE}", **world)
    if arm.mistake:
        [source] = trial.relabelled(f"gate/{slug(arm.mistake.__name__)}", arm.mistake, [source])
    scenario = trial.scenario([source, *trial.highways("gate/stations", **OTHERS)], {"rounds": ROUNDS, **arm.settings})
    return trial.bench.finish(f"{trial.path.name}/gate-{slug(name)}", scenario, exchange)


def _cells(sound: Sequence[Metrics], runs: Sequence[Metrics]) -> list[str]:
    lost = 100 * (_recalls(sound) - _recalls(runs))
    fates = Counter(_fate(run, entry.round) for run in runs for entry in run.stations[SOURCE].rounds)
    waiting = ", ".join(str(run.stations[SOURCE].rounds[-1].contradicted) for run in runs)
    counts = (str(fates[fate]) for fate in ("source", "another", "held back"))
    return [f"{lost[:, -1].max():.1f}", f"{lost.max():.1f}", f"{fates['passed']} of {fates.total()}", *counts, waiting]


def _recalls(runs: Sequence[Metrics]) -> np.ndarray:
    """(the other stations of every seed, rounds)."""
    logs = (run.stations[name] for run in runs for name in HIGHWAYS)
    return np.array([[entry.score and entry.score.recall for entry in log.rounds] for log in logs], float)


def _fate(run: Metrics, round_: int) -> str:
    if run.stations[SOURCE].at(round_).held_back:
        return "held back"
    left_out = {name for name in (SOURCE, *HIGHWAYS) if run.stations[name].at(round_).refused}
    return "passed" if not left_out else "source" if left_out == {SOURCE} else "another"
