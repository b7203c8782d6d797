"""The benchmarks that compare methods, in a tiny simulated world."""

import pytest

from common.metrics import Metrics
from scenarios.benchmarks.bench import Bench
from scenarios.benchmarks.learning.quality import ABLATION, QUALITY, compare
from scenarios.benchmarks.learning.robustness import robustness
from scenarios.benchmarks.learning.spread import HEADINGS, spreading
from scenarios.benchmarks.trial import read_rows

BRIEF = {"width": 1 / 16, "pretraining.steps": 2, "training": {"steps": 1, "first_epochs": 0, "epochs": 0}}
WORLD = {"indoor": 20, "receivers": 1, "clean_labels": 5, "unlabelled": 10, "test": 20, "jammed_share": 0.2}


@pytest.fixture(scope="module")
def bench(tmp_path_factory):
    settings = BRIEF | {"members": 1, "rounds": 1, "labels_only.steps": 1, "simulated": WORLD}
    return Bench(tmp_path_factory.mktemp("bench"), settings)


def cells(table):
    return [line.strip("| ").split(" | ") for line in table.splitlines()[2:]]


def test_quality_scores_every_method_on_the_same_snapshots(bench):
    rows = cells(compare(bench, "quality", QUALITY, [0]))
    assert [row[0] for row in rows] == list(QUALITY)
    assert rows[0] == ["always-none", "200.0", "0.0", "0.00", "0.000"]


def test_each_ablation_changes_a_setting_of_its_own(bench):
    stations = [{"name": "any"}]
    scenarios = {bench.scenario(name, stations, arm.args[1]).model_dump_json() for name, arm in ABLATION.items()}
    assert len(scenarios) == len(ABLATION)


def test_robustness_spoils_one_label_of_a_copy_and_runs_twenty_rounds(bench):
    robustness(bench, [0])
    right, wrong = (read_rows(bench.out / f"seed-0/{world}/east/labels.csv") for world in ("stations", "mislabelled"))
    [(_, given), (jammer, removed)] = sorted(
        ((old["label"], new["label"]) for old, new in zip(right, wrong, strict=True) if old != new),
        key=lambda change: change[0] != "none",
    )
    assert (given, removed) == (jammer, "")
    assert len(Metrics.load(bench.out / "seed-0/20-rounds/metrics.json").stations["east"].rounds) == 20
    assert [row[0] for row in cells((bench.out / "rare.md").read_text())] == ["labels-only", "tuned, federated"]


def test_spread_labels_the_new_type_at_one_station_and_only_after(bench):
    [row] = cells(spreading(bench, [0], ["twin-band"]))
    labels = {
        (run, name): log.holdings.labels.get("twin-band", 0)
        for run in ("before", "after")
        for name, log in Metrics.load(bench.out / f"seed-0/twin-band-{run}/metrics.json").stations.items()
    }
    assert {key: count for key, count in labels.items() if count} == {("after", "informed"): 5}
    assert len(row) == len(HEADINGS)
