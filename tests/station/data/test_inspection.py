import hashlib
import json
import subprocess
import sys

import numpy as np
import pytest
from matplotlib.image import imread

from common.errors import InputError
from jamwatch.cli.station.inspect import inspect

TONE = np.exp(2j * np.pi * 0.2 * np.arange(40_000)).astype(np.complex64)  # +2 MHz at 10 MS/s.


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "$a^^$"  # Not valid as matplotlib's mathematics.
    folder.mkdir()
    TONE.tofile(folder / "$b^^$.cf32")
    (folder / "station.toml").write_text("sample_rate_hz = 10e6")
    (folder / "notes.txt").touch()
    (folder / "labels.csv").write_text("file,label,end_s,split\n$b^^$,multitone,0.003,\n$b^^$,,0.001,test")
    return folder


def test_a_recording(tmp_path, capsys):
    TONE.tofile(tmp_path / "a.bin")
    inspect(tmp_path / "a.bin", as_json=True, format="cf32_le", sample_rate_hz=10e6)
    summary = json.loads(capsys.readouterr().out)
    assert [summary[key] for key in ("format", "samples", "sample_rate_hz", "snapshots")] == [
        "cf32_le",
        40_000,
        10e6,
        4,
    ]
    assert summary["peak_offset_hz"] == pytest.approx(2e6, abs=100)
    inspect(tmp_path / "a.bin", format="cf32_le", sample_rate_hz=10e6, if_hz=3e6)
    assert "peak         -0.9999 MHz" in capsys.readouterr().out


def test_a_recording_too_short_to_classify_is_described(tmp_path, capsys):
    TONE[:100].tofile(tmp_path / "a.cf32")
    inspect(tmp_path / "a.cf32", as_json=True, sample_rate_hz=10e6)
    summary = json.loads(capsys.readouterr().out)
    assert (summary["samples"], summary["snapshots"]) == (100, 0)
    assert summary["peak_offset_hz"] == pytest.approx(2e6, abs=1e3)
    assert summary["notes"] == ["too short to classify: a snapshot needs 2,000 samples"]


def test_a_silent_start_is_a_note_and_silence_throughout_is_refused(tmp_path, capsys):
    np.append(np.zeros(10_000, np.complex64), TONE).tofile(tmp_path / "a.cf32")
    inspect(tmp_path / "a.cf32", as_json=True, sample_rate_hz=10e6)
    assert json.loads(capsys.readouterr().out)["notes"][0].startswith("1 of 5 snapshots cannot be used")
    (0 * TONE).tofile(tmp_path / "a.cf32")
    with pytest.raises(InputError, match="none of its snapshots can be used"):
        inspect(tmp_path / "a.cf32", sample_rate_hz=10e6)


def test_a_cut_that_only_the_checksum_shows(tmp_path):
    overall = {"core:datatype": "cf32_le", "core:sample_rate": 10e6, "core:sha512": hashlib.sha512(TONE).hexdigest()}
    (tmp_path / "a.sigmf-meta").write_text(json.dumps({"global": overall}))
    TONE.tofile(tmp_path / "a.sigmf-data")
    inspect(tmp_path / "a.sigmf-meta")
    TONE[:20_000].tofile(tmp_path / "a.sigmf-data")
    with pytest.raises(InputError, match="fails its SHA-512"):
        inspect(tmp_path / "a.sigmf-meta")


def test_a_folder_is_counted_by_class_and_split(folder, capsys):
    inspect(folder, as_json=True)
    summary = json.loads(capsys.readouterr().out)
    assert summary["counts"] == {"multitone": {"train": 2, "test": 1}, "unlabelled": {"train": 1, "test": 0}}
    assert (summary["receivers"], summary["other_files"], summary["problems"]) == ({"10 MS/s": 4}, ["notes.txt"], [])
    inspect(folder)
    assert ["multitone", "2", "1"] in [line.split() for line in capsys.readouterr().out.splitlines()]


def test_a_folder_shows_every_problem_and_still_counts_and_draws(folder, tmp_path, capsys):
    np.append(TONE[:10_000], np.full(20_000, np.nan, np.complex64)).tofile(folder / "nan.cf32")
    for number in range(40):
        (folder / f"empty-{number}.cf32").touch()
    with pytest.raises(InputError, match="40 problems") as refusal:
        inspect(folder, as_json=True, plot=tmp_path / "sheet.png")
    summary = json.loads(capsys.readouterr().out)
    assert summary["problems"] == [line.strip() for line in str(refusal.value).splitlines()[1:]]
    assert summary["snapshots"] == 7
    assert "2 of 3 snapshots cannot be used, and are left out: the samples at 0.001 s hold NaN" in summary["notes"][0]
    assert imread(tmp_path / "sheet.png").shape[:2] == (410, 720)  # Two labels, and four tiles in the longer row.


def test_a_sheet_that_cannot_be_written(folder, tmp_path):
    with pytest.raises(InputError, match="cannot write the picture"):
        inspect(folder / "$b^^$.cf32", plot=tmp_path / "absent/sheet.png")


def test_inspecting_imports_nothing_slow(folder):
    script = (
        "import sys, pathlib, jamwatch.cli.station.inspect as command; command.inspect(pathlib.Path(sys.argv[1]));"
        "assert not {'torch', 'scipy', 'matplotlib', 'soundfile'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, folder / "$b^^$.cf32"], check=True, capture_output=True)
