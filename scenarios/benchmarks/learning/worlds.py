"""`jamwatch bench worlds`: what injection, the vote and federation are worth, on the same data and start."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Any, get_args

from common.classes import NONE
from common.metrics import Metrics, Score
from common.run_folder import RunFolder
from common.seeds import generator
from common.settings.simulated import NewType
from scenarios.benchmarks.bench import Bench, Settings, check_only, slug, spread
from scenarios.benchmarks.trial import HIGHWAYS, LONG, PAPER, Rows, Trial, all_labelled
from station.learning.active import Questions

JAMMED_SHARE = 0.06  # Errors are given for this share, whatever the test holds.
MANY_JAMMERS = {"jammed_share": 0.3, "unlabelled_jammed_share": JAMMED_SHARE}  # for a finer count of misses
SITES = MANY_JAMMERS | {"emitter": True, "drift": True}
ANSWERS, ROUNDS_BEFORE_ASKING = 5, 2
Stations = list[dict[str, Any]]


def _unusual(trial: Trial) -> list[str]:
    """Three devices that the injector does not have."""
    return generator(trial.seed, "unusual").permutation(get_args(NewType))[:3].tolist()


def _passes(trial: Trial) -> Stations:
    return trial.highways("passes", **SITES, passes=24, unlabelled=1200, unusual=_unusual(trial))


def _devices(trial: Trial) -> Stations:
    """Each station meets one unusual device, and is tested on all three."""
    devices = _unusual(trial)
    return [
        trial.station(f"devices/{name}", **MANY_JAMMERS, unusual=[own], unusual_test=devices, unlabelled=300, test=700)
        for name, own in zip((*HIGHWAYS, "north"), devices, strict=True)
    ]


def _two_classes(trial: Trial) -> Stations:
    """The paper's own task, at its size."""
    return [trial.station("two-classes/east", **MANY_JAMMERS, chirps_only=True, unlabelled=12_800, test=2000)]


WORLDS: dict[str, Callable[[Trial], Stations]] = {
    "loose": Trial.highways,
    "emitters": lambda trial: trial.highways("sites", **SITES),
    "passes": _passes,
    "devices": _devices,
    "two-classes": _two_classes,
}


@dataclass(frozen=True)
class Case:
    """One world of one seed. Its arms give each station's score."""

    trial: Trial
    world: str

    @property
    def stations(self) -> Stations:
        return WORLDS[self.world](self.trial)

    def run(self, name: str, settings: Settings, stations: Stations | None = None) -> Metrics:
        return self.trial.run(f"{self.world} {name}", settings, stations or self.stations)

    def learned(self, name: str, settings: Settings, stations: Stations | None = None) -> list[Score]:
        return [log.final for log in self.run(name, settings, stations).stations.values() if log.final]

    def baseline(self, name: str) -> list[Score]:
        logs = self.run("baselines", {"rounds": 0, "baselines": True}).stations.values()
        return [log.baselines[name] for log in logs if name in log.baselines]

    def ceiling(self) -> list[Score]:
        return self.learned("ceiling", LONG, self.trial.relabelled(f"{self.world}-all", all_labelled, self.stations))

    def asked(self) -> list[Score]:
        """No jammer is labelled until each station has asked. The simulator's truth answers."""
        trial, stations = self.trial, self.stations
        clean = trial.relabelled(f"{self.world}-clean", _without_jammers, stations)
        self.run("asking", {"rounds": ROUNDS_BEFORE_ASKING}, clean)
        asking, answered = RunFolder(trial.path / slug(f"{self.world} asking")), []
        for station in clean:
            questions = Questions.load(asking.station(station["name"]).questions)
            answered += trial.relabelled(f"{self.world}-answered", partial(_answered, questions), [station])
        return self.learned("asked", {"start_from": asking.path}, answered)


def _without_jammers(labels: Rows, _: Rows) -> Rows:
    return [row for row in labels if row["label"] == NONE or row["split"] == "test"]


def _answered(questions: Questions, labels: Rows, truth: Rows) -> Rows:
    asked = {(each.file, round(each.start_s, 6)) for each in questions.snapshots[:ANSWERS]}
    return labels + [row for row in truth if (row["file"], round(float(row["start_s"]), 6)) in asked]


def _arm(name: str, settings: Settings) -> dict[str, Callable[[Case], list[Score]]]:
    return {name: lambda case: case.learned(name, settings)}


ARMS: dict[str, Callable[[Case], list[Score]]] = {
    "indoor-only": lambda case: case.baseline("earlier run"),
    "labels-only": lambda case: case.baseline("labels-only"),
    **_arm("paper", PAPER),
    **_arm("paper with injection", PAPER | {"training.inject": True}),
    **_arm("no injection", {"training.inject": False}),
    **_arm("no vote", {"vote.rule": "off"}),
    **_arm("alone", {"federate": False}),
    **_arm("default", {}),
    "five asked": Case.asked,
    "everything labelled": Case.ceiling,
}


def errors_in_1000(score: Score) -> float:
    wrong = (score.errors - score.false_alarms) / max(score.jammed, 1)
    return 1000 * (JAMMED_SHARE * wrong + (1 - JAMMED_SHARE) * (score.false_alarm_rate or 0))


def _figures(by_seed: Sequence[list[Score]]) -> list[str]:
    totals = [Score.total(scores) for scores in by_seed]
    worst = max(score.false_alarm_rate or 0 for scores in by_seed for score in scores)
    errors, recall = [errors_in_1000(each) for each in totals], [each.recall for each in totals]
    return [spread(errors), spread(recall, scale=100), f"{100 * worst:.1f}"]


def side_by_side(bench: Bench, seeds: Sequence[int], worlds: Sequence[str] = (), only: Sequence[str] = ()) -> str:
    check_only(worlds, WORLDS, "world")
    check_only(only, ARMS, "row")
    cases = list(product(worlds or WORLDS, only or ARMS))
    by_seed = bench.each(lambda seed: [ARMS[arm](Case(Trial(bench, seed), world)) for world, arm in cases], seeds)
    rows = [[*case, *_figures(scores)] for case, *scores in zip(cases, *by_seed, strict=True)]
    return bench.publish("worlds", ["World", "", "Errors in 1,000", "Recall, %", "Most false alarms, %"], rows)
