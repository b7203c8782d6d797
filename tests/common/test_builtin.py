"""`builtin` wherever a run is named. A tiny model stands in for it, except in the test of the file itself."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import jamwatch
from common import builtin
from common.builtin import BUILTIN, builtin_run, named_run
from common.errors import InputError
from common.model.file import Model, load_model, save_model
from common.run_folder import RunFolder
from common.signals import oscillator, white_noise
from station.monitor.database import open_database
from station.monitor.loop import monitor

COUNT = 4000


@pytest.fixture
def stand_in(tiny_run, tmp_path, monkeypatch):
    model, run = load_model(tiny_run.model), RunFolder(tmp_path / "package")
    save_model(Model(model.card, [flat.astype(np.float16) for flat in model.members]), run.model)
    monkeypatch.setattr(builtin, "builtin_run", lambda: run)
    monkeypatch.chdir(tmp_path)
    return run


@pytest.fixture
def mast(tmp_path):
    """A folder with 32 snapshots of noise, 8 of a sweep 10 dB above it, and 8 of noise."""
    iq = white_noise(48 * COUNT, np.random.default_rng(0))
    iq[32 * COUNT : 40 * COUNT] += 10**0.5 * oscillator(0.8 * (np.arange(8 * COUNT) / 100 % 1 - 0.5))
    (folder := tmp_path / "mast").mkdir()
    (folder / "station.toml").write_text("sample_rate_hz = 4e6")
    iq.tofile(folder / "sky.cf32")
    return folder


def test_classify_and_monitor_take_the_name(stand_in, mast):
    assert list(jamwatch.classify("builtin", mast)) == list(jamwatch.classify(stand_in.path, mast))
    list(monitor(BUILTIN, mast, mast, once=True))
    with open_database(mast) as database:
        assert database.totals() == (48, 0)
    with pytest.raises(InputError, match="leave out --station"):
        jamwatch.classify("builtin", mast, station="west")


def test_a_run_starts_from_it_and_keeps_the_name(stand_in, tiny):
    settings = {"start_from": "builtin", "stations": [{"name": "west"}], "rounds": 0, "baselines": False}
    run = jamwatch.run(tiny, "run", flower=False, quiet=True, **settings)
    assert run.settings.start_from == BUILTIN
    np.testing.assert_array_equal(load_model(run.model).members, load_model(stand_in.model).members)


def test_a_users_own_run_of_that_name_comes_first(stand_in):
    assert named_run("builtin") == stand_in
    shutil.copytree(stand_in.path, "builtin")
    assert named_run("builtin").path == Path("builtin")


@pytest.mark.skipif(not builtin_run().model.exists(), reason="`make builtin` has not been run")
def test_the_model_in_the_package_is_small_and_names_a_sweep(mast):
    assert builtin_run().model.stat().st_size <= 6_000_000
    labels = [answer.label for answer in jamwatch.classify("builtin", mast)]
    assert labels == ["none"] * 32 + ["chirp"] * 8 + ["none"] * 8
