"""One small seeded federation that must really learn, and the operator's day around it.

A new jammer drives past station A and shows as unknown. Five snapshots are labelled in the page, the federation runs,
and the monitor of station B, which has been running all along, names the jammer.
"""

import json
import os
import subprocess
import sys
from collections import Counter
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import pytest
from selenium.webdriver import Keys

import jamwatch
from scenarios.benchmarks.coverage import outcomes_of
from scenarios.benchmarks.day import drive_past
from scenarios.benchmarks.real import IQ_FILES
from scenarios.benchmarks.waveforms import KINDS, FrontEnd
from station.inference.classifier import Classifier
from station.monitor.loop import monitor
from station.recordings import Facts
from station.review.session import ReviewSession
from tests.browser import INSTALLED, Page, chromium, needs_chromium
from tests.waiting import wait_until

NEW = "twin-band"
SIZE = {"indoor": 1500, "receivers": 30, "unlabelled": 250, "test": 500, "new_type": NEW}
A, B, SITE = "informed", "other", "airport"  # The name seeds the site. This one has a loud telemetry link.
EMITTER = {"unlabelled": 150, "test": 300, "emitter": True}
MARKUP = "<img src=x onerror=alert(1)>"
needs_recordings = pytest.mark.skipif(
    not os.environ.get("JAMWATCH_RECORDINGS"), reason="JAMWATCH_RECORDINGS is not set"
)


