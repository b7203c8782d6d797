"""`jamwatch bench spread`: one station brings five labels of a new type of jammer to a network that is running."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, get_args

from common.classes import CLASSES
from common.metrics import Score
from common.run_folder import RunFolder
from common.settings.simulated import NewType
from scenarios.benchmarks.bench import Bench, Settings, check_only, slug, spread
from scenarios.benchmarks.trial import HIGHWAYS, Trial
from scenarios.runner.run import COMPARISONS, in_process
from scenarios.sweep.sharing import finish

TYPES: tuple[str, ...] = get_args(NewType)
WORLD = {"unlabelled": 600, "test": 1200, "jammed_share": 0.5, "unlabelled_jammed_share": 0.06}
JOINS_IN, ROUNDS, LABELS = 4, 9, 5
HEADINGS = [
    "New type",
    "Named, %",
    "On the worst seed, %",
    "By a late station, %",
    "False alarms, %",
    "Most recall lost, points",
    "Most taken by the new class on any seed, %",
]


@dataclass(frozen=True)
class Outcome:
    before: Score  # at the stations that never label it
    after: Score
    late: Score  # at a station that has no label, and took no part
    compared: dict[str, Score]


def spreading(bench: Bench, seeds: Sequence[int], types: Sequence[str] = (), compare: bool = False) -> str:
    check_only(types, TYPES, "type")
    rows = [_row(new, bench.each(partial(_outcome, bench, new, compare), seeds)) for new in types or TYPES]
    return bench.publish("spread", HEADINGS + [f"Named: {name}, %" for name in COMPARISONS if compare], rows)


def _outcome(bench: Bench, new: str, compare: bool, seed: int) -> Outcome:
    trial = Trial(bench, seed)

    def station(name: str, **changes: Any) -> dict[str, Any]:
        return trial.station(f"{new}/{name}", **WORLD | {"new_type": new} | changes)

    def run(name: str, settings: Settings) -> list[Score]:
        """Until it joins, the same stations neither hear the type nor know its name."""
        place = trial.path / slug(name := f"{new} {name}")
        others = [{"name": other, "data": place.with_name(f"{place.name}-stations") / other} for other in HIGHWAYS]
        stations, whole = [station("informed", new_labels=LABELS, test=0), *others], {"rounds": ROUNDS, **settings}
        if not place.exists():
            _fill(others, trial.highways("before", **WORLD))
            trial.run(name, {"rounds": JOINS_IN - 1, **settings}, others)
            _fill(others, [station(other) for other in HIGHWAYS])
            finish(trial.scenario(stations, whole), RunFolder(place), in_process)
        logs = trial.run(name, whole, stations).stations
        return [
            Score.total(score for other in HIGHWAYS if (score := logs[other].at(at).score))
            for at in (JOINS_IN - 1, ROUNDS)
        ]

    before, after = run("joins", {})
    newcomer = station("late", clean_labels=0, jammed_labels=0, unlabelled=200, jammed_share=0)
    joining = {"rounds": 0, "start_from": trial.path / slug(f"{new} joins")}
    late = trial.run(f"{new} late", joining, [newcomer]).stations["late"].baselines["earlier run"]
    compared = {name: run(name, settings)[1] for name, settings in COMPARISONS.items() if compare}
    return Outcome(before, after, late, compared)


def _fill(stations: Sequence[Settings], sources: Sequence[Settings]) -> None:
    for station, source in zip(stations, sources, strict=True):
        station["data"].mkdir(parents=True, exist_ok=True)
        for file in source["data"].iterdir():
            (link := station["data"] / file.name).unlink(missing_ok=True)
            link.symlink_to(file)


def _share(score: Score, truth: str, answer: str) -> float:
    row = score.confusion.get(truth, {})
    return row.get(answer, 0) / max(sum(row.values()), 1)


def _row(new: str, found: list[Outcome]) -> list[str]:
    before, after = Score.total(each.before for each in found), Score.total(each.after for each in found)
    named = [_share(each.after, new, new) for each in found]
    lost = max((_share(before, name, name) - _share(after, name, name), name) for name in CLASSES)
    taken = max((_share(each.after, name, new), name) for each in found for name in CLASSES)
    return [
        new,
        spread(named, 1, 100),
        f"{100 * min(named):.1f}",
        spread([_share(each.late, new, new) for each in found], 1, 100),
        spread([each.after.false_alarm_rate for each in found], 2, 100),
        *(f"{100 * share:.1f} ({name})" for share, name in (lost, taken)),
        *(spread([_share(each.compared[name], new, new) for each in found], 1, 100) for name in found[0].compared),
    ]
