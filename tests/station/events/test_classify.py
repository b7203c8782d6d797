import csv
import json

import numpy as np
import pytest
import sigmf
import soundfile
from typer.testing import CliRunner

import jamwatch
from common.errors import InputError
from jamwatch.cli import app
from station.data.folder import read_station


@pytest.fixture
def classify(run):
    return lambda *words: CliRunner().invoke(app, ["classify", *map(str, (run, *words))], catch_exceptions=False).stdout


def test_an_event_spans_files_in_the_order_of_their_clocks(run, folder, record):
    record("b", "....++")
    record("a", "+++...", first_s=6)
    (event,) = jamwatch.find_events(run, folder, station="west")
    assert (event.start_utc, event.end_utc) == ("2025-03-01T12:00:04.000000Z", "2025-03-01T12:00:08.001000Z")
    assert (event.file, event.start_s) == (str(folder / "b.sigmf-meta"), 0.004)
    assert (event.end_file, event.end_s) == (str(folder / "a.sigmf-meta"), 0.003)
    assert (event.station, event.label, event.detections, event.sweep_period_s) == ("west", "multitone", 5, None)
    assert event.center_hz == pytest.approx(1576.42e6, abs=5e3)
    assert event.peak_jnr_db == pytest.approx(10, abs=1)
    assert event.model.startswith("r2-")


def test_events_are_shown_by_default_and_snapshots_by_json(classify, folder, samples):
    (path := folder / "drive.bin").write_bytes(samples("..+++++..."))
    summary, event = classify(path).splitlines()
    assert summary == f"{path}: 5 none (50.0%), 5 multitone (50.0%)"
    assert event.startswith("event 1: multitone (100%) for 0.005 s, JNR 10 dB")
    assert classify(path, "--least", 6).endswith("\nno events\n")
    assert json.loads(classify(path, "--jsonl", "-"))["start_utc"] is None
    assert len(classify(path, "--json", "--csv", folder / "events.csv").splitlines()) == 10
    assert len((folder / "events.csv").read_text().splitlines()) == 2


def test_names_stay_text(classify, folder, samples, monkeypatch):
    monkeypatch.chdir(folder)
    (folder / (name := '=HYPERLINK("a",1)\x1b[2J\udcff.bin')).write_bytes(samples("-----"))
    assert "\x1b" not in classify(name, "--csv", "events.csv")
    with (folder / "events.csv").open(newline="") as file:
        (row,) = csv.DictReader(file)
    assert row["file"] == '\'=HYPERLINK("a",1)\x1b[2J\\xff.bin'
    assert float(row["offset_hz"]) == pytest.approx(-1e6, abs=5e3)


@pytest.mark.parametrize("name", ["drive.bin", "drive.wav"])
def test_sigmf_annotations_are_valid_and_are_never_labels(classify, folder, samples, tmp_path, name):
    data, path = samples("..+++++..."), folder / name
    path.write_bytes(data)
    if path.suffix == ".wav":
        soundfile.write(path, np.frombuffer(data, np.int8).reshape(-1, 2) / 128, 4_000_000, "PCM_24")
    before = path.read_bytes()
    for _ in range(2):
        classify(path, "--center", 1575.42e6, "--sigmf", tmp_path / "out")
    written = sigmf.fromfile(tmp_path / "out" / "drive.sigmf-meta")
    written.validate()
    (note,) = written.get_annotations()
    assert (note["core:sample_start"], note["core:sample_count"], note["core:label"]) == (8000, 20000, "multitone")
    assert note["core:freq_lower_edge"] < 1576.42e6 < note["core:freq_upper_edge"] < 1576.5e6
    assert written.read_samples().view(np.float32) == pytest.approx(np.frombuffer(data, np.int8) / 128)
    assert (tmp_path / "out" / "drive.sigmf-data").is_symlink() == (name == "drive.bin")
    assert path.read_bytes() == before
    assert {entry.label for entry in read_station(tmp_path / "out").entries} == {None}


@pytest.mark.parametrize(("option", "name"), [("--sigmf", ""), ("--csv", "labels.csv"), ("--jsonl", "a.sigmf-data")])
def test_nothing_of_the_users_is_overwritten(classify, folder, record, option, name):
    path = record("a", "+++++")
    (folder / "labels.csv").write_text("file,label\n")
    before = {file: file.read_bytes() for file in folder.iterdir()}
    with pytest.raises(InputError, match=r"exists already|place of a recording"):
        classify(path, option, folder / name)
    assert {file: file.read_bytes() for file in folder.iterdir()} == before
