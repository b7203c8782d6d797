"""Reports of runs that went wrong, and the page in a browser. Compared runs are in tests/e2e/test_comparing.py."""

import csv
import html
import json
import re
import shutil
from collections import deque
from importlib.metadata import version

import numpy as np
import pytest
from rich.console import Console

import jamwatch
from common.errors import RunError
from common.gallery import Gallery
from common.metrics import Metrics, RoundLog, Score
from common.protocol.messages import Reply
from common.run_folder import RunFolder
from scenarios.benchmarks.federation.faults import scaled
from scenarios.runner.folder import run_folder
from scenarios.runner.loading import load_scenario
from scenarios.runner.run import conduct, in_process
from server.report.charts import ticks
from server.report.findings import findings, incidents
from server.report.page import write_report
from server.report.scores import Scores
from server.report.summary import print_summary
from tests.browser import chromium, needs_chromium

QUIET = Console(quiet=True)
A4_PX = 688  # 210 mm, less the page's margins


def text(run):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", run.report.read_text())).split())


@pytest.fixture(scope="module")
def stopped(tiny, tiny_run, tmp_path_factory):
    """West sends nonsense in round 1 and is gone from round 3. East is gone from round 4, which stops the run."""

    def exchange(outbox):
        while outbox:
            task, _ = request = outbox.popleft()
            if task.round >= {"west": 3, "east": 4}[task.station.name]:
                yield task, Reply(failure="it is not connected"), []
            else:
                yield from scaled(np.nan, deque([request]), "west") if task.round == 1 else in_process(deque([request]))

    stations = [{"name": name, "data": tiny_run.simulated(name)} for name in ("east", "west")]
    settings = {"stations": stations, "start_from": tiny_run.path, "members": 1, "rounds": 5, "baselines": False}
    scenario = load_scenario(tiny, settings | {"training.steps": 1, "gate.models": False})
    out = tmp_path_factory.mktemp("stopped") / "run"
    with pytest.raises(RunError), run_folder(scenario, out, QUIET, command="jamwatch run <mine>") as folder:
        conduct(folder, exchange, QUIET)
    return jamwatch.open_run(out)


def test_a_report_begins_with_the_total_and_says_what_it_did_not_measure(tiny_run):
    east, west = (tiny_run.results.stations[name] for name in ("east", "west"))
    ours, alone = east.final.errors + west.final.errors, sum(s.baselines["labels-only"].errors for s in (east, west))
    page = text(tiny_run)
    assert f"After round 2, jamwatch makes {ours} errors in 80 test snapshots (2 stations, simulated)." in page
    assert f"(labels-only), a model makes {alone} errors, against {ours}." in page
    assert "did not measure what the vote is worth" in page
    assert "did not measure what federation is worth" in page
    edge, (found, jammed) = next(iter(Score.total([east.final, west.final]).found_by_jnr.items()))
    assert re.search(rf"{edge} to {edge + 5}( \d+ of \d+){{2}} {found} of {jammed} ", page)


def test_an_unfinished_run_keeps_each_stations_latest_score_and_curves(stopped, capsys):
    east, west = stopped.results.stations["east"].rounds[1].score, stopped.results.stations["west"].rounds[0].score
    page = text(stopped)
    assert "This run has not finished" in page
    assert f"After round 2, jamwatch makes {east.errors + west.errors} errors in 80 test" in page
    assert "For 1 station, an earlier round's score counts." in page
    assert stopped.report.read_text().count('aria-label="Errors in 1,000 by round"') == 3
    print_summary(stopped.results, stopped, width=200)
    assert re.search(rf"jamwatch, round 1 +{west.errors} ", capsys.readouterr().out)
    finals = [(row["station"], row["round"]) for row in stopped.rows() if row["final"] and row["model"] == "jamwatch"]
    assert finals == [("east", 2), ("west", 1)]


def test_a_refused_update_stands_above_the_tables(stopped):
    page = text(stopped)
    refusal = re.search(r"Round 1: the update from west was left out, since [^.]*not all finite", page)
    assert refusal.start() < page.index("All stations together")


def test_a_run_records_its_version_command_data_and_settings(stopped, tiny_run):
    record = json.loads(stopped.provenance.read_text())
    [start] = record["starts"]
    assert (record["format_version"], start["versions"]["jamwatch"]) == (1, version("jamwatch"))
    assert start["settings"]["rounds"] == 5
    assert "seed" not in start["settings"]
    for shown in ("by jamwatch run <mine>", str(tiny_run.simulated("east")), "training.steps=1"):
        assert shown in text(stopped)
    assert start["data"]["east"]["labels_sha256"] != start["data"]["west"]["labels_sha256"]


def test_the_gate_and_the_jammer_pseudo_labels_are_told_of(tiny_run):
    metrics = tiny_run.results.model_copy(deep=True)
    del metrics.stations["lab"]
    for log in (metrics.stations["east"], metrics.stations["west"]):
        counts = {"voted": 40, "accepted": {"none": 20, "chirp": 5}, "jammers_checked": 4, "jammers_right": 3}
        log.rounds = [RoundLog(round=2, vote=log.rounds[1].vote.model_copy(update=counts))]
        log.rounds += [RoundLog(round=number, held_back=True) for number in (3, 4, 6)]
    log.rounds[-1].objection, log.rounds[-1].contradicted = "it alarms", 2
    assert set(incidents(metrics)) == {
        "west did not train on 2 labels, which its review page asks about",
        "Rounds 3 to 4, 6: the new model was held back, and the one before stays",
        "Round 6: west objected, since it alarms",
    }
    *_, last = findings(Scores(metrics, {}), tiny_run.settings)
    assert last.endswith("50 of 80 snapshots, 10 of them as jammed. Of the 8 whose truth is known, 6 were right.")


