"""`jamwatch bench spread`: a new type of jammer, before anyone labels it and after one station has, five times."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args

import numpy as np

from common.classes import CLASSES, UNKNOWN
from common.metrics import Score
from common.model.file import load_model
from common.run_folder import RunFolder
from common.settings.simulated import NewType
from scenarios.benchmarks.bench import Bench, Settings, check_only, slug, spread
from scenarios.benchmarks.trial import Rows, Trial
from scenarios.runner.run import COMPARISONS
from station.data.dataset import Dataset
from station.data.folder import read_truth
from station.inference.decision import decide
from station.inference.ensemble import Ensemble
from station.inference.threshold import DEFAULT_THRESHOLD

TYPES: tuple[str, ...] = get_args(NewType)
WORLD = {"unlabelled": 600, "test": 1200, "jammed_share": 0.5, "unlabelled_jammed_share": 0.06}
ROUNDS, LABELS = 8, 5
LAST_ROUNDS = 4  # Faint jammers swing between two classes from round to round, which a mean evens out.
CLEAR_JNR_DB = 5
HEADINGS = [
    "New type",
    "`unknown` before, %",
    "Known jammers `unknown`, %",
    "Named after, %",
    "By a late station, %",
    "False alarms, %",
    "Most recall lost, points",
    f"The same over the last {LAST_ROUNDS} rounds",
    "Most taken by the new class, %",
]


@dataclass(frozen=True)
class Outcome:
    noticed: float  # the share of the new type, at a clear JNR, that is `unknown` before anyone labels it
    before: list[Score]  # like `after`, by round, at the stations that never label it
    after: list[Score]
    late: Score  # at a station that has no label, and took no part
    compared: dict[str, Score]


def spreading(bench: Bench, seeds: Sequence[int], types: Sequence[str] = (), compare: bool = False) -> str:
    check_only(types, TYPES, "type")
    outcomes = {name: [outcome(Trial(bench, seed), name, compare) for seed in seeds] for name in types or TYPES}
    extra = [f"Named: {name}, %" for name in COMPARISONS if compare]
    return bench.publish("spread", HEADINGS + extra, [_row(name, found) for name, found in outcomes.items()])


def outcome(trial: Trial, new: str, compare: bool) -> Outcome:
    def station(name: str, **changes: Any) -> dict[str, Any]:
        return trial.station(f"{new}/{name}", **WORLD | {"new_type": new} | changes)

    def unlabelled(labels: Rows, _: Rows) -> Rows:
        return [row for row in labels if row["label"] != new]

    def run(name: str, settings: Settings, first: Settings) -> list[Score]:
        metrics = trial.run(f"{new} {name}", {"rounds": ROUNDS, **settings}, [first, *others])
        rounds = zip(*(metrics.stations[other["name"]].rounds for other in others), strict=True)
        return [Score.total(entry.score for entry in entries if entry.score) for entries in rounds]

    informed, others = station("informed", new_labels=LABELS, test=0), [station("east"), station("west")]
    [uninformed] = trial.relabelled(f"{new}/before", unlabelled, [informed])
    before, after = run("before", {}, uninformed), run("after", {}, informed)
    newcomer = station("late", clean_labels=0, jammed_labels=0, unlabelled=200, jammed_share=0)
    joining = {"rounds": 0, "start_from": trial.path / slug(f"{new} after")}
    late = trial.run(f"{new} late", joining, [newcomer]).stations["late"].baselines["earlier run"]
    answered = (answered_unknown(trial.path / slug(f"{new} before"), trial.dataset(other)) for other in others)
    noticed = np.concatenate([unknown[labels == new] for labels, unknown in answered]).mean()
    compared = {name: run(name, settings, informed)[-1] for name, settings in COMPARISONS.items() if compare}
    return Outcome(float(noticed), before, after, late, compared)


def answered_unknown(run: Path, dataset: Dataset) -> tuple[np.ndarray, np.ndarray]:
    """The true labels of a station's test jammers at a clear JNR, and whether the run's model answers `unknown`."""
    truths, model = read_truth(dataset.folder), load_model(RunFolder(run).model)
    clear = {row: truth.label for row in dataset.test if (truth := truths[row]) and (truth.jnr_db or 0) >= CLEAR_JNR_DB}
    answers = decide(Ensemble(model).probabilities(dataset.inputs, np.array(list(clear), int)), DEFAULT_THRESHOLD)
    return np.array(list(clear.values())), np.array(model.card.answers)[answers] == UNKNOWN


def _share(score: Score, truths: Sequence[str], answer: str) -> float:
    total = score.count(lambda truth, _: truth in truths)
    return score.count(lambda truth, given: truth in truths and given == answer) / max(total, 1)


def _row(new: str, found: list[Outcome]) -> list[str]:
    def cell(figure: Callable[[Outcome], float | None], digits: int = 1) -> str:
        return spread([figure(each) for each in found], digits, 100)

    def worst(share: Callable[[str], float]) -> str:
        name = max(CLASSES, key=share)
        return f"{100 * share(name):.1f} ({name})"

    def lost(rounds: int) -> str:
        before = Score.total(score for each in found for score in each.before[-rounds:])
        after = Score.total(score for each in found for score in each.after[-rounds:])
        return worst(lambda name: _share(before, [name], name) - _share(after, [name], name))

    return [
        new,
        cell(lambda each: each.noticed),
        cell(lambda each: _share(each.before[-1], CLASSES[1:], UNKNOWN)),
        cell(lambda each: _share(each.after[-1], [new], new)),
        cell(lambda each: _share(each.late, [new], new)),
        cell(lambda each: each.after[-1].false_alarm_rate, 2),
        lost(1),
        lost(LAST_ROUNDS),
        worst(lambda name: _share(Score.total(each.after[-1] for each in found), [name], new)),
        *(spread([_share(each.compared[name], [new], new) for each in found], 1, 100) for name in found[0].compared),
    ]
