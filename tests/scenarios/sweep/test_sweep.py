import csv
import statistics

import numpy as np
import pytest

import jamwatch
from common.model.file import load_model
from jamwatch import InputError
from scenarios.benchmarks.bench import Bench
from scenarios.runner.loading import load_scenario
from scenarios.sweep.grid import folder_name, parse_vary
from scenarios.sweep.pool import Pool
from scenarios.sweep.sharing import run_all

SMALLEST = """
width = 0.0625
members = 1
rounds = 1
baselines = false
simulated = { indoor = 10, receivers = 1, clean_labels = 4, jammed_labels = 2, unlabelled = 4, test = 20 }
pretraining = { steps = 1, batch = 4 }
training = { steps = 1, batch = 4 }
stations = [{ name = "lab", kind = "indoor" }, { name = "west" }]
"""
VARY = {"training.learning_rate": [0.001, 0.1], "seed": [1, 2]}
HERE = {"at_once": 1, "quiet": True}


@pytest.fixture(scope="module")
def plan(tmp_path_factory):
    (path := tmp_path_factory.mktemp("sweep") / "plan.toml").write_text(SMALLEST)
    return path


@pytest.fixture(scope="module")
def swept(plan):
    return jamwatch.sweep(plan, VARY, plan.with_name("out"), **HERE), plan.with_name("out")


def test_runs_share_stations_and_pre_training_and_end_as_they_would_alone(plan, swept, tmp_path):
    _, out = swept
    assert (len(list(out.glob("shared/*-model-*"))), len(list(out.glob("shared/*-world-*/*")))) == (2, 4)
    assert len(list(out.glob("shared/cache/*"))) == 4
    alone = jamwatch.run(plan, tmp_path, flower=False, quiet=True, seed=2, training={"learning_rate": 0.1})
    shared = jamwatch.open_run(out / "training.learning_rate=0.1" / "seed=2")
    np.testing.assert_array_equal(load_model(shared.model).members, load_model(alone.model).members)
    assert shared.results == alone.results


def test_the_table_gives_the_mean_and_deviation_of_the_rows_that_the_csv_holds(swept):
    found, out = swept
    with (out / "results.csv").open() as file:
        rows = list(csv.DictReader(file))
    as_text = [{key: "" if value is None else str(value) for key, value in row.items()} for row in found.rows()]
    assert rows == [{"format_version": "1"} | row for row in as_text]
    finals = [
        row
        for row in rows
        if (row["model"], row["final"], row["training.learning_rate"]) == ("jamwatch", "True", "0.1")
    ]
    assert [(row["seed"], row["station"]) for row in finals] == [("1", "west"), ("2", "west")]
    errors = [1000 * int(row["errors"]) / int(row["snapshots"]) for row in finals]
    line = f"| 0.1 | 2 | {statistics.mean(errors):.1f} ± {statistics.stdev(errors):.1f} |"
    assert line in (out / "table.md").read_text()
    assert (out / "plot.png").read_bytes().startswith(b"\x89PNG")


def test_a_moved_sweep_resumes_only_what_is_unfinished_and_keeps_its_settings(plan, swept):
    found, out = swept
    moved, stopped = out.rename(out.with_name("moved")), "training.learning_rate=0.1/seed=1"
    try:
        for name in ("metrics.json", "model.safetensors"):
            (moved / stopped / name).unlink()
        before = {file: file.stat().st_mtime_ns for file in moved.rglob("*.safetensors") if stopped not in str(file)}
        assert jamwatch.sweep(plan, VARY, moved, **HERE).rows() == found.rows()
        assert {file: file.stat().st_mtime_ns for file in before} == before
        for key, value in {"members": 2, "gate": {"models": False}, "stations": [{"name": "west"}]}.items():
            with pytest.raises(InputError, match=f"another `{key}`: choose another --out"):
                jamwatch.sweep(plan, VARY, moved, **{key: value}, **HERE)
    finally:
        moved.rename(out)


