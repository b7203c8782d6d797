"""The gate in whole runs. A station here objects to any model whose bias for `none` has jumped."""

import json

import numpy as np
import pytest
from rich.console import Console
from typer.testing import CliRunner

from common.errors import InputError
from common.model.file import Model, load_model, save_model
from common.protocol.compression import decode, encode
from common.protocol.messages import Reply
from common.run_folder import RunFolder
from jamwatch.cli import app
from scenarios.runner.folder import run_folder
from scenarios.runner.loading import load_scenario
from scenarios.runner.run import conduct, in_process
from server.gate import LIKELY_SOURCE, SUSPENDED
from station.client.model_sync import Identity, serve
from station.inference.classifier import Classifier
from station.learning.checks import Comparison

QUIET = Console(quiet=True)
QUICK = {"members": 1, "baselines": False, "training.steps": 1, "vote.rule": "off", "gate.models": True}


def none_bias(model):
    return model.card.head(model.members[0])[1][0]


@pytest.fixture
def judges():
    return {"a", "b", "c", "d"}


@pytest.fixture
def run(tiny, tiny_run, tmp_path, monkeypatch, judges):
    def judge(task, old, _, new):
        jumped = task.station.name in judges and none_bias(new) > none_bias(old) + 1
        return Comparison("it is deaf" if jumped else None, 0)

    monkeypatch.setattr("station.client.model_sync.judge", judge)
    monkeypatch.setattr("station.client.tasks.draw_gallery", lambda dataset, path: None)

    def start(name, exchange=in_process, names="abc", resume=False, **settings):
        stations = [{"name": name, "data": tiny_run.simulated("east")} for name in names]
        given = {"stations": stations, "cache": tiny_run.path.parent / "cache", "start_from": tiny_run.path} | QUICK
        with run_folder(load_scenario(tiny, given | settings), tmp_path / name, QUIET, resume) as folder:
            metrics = conduct(folder, exchange, QUIET)
        return load_model(folder.model), metrics.stations

    return start


def meddling(change, inner=in_process):
    def exchange(outbox):
        for task, reply, payload in inner(outbox):
            yield task, *(change(task, reply, payload) if task.step == "learn" else (reply, payload))

    return exchange


def deafening(names, rounds, bias=8, disputed=0, inner=in_process):
    def change(task, reply, payload):
        if task.station.name not in names or task.round not in rounds:
            return reply.model_copy(update={"disputed": 0}), payload
        update = decode(payload[0], task.card.width, task.card.size)
        update[task.card.output("none")[-1]] += bias
        return reply.model_copy(update={"disputed": disputed}), [encode(update, task.card.width, 32)]

    return meddling(change, inner)


def test_a_rejected_round_counts_without_its_source_which_stays_out_until_its_labels_change(run):
    def silent(task, reply, payload):
        return (reply.model_copy(update={"examples": 0}), []) if task.station.name == "c" else (reply, payload)

    def disputing(count, **holdings):
        def change(task, reply, payload):
            stated = {"disputed": count, "holdings": reply.holdings.model_copy(update=holdings)}
            return reply.model_copy(update=stated if task.station.name == "c" else {}), payload

        return change

    model, logs = run("run", meddling(disputing(5), deafening("c", [1])))
    np.testing.assert_array_equal(model.members, run("without", meddling(silent))[0].members)
    assert [entry.refused for entry in logs["c"].rounds] == [LIKELY_SOURCE, SUSPENDED.format(1)]
    assert [(entry.objection, entry.is_used) for entry in logs["a"].rounds] == [("it is deaf", True), (None, True)]
    assert run("run", meddling(disputing(5, labels={"none": 1})), resume=True, rounds=3)[1]["c"].at(3).is_used


def test_a_source_comes_back_once_the_model_agrees_with_its_labels(run):
    def agreeing(task, reply, payload):
        return reply.model_copy(update={"disputed": 0} if task.round > 1 else {}), payload

    _, logs = run("run", meddling(agreeing, deafening("c", [1], disputed=5)))
    assert [entry.refused for entry in logs["c"].rounds] == [LIKELY_SOURCE, None]


