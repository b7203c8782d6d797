import json

import numpy as np
import pytest

from common.errors import InputError
from station.data.folder import Truth, read_station, read_truth

DATA = np.random.default_rng(0).bytes(12_000)


def write_pair(stem, labels=()):
    """Three captures of one 1 ms snapshot each, the first ones annotated with `labels`."""
    metadata = {
        "global": {"core:datatype": "ci8", "core:sample_rate": 2e6},
        "captures": [{"core:sample_start": 2_000 * i} for i in range(3)],
        "annotations": [{"core:sample_start": 2_000 * i, "core:label": label} for i, label in enumerate(labels)],
    }
    stem.parent.mkdir(exist_ok=True)
    stem.with_suffix(".sigmf-meta").write_text(json.dumps(metadata))
    stem.with_suffix(".sigmf-data").write_bytes(DATA)


def labels(folder):
    return [entry.label for entry in read_station(folder).entries]


def test_entries_are_in_order_of_file_and_time_and_nothing_is_written(tmp_path):
    write_pair(tmp_path / "b")
    write_pair(tmp_path / "a/z")
    before = sorted(tmp_path.rglob("*"))
    station = read_station(tmp_path)
    assert station.kind == "iq"
    assert [(entry.recording.path.stem, entry.snapshot.start_s) for entry in station.entries] == [
        (stem, start_s) for stem in "zb" for start_s in (0, 0.001, 0.002)
    ]
    assert sorted(tmp_path.rglob("*")) == before


@pytest.mark.parametrize("name", ["a.sigmf-meta", "a.sigmf-data", "a"])
def test_a_pair_is_labelled_by_either_file_or_its_stem(tmp_path, name):
    write_pair(tmp_path / "a")
    (tmp_path / "labels.csv").write_text(f"file,label,start_s,end_s\n{name},chirp,0.001,0.002")
    assert labels(tmp_path) == [None, "chirp", None]


def test_a_stem_that_two_files_share_is_refused(tmp_path):
    write_pair(tmp_path / "a")
    np.save(tmp_path / "a.npy", np.arange(2_000) * 1j)
    (tmp_path / "station.toml").write_text("sample_rate_hz = 2e6")
    (tmp_path / "labels.csv").write_text("file,label\na,chirp")
    with pytest.raises(InputError, match=r"could be a\.npy or a\.sigmf-meta"):
        read_station(tmp_path)


def test_a_subfolder_may_have_its_own_labels(tmp_path):
    write_pair(tmp_path / "monday/a")
    (tmp_path / "monday/Labels.CSV").write_text("file,label\na,noise")
    assert labels(tmp_path) == ["noise"] * 3


def test_annotations_with_a_class_name_are_labels(tmp_path, caplog):
    write_pair(tmp_path / "a", ["Chirp", "lorry", "none"])
    assert labels(tmp_path) == ["chirp", None, "none"]
    assert "annotation at 0.001 s is not used: unknown label 'lorry'" in caplog.text
    (tmp_path / "labels.csv").write_text("file,label\na,none")
    with pytest.raises(InputError, match=r"annotation at 0 s: 'chirp' contradicts 'none' \(.*row 2\)"):
        read_station(tmp_path)


def test_every_problem_is_listed_once(tmp_path):
    write_pair(tmp_path / "a")
    np.save(tmp_path / "b.npy", np.eye(9))
    (tmp_path / "empty.npy").touch()
    (tmp_path / "station.toml").write_text('format = "spectrogram-db"')
    (tmp_path / "labels.csv").write_text("file,label\na,chrip\nempty.npy,none\ngone.npy,none")
    with pytest.raises(InputError, match=r"(?s)4 problems.*is empty.*row 2.*row 4.*both IQ .* and spectrograms"):
        read_station(tmp_path)


def test_a_long_list_of_problems_is_capped(tmp_path):
    write_pair(tmp_path / "a")
    (tmp_path / "labels.csv").write_text("file,label\n" + "a,chrip\n" * 1_000)
    with pytest.raises(InputError, match=r"(?s)1,000 problems.*and 970 more") as refusal:
        read_station(tmp_path)
    assert len(str(refusal.value).splitlines()) == 32


def test_folders_that_are_no_station(tmp_path):
    with pytest.raises(InputError, match="no such folder"):
        read_station(tmp_path / "absent")
    with pytest.raises(InputError, match="holds no recordings"):
        read_station(tmp_path)
    write_pair(tmp_path / "a")
    (tmp_path / "labels.xlsx").touch()
    with pytest.raises(InputError, match=r"labels are read from labels\.csv only"):
        read_station(tmp_path)


def test_truth_is_read_by_the_scorer_alone(tmp_path):
    write_pair(tmp_path / "a")
    assert read_truth(read_station(tmp_path)) == [None] * 3
    (tmp_path / "truth.csv").write_text("file,label,start_s,end_s,jnr_db\na,none,0,0.001,\na,chirp,0.002,0.003,-4.5")
    assert read_truth(read_station(tmp_path)) == [Truth("none", None), None, Truth("chirp", -4.5)]
    (tmp_path / "truth.csv").write_text("file,label\na,chrip")
    assert labels(tmp_path) == [None] * 3
    with pytest.raises(InputError, match=r"truth\.csv, row 2"):
        read_truth(read_station(tmp_path))