def test_report_compares_runs_by_what_differs(swept):
    found, out = swept
    assert jamwatch.compare(*sorted(out.glob("training*/seed=*"))).table() == found.table()
    apart = jamwatch.compare(*(out / each.run for each in found.entrants[::3]))
    assert apart.remarks() == ["These rows were not run with the same seeds.", "The data is simulated."]
    one = out / "training.learning_rate=0.1" / "seed=1"
    assert [line[:2] for line in jamwatch.compare(one, f"{one}/.").lines()[1:]] == [[str(one), "1"], [f"{one}/.", "1"]]


@pytest.mark.parametrize(
    ("change", "worlds", "models"),
    [
        ({"vote.rule": "off", "strategy": "FedAvg", "rounds": 3}, 2, 1),
        ({"simulated.jammed_labels": 3}, 3, 1),
        ({"simulated.indoor": 11}, 4, 2),
        ({"pretraining.steps": 2}, 2, 2),
        ({"training.odd_share": 0}, 2, 2),
        ({"simulated.new_type": "crossed"}, 4, 2),
    ],
)
def test_only_what_a_setting_cannot_change_is_shared(plan, tmp_path, change, worlds, models):
    class Counting(Pool):
        def do(self, jobs, log):
            stages.extend(job.stage for job in jobs.values())
            return dict.fromkeys(jobs)

    stages = []
    run_all({"a": load_scenario(plan), "b": load_scenario(plan, change)}, tmp_path, tmp_path, Counting())
    assert stages == ["world"] * worlds + ["model"] * models + ["run"] * 2


@pytest.mark.parametrize(
    ("vary", "complaint"),
    [
        ({"vote.gamma": [0.5, 7]}, "vote.gamma"),
        ({"vote.rule": "off"}, "needs a list"),
        ({"strategy": ["FedAvg", "absent:Mine"]}, "cannot load"),
        ({}, "nothing is varied"),
        ({"stations.west.data": ["nowhere"]}, "no such folder"),
        ({"seed": range(101), "rounds": range(100)}, "10,100 runs"),
    ],
)
def test_a_mistake_in_any_run_stops_all_before_anything_is_written(plan, tmp_path, vary, complaint):
    with pytest.raises(InputError, match=complaint):
        jamwatch.sweep(plan, vary, tmp_path / "out", **HERE)
    assert not list(tmp_path.iterdir())


def test_a_folder_that_holds_no_sweep_is_left_alone(plan, tmp_path):
    (tmp_path / "results.csv").write_text("mine")
    with pytest.raises(InputError, match="holds no sweep"):
        jamwatch.sweep(plan, VARY, tmp_path, **HERE)


def test_values_may_be_words_tables_and_lists_and_each_gets_a_folder_of_its_own():
    options = ["seed=1, 2", 'strategy=FedAvg, {name="Krum", f=1}', 'training.frozen=[],["conv1","bn1"]', "seed=3"]
    assert parse_vary(options) == {
        "seed": [1, 2, 3],
        "strategy": ["FedAvg", {"name": "Krum", "f": 1}],
        "training.frozen": [[], ["conv1", "bn1"]],
    }
    for faulty in ("seed=1,,2", "training.frozen=[1,2", "seed", "sede=1"):
        with pytest.raises(InputError, match="--vary"):
            parse_vary([faulty])
    names = {folder_name({"start_from": value}) for value in ("../a/b", ".._a_b", "../a_b")}
    assert len(names) == 3
    assert not any("/" in name for name in names)


def test_a_benchmark_sweeps_its_arms_by_seed(swept, plan):
    settings = load_scenario(plan).model_dump(include={"width", "members", "simulated", "pretraining"})
    bench = Bench(swept[1], settings)
    runs = bench.sweep("arms", [{"name": "lab", "kind": "indoor"}, {"name": "west"}], {"start": {"rounds": 0}}, [2, 1])
    first = [metrics.stations["west"].baselines["indoor-only"] for metrics in runs["start"]]
    assert first == [each.metrics.stations["west"].baselines["indoor-only"] for each in swept[0].entrants[::-2]]
    assert len(list(swept[1].glob("shared/*-model-*"))) == 2
    assert bench.each(lambda seed: 2 * seed, [3, 1]) == [6, 2]
