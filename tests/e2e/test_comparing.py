import re

import numpy as np

import jamwatch
from common.metrics import Metrics
from common.model.file import load_model

NEW = {"indoor": 160, "receivers": 4, "clean_labels": 12, "unlabelled": 25, "test": 50, "new_type": "staircase"}
STATIONS = [
    {"name": "lab", "kind": "indoor"},
    {"name": "west", "simulated": NEW | {"new_labels": 5}},
    {"name": "east"},
]


def test_the_report_shows_a_new_class_beside_the_comparisons_which_change_nothing(tiny, tmp_path):
    settings = {"stations": STATIONS, "simulated": NEW, "members": 1, "baselines": False, "flower": False}
    run = jamwatch.run(tiny, tmp_path / "run", quiet=True, compare=True, **settings)
    compared = {folder.name: Metrics.load(folder / "metrics.json") for folder in run.comparisons.iterdir()}
    assert set(compared) == {"plain FedAvg", "no federation"}
    for metrics in compared.values():
        assert metrics.stations["east"].baselines["earlier run"].confusion.keys() >= {"none", "staircase"}
        assert len(metrics.stations["east"].rounds) == 2
    assert re.search(r"New class: staircase</h2>.*?<img src=\"data:image/png", run.report.read_text(), re.DOTALL)

    alone = jamwatch.run(tiny, tmp_path / "alone", quiet=True, **settings)
    np.testing.assert_array_equal(load_model(run.model).members, load_model(alone.model).members)
