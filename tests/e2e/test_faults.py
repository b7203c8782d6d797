"""Faults and the link's economy, in whole runs as a plain loop."""

import shutil
from collections import deque
from functools import partial

import numpy as np
import pytest
from rich.console import Console

from common import files
from common.errors import RunError
from common.model.file import load_model
from common.protocol.messages import Reply
from common.run_folder import RunFolder
from scenarios.benchmarks.federation.faults import scaled
from scenarios.runner.folder import run_folder
from scenarios.runner.loading import load_scenario
from scenarios.runner.run import conduct, in_process
from station.client.model_sync import Identity, serve

QUIET = Console(quiet=True)
QUICK = {"members": 1, "baselines": False, "training.steps": 1, "pretraining.steps": 2}


@pytest.fixture
def run(tiny, tiny_run, tmp_path, monkeypatch):
    monkeypatch.setattr("station.client.tasks.draw_gallery", lambda dataset, path: None)

    def start(name, exchange=in_process, names=("east", "west"), resume=False, **settings):
        stations = [
            {"name": n, "kind": "indoor" if n == "lab" else "highway", "data": tiny_run.simulated(n)} for n in names
        ]
        given = {"stations": stations, "cache": tmp_path / "cache"} | QUICK
        given |= {} if "lab" in names else {"start_from": tiny_run.path}
        with run_folder(load_scenario(tiny, given | settings), tmp_path / name, QUIET, resume) as folder:
            metrics = conduct(folder, exchange, QUIET)
        return load_model(folder.model).members, metrics.stations

    return start


def absent(victim, when):
    def exchange(outbox):
        while outbox:
            task, _ = request = outbox.popleft()
            if task.station.name == victim and when(task):
                yield task, Reply(failure="it is not connected"), []
            else:
                yield from in_process(deque([request]))

    return exchange


class Deployed:
    """Stations with folders of their own. It notes what each was sent in the rounds."""

    def __init__(self, tiny_run, folder):
        self.posts = {name: Identity(name, tiny_run.simulated(name), folder / name) for name in ("east", "west")}
        self.sent, self.before = [], lambda task: None

    def __call__(self, outbox):
        while outbox:
            task, payload = outbox.popleft()
            self.before(task)
            if task.step in ("learn", "check") and task.station.name == "west":
                self.sent.append("nothing" if not payload else "change" if task.base else "whole")
            elsewhere = self.posts["east"].state.with_name("elsewhere")
            misled = task.model_copy(
                update={"run": elsewhere, "station": task.station.model_copy(update={"data": elsewhere})}
            )
            yield task, *serve(misled, payload, self.posts[task.station.name])


def test_a_faulty_station_changes_nothing_for_the_others_and_is_named(run, tmp_path):
    clean, _ = run("clean", names=["east"])
    faults = {
        "not all finite": partial(scaled, np.nan, victim="west"),
        "its norm is": partial(scaled, 1000, victim="west"),
        "not connected": absent("west", lambda task: True),
    }
    for reason, exchange in faults.items():
        weights, logs = run(reason, exchange)
        np.testing.assert_array_equal(weights, clean)
        assert [reason in entry.refused for entry in logs["west"].rounds] == [True, True]
        assert reason in (tmp_path / reason / "report.html").read_text()


def test_a_station_can_join_late(run):
    _, logs = run("run", absent("west", lambda task: task.round < 2))
    assert [bool(entry.refused) for entry in logs["west"].rounds] == [True, False]
    assert logs["west"].final.snapshots == logs["west"].baselines["always-none"].snapshots == 40


def test_the_others_pre_train_if_the_indoor_station_fails(run):
    _, logs = run("run", absent("lab", lambda task: task.step == "pretrain"), names=["lab", "east"], rounds=0)
    assert logs["lab"].missed == {"pretrain": "it is not connected"}
    assert "first model" in logs["east"].baselines


def test_too_few_stations_stop_the_run_and_it_resumes_with_a_lower_quorum(run):
    exchange = absent("west", lambda task: task.round > 1)
    with pytest.raises(RunError, match=r"too few stations for round 2: 1 of 2.*west: it is not connected"):
        run("run", exchange, link={"quorum": 1})
    assert run("run", exchange, resume=True)[1]["east"].final


def test_only_a_station_that_lacks_the_model_is_sent_the_whole(run, tiny_run, tmp_path):
    stations = Deployed(tiny_run, tmp_path)
    state = RunFolder(stations.posts["west"].state)

    def damage_in_round_3(task):
        assert state.station("west").calibration.exists() or task.round < 2
        if (task.station.name, task.step, task.round) == ("west", "learn", 3) and task.base:
            state.model.write_bytes(b"damaged")

    stations.before = damage_in_round_3
    gated = {"gate.models": True}
    run("run", stations, rounds=3, **gated)
    weights, _ = run("run", stations, resume=True, rounds=4, **gated)
    by_round = [["whole", "change"], ["nothing", "change"], ["nothing", "whole", "change"], ["nothing", "change"]]
    assert stations.sent == [sent for round_ in by_round for sent in round_]
    np.testing.assert_array_equal(weights, run("plain", rounds=4, **gated)[0])
    np.testing.assert_array_equal(weights, load_model(state.model).members)
    assert not (tmp_path / "elsewhere").exists()


def test_a_node_does_no_other_stations_task(run, tiny_run, tmp_path):
    stations = Deployed(tiny_run, tmp_path)
    stations.posts["west"] = stations.posts["east"]
    assert run("run", stations, rounds=0)[1]["west"].missed["prepare"] == "its key is in use at station east"


def test_a_run_killed_at_any_write_resumes_to_the_same_weights(run, tmp_path, monkeypatch):
    """Files change only by being replaced, so a copy before each replacement is what a kill can leave."""
    kills, fsync = [], files.os.fsync

    def copy_the_run(file):
        if not file.name.endswith((".png", ".f16", ".html", ".toml")):
            kills.append(shutil.copytree(tmp_path / "run", tmp_path / f"killed-{len(kills)}").name)
        fsync(file)

    with monkeypatch.context() as patch:
        patch.setattr(files.os, "fsync", copy_the_run)
        weights, logs = run("run", names=["east"])
    assert len(kills) > 10
    for name in kills:
        resumed, resumed_logs = run(name, names=["east"], resume=True)
        np.testing.assert_array_equal(resumed, weights)
        assert resumed_logs == logs
        assert [file.name for file in (tmp_path / name).rglob(".*")] == [".lock"]
