"""Whole runs as a plain loop, which the tests through Flower show to be the same thing."""

import json
import re
import shutil

import numpy as np
import pytest

import jamwatch
from common.model.file import load_model
from jamwatch import InputError


@pytest.fixture
def run(tiny, tmp_path):
    def start(name="run", **settings):
        return jamwatch.run(tiny, tmp_path / name, flower=False, quiet=True, **{"baselines": False} | settings)

    return start


@pytest.fixture
def stations(tiny_run, tmp_path):
    """Copies of the simulated stations, as a user's own folders."""
    shutil.copytree(tiny_run.path / "simulated", tmp_path / "own")
    return [
        {"name": name, "kind": "indoor" if name == "lab" else "highway", "data": tmp_path / "own" / name}
        for name in ("lab", "west", "east")
    ]


def rewrite(path, pattern, replacement):
    path.write_text(re.sub(pattern, replacement, path.read_text(), flags=re.MULTILINE))


def weights(run):
    return np.array(load_model(run.model).members)


def test_test_labels_and_hidden_truth_never_reach_weights_or_thresholds(run, stations, tiny_run):
    for station in stations[1:]:
        rewrite(station["data"] / "labels.csv", r"^(test[^,]*),\w+", r"\1,hopper")
        (station["data"] / "truth.csv").unlink()
    before = {file: file.stat().st_mtime_ns for file in stations[1]["data"].iterdir()}
    spoiled = run(stations=stations[::-1])
    np.testing.assert_array_equal(weights(spoiled), weights(tiny_run))
    assert spoiled.station("west").calibration.read_text() == tiny_run.station("west").calibration.read_text()
    assert spoiled.results.stations["west"].final != tiny_run.results.stations["west"].final
    assert {file: file.stat().st_mtime_ns for file in stations[1]["data"].iterdir()} == before


def test_stations_without_labels_or_without_jammers_take_part(run, stations, tiny_run):
    (stations[1]["data"] / "labels.csv").unlink()
    rewrite(stations[2]["data"] / "labels.csv", r"^.*meta,(?!none).*$", "")
    done = run(stations=stations, start_from=tiny_run.path, baselines=True, vote={"gamma": 0.2})
    assert done.results.stations["west"].rounds[-1].vote.voted == 97
    assert done.results.stations["east"].final.recall is None
    assert np.isfinite(weights(done)).all()


def test_without_an_indoor_station_the_members_start_from_the_labels(run, stations):
    done = run(stations=stations[1:], rounds=1, baselines=True)
    assert set(done.results.stations["west"].baselines) == {"always-none", "first model", "labels-only"}
    for station in stations[1:]:
        (station["data"] / "labels.csv").unlink()
    with pytest.raises(InputError, match="no station has a `none` label"):
        run("unlabelled", stations=stations[1:])


@pytest.mark.parametrize(
    "settings",
    [
        {"method": "fixmatch", "vote": {"gamma": 0.3}},
        {"method": "paper", "training": {"first_epochs": 2, "epochs": 1}},
        {
            "method": "paper",
            "training": {"first_epochs": 2, "epochs": 1, "dropout": 0.3},
            "vote": {"rule": "uncertainty", "negative": True, "dropout_passes": 5, "tau_n": 0.14, "kappa_n": 0.1},
        },
    ],
)
def test_every_method_trains(run, stations, tiny_run, settings):
    done = run(stations=stations, start_from=tiny_run.path, **settings)
    assert 0 < np.abs(weights(done) - weights(tiny_run)).max() < np.inf
    assert done.results.stations["lab"].rounds[0].examples == 0


def test_stations_that_learn_alone_do_not_affect_each_other(run, stations, tiny_run):
    both = run("both", stations=stations[1:], start_from=tiny_run.path, federate=False)
    one = run("one", stations=stations[1:2], start_from=tiny_run.path)
    np.testing.assert_array_equal(load_model(both.station("west").model).members, weights(one))


def test_more_rounds_can_follow_but_nothing_else_may_change(run, tiny_run):
    run(rounds=1)
    np.testing.assert_array_equal(weights(run(resume=True)), weights(tiny_run))
    with pytest.raises(InputError, match="another `seed`"):
        run(resume=True, seed=1)


def test_an_existing_folder_is_never_overwritten(run, tmp_path):
    (tmp_path / "run").mkdir()
    (tmp_path / "run" / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match="exists already"):
        run()
    assert [file.name for file in (tmp_path / "run").iterdir()] == ["notes.txt"]


def test_a_missing_recording_stops_the_run_before_it_begins(run, stations, tmp_path):
    (stations[1]["data"] / "train.sigmf-data").unlink()
    with pytest.raises(InputError, match=r"train\.sigmf"):
        run(stations=stations)
    assert not (tmp_path / "run").exists()


def test_classify_with_a_station_repeats_that_stations_score(tiny_run, cli):
    done = cli("classify", tiny_run.path, tiny_run.simulated("west") / "test.sigmf-meta", "--station", "west", "--json")
    answers = [json.loads(line) for line in done.stdout.splitlines()]
    assert [answer["start_s"] for answer in answers] == pytest.approx(np.arange(40) / 1000)
    score = tiny_run.results.stations["west"].final
    assert sum(answer["label"] != "none" for answer in answers) == score.count(lambda _, answer: answer != "none")


def test_classify_refuses_what_it_would_answer_wrongly(tiny_run, tmp_path):
    np.save(tmp_path / "waterfall.npy", np.random.default_rng(0).random((64, 64)))
    with pytest.raises(InputError, match="holds spectrograms, but this model learned from IQ"):
        jamwatch.classify(tiny_run.path, tmp_path / "waterfall.npy", format="spectrogram-db")
    with pytest.raises(InputError, match="did you mean 'west'"):
        jamwatch.classify(tiny_run.path, tiny_run.simulated("west"), station="wets")


def test_a_stations_floor_serves_its_bare_samples_but_no_other_receiver(tiny_run, tmp_path, caplog):
    def scores(path, **options):
        return [answer.interference for answer in jamwatch.classify(tiny_run.path, path, **options)]

    own, other = (tiny_run.simulated(name) / "test.sigmf-meta" for name in ("west", "east"))
    bare, stated = (
        shutil.copy(own.with_suffix(".sigmf-data"), tmp_path / "bare.bin"),
        json.loads(own.read_text())["global"],
    )
    facts = {"format": stated["core:datatype"], "sample_rate_hz": stated["core:sample_rate"]}
    assert scores(bare, station="west", **facts) == scores(own, station="west") != scores(own)
    assert not caplog.text
    assert scores(other, station="west") == scores(other)
    assert "no noise floor" in caplog.text


def test_a_class_can_join_between_two_rounds(run, stations):
    run(stations=stations, rounds=1)
    (stations[1]["data"] / "station.toml").write_text('new_classes = ["spoofer"]')
    rewrite(stations[1]["data"] / "labels.csv", r"^(train[^,]*),(?!none)\w+", r"\1,spoofer")
    done = run(stations=stations, rounds=2, resume=True)
    model = load_model(done.model)
    assert model.card.joined == 1
    assert model.card.classes[-1] == done.results.classes[-1] == "spoofer"
    assert model.members[0][model.card.output("spoofer")][:-1].any()