@contextmanager
def command(*words):
    executable = Path(sys.executable).with_name("jamwatch")
    with subprocess.Popen([executable, *map(str, words)], stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


def label_in_the_page(run):
    """What the page showed."""
    with command("review", run.path, run.simulated(A), "--station", A, "--port", 0) as review, chromium() as driver:
        page = Page(driver).open(review.stdout.readline())
        page.click("#timeline g")
        assert page.text("#topic") == "Evidence of event 1 0 of 5 labelled"
        shown = {id: page.text(f"#{id}") for id in ("events", "origin", "answer")}
        page.press("h", "u")
        page.name(NEW)
        page.press(*[Keys.ENTER] * 4)
        assert page.text("#topic") == "Evidence of event 1 5 of 5 labelled"
        return shown | {"errors": driver.get_log("browser")}


def label_without_a_browser(run):
    session = ReviewSession(run.path, run.simulated(A), A, Facts())
    for card in session.evidence(event=1):
        session.label(card["id"], None, NEW)


def wait_for_events(cli, folder, count):
    def events():
        return [json.loads(line) for line in cli("events", folder, "--json").stdout.splitlines()]

    wait_until(lambda: len(events()) >= count, 60)
    return events()


@pytest.fixture(scope="module")
def story(tmp_path_factory, cli):
    out = tmp_path_factory.mktemp("learning")
    stations = [{"name": "lab", "kind": "indoor"}, {"name": A}, {"name": B}, {"name": SITE, "simulated": EMITTER}]
    settings = {"width": 0.25, "members": 2, "baselines": False, "compare": False}
    settings |= {"pretraining": {"steps": 400, "odd_share": 0.2}}  # As many outliers as the default's 1,000 steps.
    settings |= {"stations": stations, "simulated": SIZE, "flower": False, "quiet": True}
    run = jamwatch.run("new-jammer", out / "run", rounds=0, **settings)

    (inbox_a := run.simulated(A) / MARKUP).mkdir()
    drive_past(run.path, A, NEW, into=inbox_a)
    at_a = list(monitor(run.path, inbox_a, run.simulated(A), A, once=True))
    shown = (label_in_the_page if INSTALLED else label_without_a_browser)(run)

    (inbox_b := out / "inbox").mkdir()
    with command("monitor", run.path, inbox_b, "--station", B):
        drive_past(run.path, B, NEW, into=inbox_b, hour=13)
        wait_for_events(cli, inbox_b, 1)
        run = jamwatch.run("new-jammer", run.path, rounds=5, resume=True, **settings)
        version = Classifier(run.path, B).version
        calibration = inbox_b / ".jamwatch" / "models" / version / "stations" / B / "calibration.json"
        wait_until(calibration.exists, 60)
        drive_past(run.path, B, NEW, into=inbox_b, hour=14)
        at_b = wait_for_events(cli, inbox_b, 2)
    after_kill = cli("monitor", run.path, inbox_b, "--station", B, "--once")
    return SimpleNamespace(
        run=run,
        version=version,
        at_a=at_a,
        shown=shown,
        at_b=at_b,
        after_kill=after_kill,
        kept=wait_for_events(cli, inbox_b, 2),
    )


@pytest.fixture(scope="module")
def run(story):
    return story.run


def test_a_new_jammer_shows_as_unknown(story):
    assert [event.label for event in story.at_a] == ["unknown"]


@needs_chromium
def test_five_are_labelled_in_a_page_that_keeps_names_as_text(story):
    assert story.shown["answer"].startswith("unknown")
    assert MARKUP in story.shown["events"]
    assert MARKUP in story.shown["origin"]
    assert story.shown["errors"] == []
    assert story.run.results.stations[A].holdings.labels[NEW] == 5


def test_the_other_stations_monitor_names_it_without_a_restart(story):
    before, after = story.at_b
    assert before["label"] != NEW
    assert (after["label"], after["model"]) == (NEW, story.version)


def test_a_killed_monitor_neither_loses_nor_repeats_events(story):
    assert story.after_kill.returncode == 0
    assert story.kept == story.at_b


def test_a_station_learns_from_its_labels_that_its_emitter_is_harmless(run):
    log = run.results.stations[SITE]
    assert log.baselines["indoor-only"].false_alarm_rate > 0.2
    assert log.final.false_alarm_rate < log.baselines["indoor-only"].false_alarm_rate / 4
    assert log.final.errors < log.baselines["indoor-only"].errors / 4


def test_adapting_halves_the_indoor_models_errors(run):
    for name in (A, B):
        log = run.results.stations[name]
        assert log.final.errors < log.baselines["indoor-only"].errors / 2


@pytest.mark.parametrize(
    ("kind", "value", "receiver"),
    [
        ("noise at the centre", 0.25, FrontEnd(4e6, 8, True)),
        ("tone at the centre", 100, FrontEnd(4e6, 12, False)),
        ("BPSK", 1.023, FrontEnd(2.048e6, 8, True)),
        ("sawtooth", 10, FrontEnd(4e6, 12, False)),
        ("slow sweep", 2000, FrontEnd(4e6, 12, False)),
        ("two tones", 60, FrontEnd(4e6, 12, False)),
        ("narrow noise", 0.02, FrontEnd(4e6, 12, False)),
        ("hopper", 6, FrontEnd(60e6, 8, True, 0.85, 2048)),
    ],
)
def test_plain_jammers_are_found_and_named_on_other_receivers(run, kind, value, receiver, monkeypatch):
    monkeypatch.setitem(KINDS, kind, KINDS[kind]._replace(values=(value,)))
    outcomes = outcomes_of(run.path, receiver, [kind], seed=0)
    assert all(each.found for each in outcomes if each.jnr_db >= (0 if kind == "hopper" else 10))
    assert all(each.named for each in outcomes if each.jnr_db in (10, 20))


def test_a_class_labelled_five_times_at_one_station_is_named_at_another(run):
    log = run.results.stations[B]
    assert NEW not in log.holdings.labels
    assert log.final.confusion[NEW][NEW] >= 0.75 * log.holdings.test[NEW]
    assert log.final.false_alarm_rate < 0.02


@needs_recordings
@pytest.mark.parametrize("name", IQ_FILES)
def test_the_simulated_model_is_right_about_real_recordings(run, name):
    path, facts = Path(os.environ["JAMWATCH_RECORDINGS"]) / name, IQ_FILES[name].model_dump()
    labels = Counter(answer.label for answer in jamwatch.classify(run.path, path, **facts))
    assert labels["chirp" if name.startswith("jammer") else "none"] >= 0.9 * labels.total()
    events = [(event.label, event.sweep_period_s) for event in jamwatch.find_events(run.path, path, **facts)]
    assert events == ([("chirp", pytest.approx(9e-6, rel=0.05))] if name.startswith("jammer") else [])