@pytest.mark.parametrize(
    ("misses", "verdict"), [(30, "saved 20."), (12, "saved 2, which may be chance."), (0, "cost 10.")]
)
def test_the_worth_of_the_vote_is_taken_at_the_same_stations_and_round(tiny_run, misses, verdict):
    ours, other = (tiny_run.results.model_copy(deep=True) for _ in range(2))
    ours.stations["east"].rounds[1].score = Score(confusion={"chirp": {"none": 10}})
    other.stations["east"].rounds[1].score = Score(confusion={"chirp": {"none": misses}})
    other.stations["east"].at(3).score = Score(confusion={"chirp": {"none": 999}})
    del other.stations["west"]
    told = f"{misses} errors, against 10, at the 1 station that scored both: the vote {verdict}"
    assert any(line.endswith(told) for line in findings(Scores(ours, {"no vote": other}), tiny_run.settings))


def test_the_gallery_shows_every_class(tiny, tiny_run, tmp_path):
    folder = shutil.copytree(tiny_run.simulated("west"), tmp_path / "west")
    own = [f"class-{number}" for number in range(9)]
    (folder / "station.toml").write_text(f"new_classes = {json.dumps(own)}")
    names = iter([*own, *["none"] * 100])
    labels = re.sub(
        r"(?m)^(train[^,]*),\w+", lambda row: f"{row[1]},{next(names)}", (folder / "labels.csv").read_text()
    )
    (folder / "labels.csv").write_text(labels)
    settings = {"start_from": tiny_run.path, "members": 1, "rounds": 0, "baselines": False, "flower": False}
    run = jamwatch.run(tiny, tmp_path / "run", stations=[{"name": "west", "data": folder}], quiet=True, **settings)
    specimens = Gallery.model_validate_json(run.station("west").gallery.read_text()).specimens
    assert [each.label for each in specimens] == ["none", *own]
    assert f"class-8 offset, MHz {specimens[0].band_hz / 2e6:.3g} 0" in text(run)
    assert "18 dB over the noise floor" in text(run)


def test_the_report_stands_alone_and_keeps_names_as_text(tiny_run, tmp_path):
    run, metrics = RunFolder(tmp_path / "<script>"), tiny_run.results.model_copy(deep=True)
    shutil.copytree(tiny_run.path / "stations", run.path / "stations")
    metrics.stations["west"].rounds[0].refused = "=1+1 <script>"
    write_report(run, tiny_run.settings, metrics)
    page = run.report.read_text()
    assert "<script>" not in page
    assert "jamwatch: &lt;script&gt;" in page
    assert set(re.findall(r'(?:src|href)="(.{9})', page)) == {"data:imag", "#station-"}
    with run.tidy_rows.open() as file:
        assert {row["refused"] for row in csv.DictReader(file)} == {"", "'=1+1 <script>"}


def test_ticks_are_round_and_cover_the_values():
    assert ticks(0, 6, 1) == [0, 2, 4, 6]
    assert ticks(-7.5, 32.5, 1) == [-10, 0, 10, 20, 30, 40]
    assert ticks(2.5, 2.5, 1) == [2, 3]
    assert ticks(0, 0.3, 0.01) == pytest.approx([0, 0.1, 0.2, 0.3])


@needs_chromium
def test_a_printed_page_keeps_every_column_and_a_phone_can_read_every_picture(tiny_run, tmp_path):
    classes = ("none", *(f"a-rather-long-class-{number}" for number in range(20)))
    west = tiny_run.results.stations["west"].model_copy(deep=True)
    west.holdings.test = dict.fromkeys(classes[:2], 1)
    west.rounds[1].score.confusion = {name: {name: 12_345, "none": 6789} for name in classes}
    west.rounds[1].vote = west.rounds[1].vote.model_copy(
        update=dict.fromkeys(["right", "checked", "jammers_right", "jammers_checked"], 2000)
    )
    west.rounds[1].refused = "it is not connected"
    metrics = Metrics(
        classes=classes, stations={"west": west} | {f"{'w' * (5 if n else 60)}-{n}": west for n in range(30)}
    )
    shutil.copytree(tiny_run.path / "stations", (run := RunFolder(tmp_path)).path / "stations")
    for name in ("no vote", "no federation", "plain FedAvg"):
        metrics.save(run.comparisons / name / "metrics.json")
    write_report(run, tiny_run.settings, metrics)

    def measure(width, expression, media=""):
        size = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False}
        driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
        driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"media": media})
        return driver.execute_script(f"const all = (name) => [...document.querySelectorAll(name)]; return {expression}")

    with chromium() as driver:
        driver.get(run.report.as_uri())
        assert measure(1280, "document.documentElement.scrollHeight") < 10_000
        measure(1280, "all('.station').slice(0, 2).forEach((each) => { each.open = true })")
        rightmost = "Math.max(...all('table, svg').map((each) => each.getBoundingClientRect().right))"
        assert measure(A4_PX, rightmost, "print") <= A4_PX
        assert measure(390, "document.documentElement.scrollWidth") <= 390
        shown_px = "parseFloat(getComputedStyle(e).fontSize) * e.ownerSVGElement.getScreenCTM().a"
        heights = f"all('[open] svg text').map((e) => {shown_px})"
        assert min(measure(390, heights)) >= 11
