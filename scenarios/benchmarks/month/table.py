"""The month's events beside the cars that passed."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime

from common.classes import CHANGE
from scenarios.benchmarks.day import COUNTED_JNR_DB, MIDNIGHT_S, Pass
from scenarios.benchmarks.month.road import DAY_S, NEW_TYPE
from scenarios.simulator.world import WEAKEST_JNR_DB
from station.events.event import Event

ERRORS = ("missed", "split", "misnamed", "new misnamed", "false")


def tally(passes: Sequence[Pass], events: Sequence[Event], days: range) -> Counter[str]:
    """Of one mast. A car is one error at most, and so is an event without a car."""
    counts: Counter[str] = Counter()
    events = [event for event in events if _day(event) in days]
    counts["changes"], events = sum(e.label == CHANGE for e in events), [e for e in events if e.label != CHANGE]
    counts["false"] = sum(not any(car.meets(event) for car in passes) for event in events)
    for car in (each for each in passes if each.first_s // DAY_S in days):
        label, its = car.moments[0].label, [event for event in events if car.meets(event)]
        audible = sum((moment.jnr_db or 0) >= WEAKEST_JNR_DB for moment in car.moments)
        counts.update(seconds=audible, detected=min(sum(event.detections for event in its), audible))
        if car.peak_jnr_db >= COUNTED_JNR_DB:
            counts.update({"cars": 1, "new": int(label == NEW_TYPE)})
            if len(its) != 1:
                counts["split" if its else "missed"] += 1
            elif its[0].label != label:
                counts["new misnamed" if label == NEW_TYPE else "misnamed"] += 1
    return counts


def _day(event: Event) -> int:
    return int(datetime.fromisoformat(str(event.start_utc)).timestamp() - MIDNIGHT_S) // DAY_S


def column(counts: Counter[str]) -> dict[str, str]:
    errors, detected = sum(counts[kind] for kind in ERRORS), counts["detected"] / max(counts["seconds"], 1)
    return {
        f"Passes that reach JNR {COUNTED_JNR_DB} dB, and those of the new type": f"{counts['cars']}, {counts['new']}",
        "**Errors in 100 passes**": f"**{100 * errors / max(counts['cars'], 1):.1f}**",
        "Missed, split": f"{counts['missed']}, {counts['split']}",
        "Misnamed: known types, the new one": f"{counts['misnamed']}, {counts['new misnamed']}",
        "False events": f"{counts['false']}",
        f"Seconds above JNR {WEAKEST_JNR_DB} dB that are detected": f"{detected:.1%}",
        "Changes of a receiver reported": f"{counts['changes']}",
    }
