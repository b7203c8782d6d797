"""Run folders can be moved, repeated and mistyped, and nothing is lost."""

import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
import torch
from rich.console import Console

import jamwatch
from common.model.file import load_model
from common.offline import FLOWER
from jamwatch import InputError
from scenarios.runner.folder import run_folder
from scenarios.runner.loading import load_scenario
from station.events.export import outputs

QUIET = Console(quiet=True)


@pytest.fixture
def unlabelled(tmp_path):
    """A scenario whose mistake shows only once the run has begun."""
    (path := tmp_path / "plan.toml").write_text(
        'simulated = { clean_labels = 0, jammed_labels = 0, unlabelled = 2, test = 0 }\nstations = [{ name = "a" }]'
    )
    return path


def test_a_way_through_a_missing_folder_hides_no_existing_one(unlabelled, tmp_path):
    (tmp_path / "keep").mkdir()
    (mine := tmp_path / "keep" / "notes.csv").write_text("mine")
    with pytest.raises(InputError, match="exists already"):
        jamwatch.run(unlabelled, tmp_path / "runs" / ".." / "keep", flower=False, quiet=True)
    with pytest.raises(InputError, match="exists already"):
        outputs(tmp_path / "runs" / ".." / "keep" / "notes.csv", None)
    assert mine.read_text() == "mine"


@pytest.mark.parametrize("out", ["empty", "empty/new/run"])
def test_bad_input_takes_away_what_was_made_and_nothing_else(unlabelled, tmp_path, out):
    (tmp_path / "empty").mkdir()
    with pytest.raises(InputError, match="no station has a `none` label"):
        jamwatch.run(unlabelled, tmp_path / out, flower=False, quiet=True)
    assert list((tmp_path / "empty").iterdir()) == []


def test_a_folder_has_one_run_at_a_time(unlabelled, tmp_path):
    with run_folder(load_scenario(unlabelled), tmp_path / "run", QUIET) as run:
        with pytest.raises(InputError, match="in use by another run"):
            jamwatch.run(unlabelled, run.path, resume=True, flower=False, rounds=9)
        assert load_scenario(run.scenario).rounds == 6


def test_a_moved_run_resumes_and_repeats_with_no_trace_of_its_old_place(tiny, tiny_run, tmp_path):
    options = {"flower": False, "quiet": True}
    first = jamwatch.run(tiny, tmp_path / "first", rounds=1, baselines=False, **options)
    moved = first.path.rename(tmp_path / "moved")
    shutil.rmtree(moved / "simulated" / "east")
    resumed = jamwatch.run(moved / "scenario.toml", moved, resume=True, rounds=2, **options)
    np.testing.assert_array_equal(load_model(resumed.model).members, load_model(tiny_run.model).members)
    with run_folder(load_scenario(moved / "scenario.toml"), tmp_path / "again", QUIET) as again:
        assert again.simulated("west").is_dir()
    assert not first.path.exists()


def test_overrides_of_a_runs_scenario_do_what_they_do_to_the_original(tiny, tiny_run):
    overrides = {"method": "paper", "simulated.test": 7}
    original, repeated = (load_scenario(source, overrides) for source in (tiny, tiny_run.scenario))
    assert (repeated.training.optimizer, repeated.training.steps) == ("sgd", 3)
    assert repeated == original.model_copy(update={"training": original.training.model_copy(update={"batch": 64})})


def test_a_deployments_run_points_to_the_stations_own_state(tiny_run, tmp_path):
    shutil.copy(tiny_run.model, tmp_path)
    with pytest.raises(InputError, match="name its state/ folder"):
        jamwatch.classify(tmp_path, tiny_run.simulated("west"), station="west")


def test_installing_turns_flowers_reports_off_and_importing_leaves_home_alone():
    environment = {key: value for key, value in os.environ.items() if key not in FLOWER}
    script = f"import os, jamwatch, scenarios.flower_app; print(*(os.environ[key] for key in {[*FLOWER, 'HOME']}))"
    done = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True)
    assert done.stdout.split() == [*FLOWER.values(), os.environ["HOME"]]


def test_a_run_leaves_torchs_threads_as_they_were(tiny, tmp_path):
    before = torch.get_num_threads()
    torch.set_num_threads(3)
    jamwatch.run(tiny, tmp_path / "run", flower=False, quiet=True, rounds=0, baselines=False, pretraining={"steps": 1})
    after = torch.get_num_threads()
    torch.set_num_threads(before)
    assert after == 3
