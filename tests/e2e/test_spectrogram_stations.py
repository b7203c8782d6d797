"""The paper's scenarios and the benchmarks of spectrograms, on small generated files."""

import numpy as np
import pytest

import jamwatch
from scenarios.benchmarks.bench import Bench
from scenarios.benchmarks.learning.paper import Sweep
from scenarios.benchmarks.real import waterfalls

BRIEF = {"width": 1 / 16, "pretraining.steps": 2, "training": {"steps": 1, "first_epochs": 0, "epochs": 0}}
CHIRP = {"highway-1": 8, "highway-2": 4, "controlled-low-frequency": 1}


def spectrogram_db(rng, rows, jammed):
    power = rng.exponential(1, (rows, 40))
    power[np.arange(0, rows, 4), np.arange(0, rows, 4) * 40 // rows] += 50 * jammed
    return 10 * np.log10(power) - 90


@pytest.fixture(scope="module")
def downloads(tmp_path_factory):
    root, rng = tmp_path_factory.mktemp("downloads"), np.random.default_rng(0)
    for name, chirp in CHIRP.items():
        controlled = name.startswith("controlled")
        (root / name / "data").mkdir(parents=True)
        for split in ("train", "test"):
            lines = []
            for index in range(12):
                file, jammed = f"data/{split}{index}.npy", index % 3 == 0
                np.save(root / name / file, spectrogram_db(rng, 1024 if controlled else 512, jammed))
                lines.append("\t".join([file, str(chirp * jammed), *["0"] * 5 * controlled]))
            listing = root / name / (f"info/splits/jammer/{split}_all.txt" if controlled else f"{split}.txt")
            listing.parent.mkdir(parents=True, exist_ok=True)
            listing.write_text("\n".join(lines))
    return root


@pytest.mark.parametrize("name", ["paper-highway-2-to-1", "paper-indoor-to-highway-1", "paper-indoor-to-highway-2"])
def test_the_papers_scenarios_run_on_its_layouts(name, downloads, tmp_path, monkeypatch):
    monkeypatch.chdir(downloads)
    run = jamwatch.run(name, tmp_path / "run", flower=False, quiet=True, rounds=2, members=1, baselines=False, **BRIEF)
    target = run.results.stations["target"]
    assert target.holdings.labels == {"none": 1, "chirp": 1}
    assert (target.rounds[1].vote.voted, target.final.snapshots) == (10, 12)


def test_the_paper_benchmark_takes_real_folders_and_resumes(downloads, tmp_path):
    for name in ("highway-1", "highway-2"):
        (downloads / name / "station.toml").write_text(f'dataset = "{name}"')
    sweep = Sweep(Bench(tmp_path, BRIEF), 0, 2, {"road": downloads / "highway-2"}, downloads / "highway-1")
    table = sweep.run()
    written = {file: file.stat().st_mtime_ns for file in tmp_path.glob("*/metrics.json")}
    assert "Selection: Rizve et al., negative learning" in table
    assert len(list(tmp_path.glob("figure-*.png"))) == 4
    assert sweep.run() == table
    assert {file: file.stat().st_mtime_ns for file in written} == written


def test_long_spectrograms_labelled_interference_get_the_whole_method(tmp_path):
    source, rng = tmp_path / "source", np.random.default_rng(0)
    source.mkdir()
    (source / "station.toml").write_text('format = "spectrogram-db"\nsnapshot_s = 0.5')
    for index in range(60):
        np.save(source / f"{index}.npy", spectrogram_db(rng, 64, index % 2))
    rows = (f"{index}.npy,{'interference' if index % 2 else 'none'}" for index in range(60))
    (source / "labels.csv").write_text("\n".join(["file,label", *rows]))
    settings = {"width": 0.125, "members": 2, "rounds": 1, "pretraining.steps": 150, "labels_only.steps": 1}
    tuned = waterfalls(Bench(tmp_path / "bench", settings), source, [0]).splitlines()[-1]
    assert float(tuned.split(" | ")[1]) > 90
    assert float(tuned.strip(" |").split(" | ")[-1]) < 20  # false alarms at 90 % recall
