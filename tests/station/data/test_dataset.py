import shutil

import numpy as np
import pytest

from common.settings.scenario import StationSpec
from station.data import cache as store
from station.data.dataset import open_dataset, open_sample


@pytest.fixture
def folder(tiny_run, tmp_path):
    return shutil.copytree(tiny_run.simulated("west"), tmp_path / "west")


def site_of(folder, **settings):
    return open_dataset(StationSpec(name="west", data=folder, **settings), 0, folder.parent / "cache")


def test_spectrograms_are_made_once_and_survive_a_change_of_labels(folder, monkeypatch):
    before = site_of(folder)
    monkeypatch.setattr(store, "compute", lambda _: pytest.fail("computed again"))
    with (folder / "labels.csv").open("a") as labels:
        labels.write("unlabelled.sigmf-meta,interference,0,0.001,train\n")
    after = site_of(folder)
    np.testing.assert_array_equal(after.inputs.records[:]["views"], before.inputs.records[:]["views"])
    assert len(after.labelled) == len(before.labelled) + 1


def test_the_cache_notices_a_changed_file_of_the_same_size(folder):
    before = site_of(folder)
    data = folder / "test.sigmf-data"
    data.write_bytes(np.roll(np.fromfile(data, np.uint8), 4000).tobytes())
    changed = (site_of(folder).inputs.records[:]["views"] != before.inputs.records[:]["views"]).any(axis=(1, 2, 3))
    np.testing.assert_array_equal(changed, before.held_out)


def test_the_cache_notices_another_format(tmp_path):
    folder = tmp_path / "raw"
    folder.mkdir()
    np.random.default_rng(0).normal(0, 20, 8000).astype(np.int8).tofile(folder / "a.bin")
    inputs = []
    for mirrored in ("false", "true"):
        (folder / "station.toml").write_text(f'format = "ci8"\nsample_rate_hz = 4e6\nmirrored = {mirrored}')
        inputs.append(site_of(folder).inputs.records[:]["views"])
    assert not np.array_equal(*inputs)


def test_a_sample_of_all_entries_is_the_dataset(folder):
    whole = site_of(folder)
    sample = open_sample(whole.folder, whole.places)
    np.testing.assert_array_equal(sample.labels, whole.labels)
    np.testing.assert_allclose(sample.inputs.floors, whole.inputs.floors, atol=0.01)


def test_parts_share_the_snapshots_and_the_few_labels(folder):
    parts = [site_of(folder, parts=2, part=part, label_fraction=0.5) for part in (1, 2)]
    assert sorted(np.concatenate([part.places for part in parts])) == list(range(len(site_of(folder).places)))
    assert sorted(len(part.clean) for part in parts) == [3, 4]