def test_a_source_without_disputed_labels_is_found_by_trying_and_misses_one_round(run):
    _, logs = run("run", deafening("a", [1]))
    assert {name: [e.is_used for e in log.rounds] for name, log in logs.items() if log.at(1).refused} == {
        "a": [False, True]
    }


def test_a_round_that_no_one_station_has_spoilt_is_held_back_and_the_run_resumes_exactly(run, tiny_run, tmp_path):
    exchange = deafening("ab", [1])
    model, logs = run("run", exchange, "ab", rounds=1)
    np.testing.assert_array_equal(model.members[0], load_model(tiny_run.model).members[0])
    assert (model.card.round, [(log.at(1).held_back, log.at(1).refused) for log in logs.values()]) == (
        1,
        [(True, None)] * 2,
    )
    assert not list(tmp_path.glob("run/stations/*/model.safetensors"))
    resumed, unbroken = run("run", exchange, "ab", resume=True), run("unbroken", exchange, "ab")
    np.testing.assert_array_equal(resumed[0].members, unbroken[0].members)
    assert resumed[1] == unbroken[1]


def test_a_station_that_is_outvoted_keeps_its_model_until_a_better_one_comes(run, judges, tmp_path):
    judges -= {"a", "b", "c"}
    _, logs = run("run", deafening("a", [1]), "abcd", rounds=1)
    assert [(log.at(1).is_used, log.at(1).keeps) for log in logs.values()] == [(True, None)] * 3 + [(True, 0)]
    assert [Classifier(tmp_path / "run", name).card.round for name in "ad"] == [1, 0]
    run("run", deafening("a", [2], bias=-8), "abcd", resume=True)
    assert Classifier(tmp_path / "run", "d").card.round == 2


def test_a_deployed_station_that_missed_the_check_makes_up_for_it(run, judges, tiny_run, tmp_path):
    def deployed(outbox):
        while outbox:
            task, payload = outbox.popleft()
            identity = Identity(name := task.station.name, tiny_run.simulated("east"), tmp_path / name / "state")
            away = (name, task.step) == ("b", "check")
            yield task, *((Reply(failure="it is not connected"), []) if away else serve(task, payload, identity))

    judges.remove("a")
    run("run", deafening("a", [1], inner=deployed), "ab", rounds=1)
    assert [Classifier(tmp_path / name / "state", name).card.round for name in "ab"] == [1, 0]


def test_the_papers_method_has_no_gate(run):
    def no_checks(outbox):
        assert all(task.step != "check" for task, _ in outbox)
        return in_process(outbox)

    gate = load_scenario("indoor-to-highway", {"method": "paper"}).gate
    settings = {"training.first_epochs": 1, "gate.models": gate.models}
    _, logs = run("run", no_checks, "a", rounds=1, method="paper", **settings)
    assert logs["a"].at(1).is_used


def test_stations_join_and_leave_a_running_network(run):
    run("run", names="ab", rounds=1)
    _, logs = run("run", names="bc", resume=True)
    found = {name: (log.left, [entry.round for entry in log.rounds if entry.is_used]) for name, log in logs.items()}
    assert found == {"a": (True, [1]), "b": (False, [1, 2]), "c": (False, [2])}
    assert logs["c"].final.snapshots == logs["c"].baselines["always-none"].snapshots == 40


def test_evaluate_sets_models_side_by_side(tiny_run, tmp_path):
    model, east = load_model(tiny_run.model), str(tiny_run.simulated("east"))
    for flat in model.members:
        flat[model.card.output("none")[-1]] += 50
    save_model(Model(model.card, model.members), RunFolder(tmp_path).model)

    def evaluate(*arguments):
        return CliRunner().invoke(app, ["evaluate", *map(str, arguments)], catch_exceptions=False)

    first, deaf = map(json.loads, evaluate(tiny_run.path, tmp_path, east, "--json").stdout.splitlines())
    assert first["alarms"]["made jammers"][0] > 0
    assert (deaf["alarms"]["made jammers"], deaf["alarms"]["clean labels"]) == ([0, 96], [0, 12])
    same = evaluate(tmp_path, tmp_path, east)
    assert (same.exit_code, same.stdout.splitlines()[-1]) == (0, f"{tmp_path} is not clearly worse")
    with pytest.raises(InputError, match="did you mean 'east'"):
        evaluate(tiny_run.path, east, "--station", "eats")
