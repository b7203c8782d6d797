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


def errors(metrics):
    return sum(log.final.errors for log in metrics.stations.values() if log.final)


def test_the_report_shows_a_new_class_beside_the_comparisons_which_change_nothing(tiny, tmp_path):
    settings = {"stations": STATIONS, "simulated": NEW, "members": 1, "baselines": False, "flower": False}
    run = jamwatch.run(tiny, tmp_path / "run", quiet=True, compare=True, **settings)
    compared = {folder.name: Metrics.load(folder / "metrics.json") for folder in run.comparisons.iterdir()}
    assert set(compared) == {"no vote", "plain FedAvg", "no federation"}
    for metrics in compared.values():
        assert metrics.stations["east"].baselines["earlier run"].confusion.keys() >= {"none", "staircase"}
        assert len(metrics.stations["east"].rounds) == 2
    page, ours = run.report.read_text(), errors(run.results)
    assert f"Without the vote, the same run makes {errors(compared['no vote'])} errors, against {ours}: " in page
    assert (
        f"Without federation, the same run makes {errors(compared['no federation'])} errors, against {ours}: " in page
    )
    spreading = page[page.index("New class: staircase") : page.index("Station by station")]
    assert set(re.findall("<h3>(.*?)</h3>", spreading)) == {"jamwatch", *compared}
    answers = run.results.stations["east"].final.confusion["staircase"]
    named = re.search(r"east \(0\)</th>\s*<td.*?</td>\s*<td.*?>(\d+)</td>", spreading)
    assert int(named[1]) == round(100 * answers.get("staircase", 0) / sum(answers.values()))
    assert {row["model"] for row in run.rows()} >= {"jamwatch", *compared}

    alone = jamwatch.run(tiny, tmp_path / "alone", quiet=True, **settings)
    np.testing.assert_array_equal(load_model(run.model).members, load_model(alone.model).members)
