"""One small seeded run that must really learn."""

import os
from collections import Counter
from pathlib import Path

import pytest

import jamwatch
from scenarios.benchmarks.real import IQ_FILES

SIZE = {"indoor": 1500, "receivers": 30, "unlabelled": 250, "test": 500, "new_type": "twin-band"}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    stations = [
        {"name": "lab", "kind": "indoor"},
        {"name": "informed", "simulated": SIZE | {"new_labels": 5}},
        {"name": "other"},
    ]
    out = tmp_path_factory.mktemp("learning") / "run"
    settings = {"width": 0.25, "members": 2, "rounds": 5, "baselines": False, "pretraining": {"steps": 300}}
    return jamwatch.run("new-jammer", out, flower=False, quiet=True, stations=stations, simulated=SIZE, **settings)


def test_adapting_halves_the_indoor_models_errors(run):
    for name in ("informed", "other"):
        log = run.results.stations[name]
        assert log.final.errors < log.baselines["indoor-only"].errors / 2


def test_a_class_labelled_five_times_at_one_station_is_named_at_another(run):
    log = run.results.stations["other"]
    assert "twin-band" not in log.holdings.labels
    assert log.final.confusion["twin-band"]["twin-band"] >= 0.75 * log.holdings.test["twin-band"]
    assert log.final.false_alarm_rate < 0.02


@pytest.mark.skipif(not os.environ.get("JAMWATCH_RECORDINGS"), reason="JAMWATCH_RECORDINGS is not set")
@pytest.mark.parametrize("name", IQ_FILES)
def test_the_simulated_model_is_right_about_real_recordings(run, name):
    path = Path(os.environ["JAMWATCH_RECORDINGS"]) / name
    labels = Counter(answer.label for answer in jamwatch.classify(run.path, path, **IQ_FILES[name].model_dump()))
    assert labels["chirp" if name.startswith("jammer") else "none"] >= 0.9 * labels.total()
