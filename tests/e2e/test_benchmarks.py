"""The benchmarks that compare methods, in a tiny simulated world."""

import pytest

from common.metrics import Metrics
from common.model.file import load_model
from common.run_folder import RunFolder
from scenarios.benchmarks.bench import Bench
from scenarios.benchmarks.learning.quality import ABLATION, QUALITY, compare
from scenarios.benchmarks.learning.robustness import robustness
from scenarios.benchmarks.learning.spread import HEADINGS, spreading
from scenarios.benchmarks.learning.worlds import side_by_side
from scenarios.benchmarks.trial import read_rows

BRIEF = {"width": 1 / 16, "pretraining.steps": 2, "training": {"steps": 1, "first_epochs": 0, "epochs": 0}}
WORLD = {"indoor": 20, "receivers": 1, "clean_labels": 5, "unlabelled": 10, "test": 20, "jammed_share": 0.2}


@pytest.fixture(scope="module")
def bench(tmp_path_factory):
    settings = BRIEF | {"members": 1, "rounds": 1, "labels_only.steps": 1, "gate.models": False, "simulated": WORLD}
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


def test_spread_brings_the_new_type_to_one_station_in_round_four(bench):
    [row] = cells(spreading(bench, [0], ["twin-band"]))
    run = RunFolder(bench.out / "seed-0/twin-band-joins")
    logs = Metrics.load(run.metrics).stations
    assert [logs[name].holdings.labels.get("twin-band") for name in ("informed", "east")] == [5, None]
    assert next(entry.round for entry in logs["informed"].rounds if entry.examples) == 4
    assert load_model(run.model).card.joined == 3
    assert len(row) == len(HEADINGS)


def test_a_station_in_the_world_of_passes_is_answered_what_it_asked(bench, tmp_path):
    world = WORLD | {"passes": 3, "unlabelled": 90, "emitter": False}
    own = Bench(tmp_path, bench.overrides | {"simulated": world})
    [row] = cells(side_by_side(own, [0], ["passes"], ["five asked"]))
    before, after = (read_rows(tmp_path / f"seed-0/passes-{world}/east/labels.csv") for world in ("clean", "answered"))
    assert {each["label"] for each in before if each["split"] != "test"} == {"none"}
    assert any(each["label"] != "none" for each in after[len(before) :])
    assert row[:2] == ["passes", "five asked"]
