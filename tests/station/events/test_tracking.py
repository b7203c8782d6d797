import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import TypeAdapter

from station.events.tracking import Rule, Sighting, Tracker

LABELS = {".": "none", "c": "chirp", "h": "hopper"}


def sighting(n, letter, step_s=1.0, **changes):
    place = {"serial": n, "file": "f", "index": n, "capture": 0, "start_s": n * 1e-3, "duration_s": 1e-3}
    rest = {"utc_s": 1e9 + n * step_s, "clock": "recording", "receiver": "r", "model": "m"}
    return Sighting(**place | rest | {"label": LABELS[letter], "confidence": 1.0, "strength": 1.0} | changes)


def tracked(sightings, **rule):
    tracker = Tracker()
    for each in sightings:
        tracker.see(each, Rule(**rule))
    tracker.finish(Rule(**rule))
    return tracker.take()


def spans(runs):
    return [(run.first.serial, run.last.serial) for run in runs]


@pytest.mark.parametrize(
    ("pattern", "step_s", "expected"),
    [
        ("..c...c...cc...", 1, []),
        ("..c..c..c...", 1, [(2, 8)]),
        (".ccc" + "." * 9 + "ccc.", 1, [(1, 15)]),
        (".ccc" + "." * 10 + "ccc.", 1, [(1, 3), (14, 16)]),
        (".ccc....c....c....c....", 1, [(1, 3)]),
        (".cccc...", 1e-3, []),
        (".ccccc..c...", 1e-3, [(1, 8)]),
        (("cc" + "." * 98) * 3, 1e-3, [(0, 201)]),
        (("c" + "." * 19) * 7, 1e-3, [(0, 120)]),
        (("c" + "." * 19) * 4, 1e-3, []),
        ("cc" + "." * 98 + "cc" + "." * 60 + "cc" + "." * 80 + "cc...", 1e-3, []),
        ("cc", 1e-3, [(0, 1)]),
        (".c.", 60, [(1, 1)]),
    ],
)
def test_worked_examples(pattern, step_s, expected):
    assert spans(tracked(sighting(n, letter, step_s) for n, letter in enumerate(pattern))) == expected


def test_the_rule_can_be_changed():
    sightings = [sighting(n, letter) for n, letter in enumerate(".c....c.")]
    assert spans(tracked(sightings, least=1)) == [(1, 6)]
    assert spans(tracked(sightings, least=1, gap_s=2)) == [(1, 1), (6, 6)]


def test_strong_snapshots_decide_the_class():
    (run,) = tracked(sighting(n, letter, strength=6.0 if letter == "c" else 1.0) for n, letter in enumerate("hhchh"))
    assert (run.label, run.votes["chirp"] / run.weight, run.strongest[0].serial) == ("chirp", 0.6, 2)


def test_receivers_and_captures_without_a_clock_are_kept_apart():
    assert spans(tracked(sighting(n, "c", receiver="ab"[n % 2]) for n in range(8))) == [(0, 6), (1, 7)]
    assert spans(tracked(sighting(n, "c", utc_s=None, capture=n // 2) for n in range(4))) == [(0, 1), (2, 3)]


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from(["c", "ccc", ".", "...", "." * 7])), st.integers(0, 60))
def test_events_match_their_definition_even_across_a_restart(parts, cut):
    pattern, expected = "." + "".join(parts), []
    for run in re.finditer(r"c(\.{0,2}c){2,}", pattern):
        joined = expected and run.start() - expected[-1][1] <= 10
        expected.append((expected.pop()[0] if joined else run.start(), run.end() - 1))

    tracker, saved = Tracker(), TypeAdapter(Tracker)
    runs = {}
    for n, letter in enumerate(pattern):
        tracker.see(sighting(n, letter), Rule())
        if n == cut:
            runs |= {run.number: run for run in tracker.take()}
            tracker = saved.validate_json(saved.dump_json(tracker))
    tracker.finish(Rule())
    runs |= {run.number: run for run in tracker.take()}
    assert spans(runs.values()) == expected
    assert not any(run.ongoing for run in runs.values())
