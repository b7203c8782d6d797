"""Training on a folder that a recorder is writing to."""

import numpy as np
import pytest

from common.errors import InputError
from common.settings.scenario import StationSpec
from station.data import cache, live
from station.data import folder as folders
from station.data.dataset import open_dataset
from station.data.folder import read_station, survey
from station.recordings import Facts

BYTES = 8000  # of a snapshot


@pytest.fixture
def dataset(folder):
    return lambda: open_dataset(StationSpec(name="mast", data=folder), 0, folder.parent / "cache")


@pytest.fixture
def computed(monkeypatch):
    """The file of each snapshot that has been analysed."""
    names, compute = [], cache.compute
    monkeypatch.setattr(cache, "compute", lambda each: names.extend(r.path.name for r, _ in each) or compute(each))
    return names


def test_a_recorders_leavings_cost_only_themselves(dataset, folder, samples, caplog):
    (folder / "a.bin").write_bytes(samples("..") + bytes(BYTES) + samples("."))
    (folder / "empty.bin").touch()
    (folder / "growing.bin").write_bytes(samples("...") + b"\1")
    (folder / "next.bin.part").write_bytes(samples("....."))
    (folder / "unpaired.sigmf-meta").write_text("{")
    found = dataset()
    assert [found.entry(row).recording.path.name for row in found.unlabelled] == ["a.bin"] * 3 + ["growing.bin"] * 3
    assert all(name in caplog.text for name in ("a.bin", "empty.bin", "unpaired"))
    assert len(survey(folder, Facts()).problems) == 3


def test_a_file_that_stays_cut_is_left_out_unless_a_label_needs_it(folder, samples, monkeypatch):
    monkeypatch.setattr(live, "SETTLED_S", -1)
    (folder / "cut.bin").write_bytes(samples("...") + b"\1")
    with pytest.raises(InputError, match="the file is cut"):
        read_station(folder)
    (folder / "a.bin").write_bytes(samples(".."))
    assert len(read_station(folder).entries) == 2
    (folder / "labels.csv").write_text("file,label\ncut,none")
    with pytest.raises(InputError, match="the file is cut"):
        read_station(folder)


def test_a_mast_that_has_heard_nothing_is_an_empty_dataset(dataset, folder):
    (folder / live.HOME).mkdir()
    assert dataset().holdings().model_dump(include={"input", "labels", "unlabelled"}) == {
        "input": "iq",
        "labels": {},
        "unlabelled": 0,
    }


def test_only_new_recordings_are_analysed_and_the_cache_does_not_grow(dataset, folder, samples, computed):
    for number in range(40):
        (folder / f"{number:02}.bin").write_bytes(samples("+" if number % 2 else ".."))
        (folder / f"{number - 20:02}.bin").unlink(missing_ok=True)
        found = dataset()
        first = found if number == 0 else first  # noqa: F821
        files = list(folder.parent.glob("cache/*/*"))
        assert len(files) <= cache.MOST_SEGMENTS
        assert sum(file.stat().st_size for file in files) <= 2 * len(found.places) * (cache.RECORD.itemsize + 8)
    assert len(computed) == 60
    expected, _ = cache.compute([(entry.recording, entry.snapshot) for entry in found.folder.entries])
    np.testing.assert_allclose(found.inputs.views(np.arange(30)), expected["views"], atol=0.1)
    assert first.inputs.views(np.arange(2)).any()  # A round that has its records open keeps them.


def test_a_file_that_could_not_be_read_is_tried_again(dataset, folder, samples, monkeypatch):
    def fail(*_):
        raise InputError("a.bin: Stale file handle")

    (folder / live.HOME).mkdir()
    (folder / "a.bin").write_bytes(samples(".."))
    with monkeypatch.context() as patch:
        patch.setattr("station.recordings.iq.IqRecording.read", fail)
        assert not len(dataset().unlabelled)
    assert len(dataset().unlabelled) == 2


def test_a_folder_past_the_limit_is_sampled_evenly_and_keeps_its_labels(folder, samples, monkeypatch):
    monkeypatch.setattr(folders, "MAX_ENTRIES", 10)
    (folder / "a.bin").write_bytes(samples("." * 32))
    (folder / "b.bin").write_bytes(samples("+++"))
    (folder / "labels.csv").write_text("file,label\nb.bin,multitone")
    entries = read_station(folder).entries
    assert [entry.label for entry in entries] == [None] * 8 + ["multitone"] * 3
    assert set(np.diff([entry.snapshot.index for entry in entries[:8]])) == {4}


def test_a_vast_recording_is_sampled_without_listing_it(folder):
    (folder / live.HOME).mkdir()
    with (folder / "a.bin").open("wb") as file:
        file.truncate(BYTES * 2**24)
    assert len(read_station(folder).entries) == 2**17


def test_a_labelled_file_outlives_the_recorders_deleting_it(watch, dataset, folder, record, caplog):
    paths = [record(name, "..+++.", 100 * number) for number, name in enumerate("abc")]
    (folder / "labels.csv").write_text("file,label,start_s,end_s\na,multitone,0.002,0.005\nc,none,0,0.001")
    watch()
    (folder / "labels.csv").write_text("file,label,start_s,end_s\na,multitone,0.002,0.005")
    watch()
    with (folder / "labels.csv").open("a") as table:
        table.write("\nb,none,0,0.001")  # too late
    samples = dataset().read(2)
    for path in paths:
        path.unlink()
        path.with_suffix(".sigmf-data").unlink()
    found = dataset()
    assert found.labels.tolist() == ["", "", "multitone", "multitone", "multitone", ""]
    assert found.entry(2).recording.path == paths[0]
    np.testing.assert_array_equal(found.read(2), samples)
    assert "a label is not used: there is no recording 'b'" in caplog.text
    assert len(list((folder / live.LINKS).iterdir())) == 2
