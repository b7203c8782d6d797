"""What a researcher swaps takes effect in a whole run, and none of it falls back to plain training."""

import runpy
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

import jamwatch
from common.errors import InputError
from common.model.file import load_model
from common.model.layout import MEAN, VARIANCE
from common.protocol.messages import Task
from scenarios.benchmarks.federation.strategies import epsilon
from station.client.model_sync import Identity, serve
from station.training import loop

SCRIPTS = Path(__file__).parents[2] / "scenarios" / "scripts"
BARE = {"inject": False, "transplant": False, "harmless": False, "odd_share": 0, "steps": 2, "batch": 8}
NETWORK = """
from torch import nn

def small(num_classes):
    body = [nn.Conv2d(3, 8, 4, 4, bias=False), nn.BatchNorm2d(8), nn.ReLU(), nn.AdaptiveMaxPool2d(1), nn.Flatten()]
    return nn.Sequential(*body, nn.Dropout(0.2), nn.Linear(8, num_classes))
"""


@pytest.fixture
def brief(tiny_run, tmp_path):
    """One short round of one member at the tiny run's station `west`, from that run's model."""
    west = tiny_run.simulated("west")
    (path := tmp_path / "brief.toml").write_text(
        f'start_from = "{tiny_run.path}"\ncache = "{tmp_path / "cache"}"\nmembers = 1\nrounds = 1\nbaselines = false\n'
        f'gate.models = false\nlink.bits = 32\nstations = [{{ name = "west", data = "{west}" }}]\n[training]\n'
        + "".join(f"{key} = {str(value).lower()}\n" for key, value in BARE.items())
    )
    return path


@pytest.fixture
def change(brief, tiny_run, tmp_path_factory):
    """What that round does to the member, under some settings."""

    def of(**settings):
        run = jamwatch.run(brief, tmp_path_factory.mktemp("run"), flower=False, quiet=True, **settings)
        return load_model(run.model).members[0] - load_model(tiny_run.model).members[0]

    return of


@pytest.fixture
def steps(monkeypatch):
    """For each training step: the probabilities, the allowed classes, the negative rows and the logits' gradient."""
    seen, loss = [], loop.loss

    def watched(logits, allowed, negative):
        logits.register_hook(lambda slope: seen.append((logits.detach().softmax(1), allowed, negative, slope)))
        return loss(logits, allowed, negative)

    monkeypatch.setattr(loop, "loss", watched)
    return seen


def test_fixmatch_trains_on_unlabelled_snapshots_of_which_the_member_is_sure(change, steps):
    change(method="fixmatch", vote={"gamma": 0})
    assert {len(slope) for *_, slope in steps} == {4 * BARE["batch"]}
    for probabilities, allowed, _, slope in steps:
        extra = slice(BARE["batch"], None)
        torch.testing.assert_close(slope[extra], (probabilities - allowed.float())[extra] / (3 * BARE["batch"]))
    steps.clear()
    change(method="fixmatch", vote={"gamma": 1})
    assert max(len(slope) for *_, slope in steps) < 2 * BARE["batch"]


def test_negative_learning_pushes_down_the_classes_that_the_vote_has_ruled_out(change, steps):
    change(vote={"negative": True, "gamma": 1, "tau_n": 0.125, "guarded": False}, training={"balanced": False})
    assert any(negative.any() for _, _, negative, _ in steps)
    for probabilities, allowed, negative, slope in steps:
        p, out = probabilities[negative], ~allowed[negative]
        odds = out * p / (1 - p) / out.sum(1, keepdim=True) / negative.sum()  # of the mean of -log(1 - p)
        torch.testing.assert_close(slope[negative], odds - p * odds.sum(1, keepdim=True), atol=1e-5, rtol=1e-3)


def test_fedprox_holds_a_station_near_the_rounds_model(change, tiny_run):
    kernels = [slot.place for slot in load_model(tiny_run.model).card.slots.values() if slot.is_kernel]
    strategies = "FedAvg", {"name": "FedProx", "proximal_mu": 100}
    free, held = (np.linalg.norm(change(strategy=s, training={"steps": 8})[np.r_[*kernels]]) for s in strategies)
    assert held < free / 2


def test_a_station_clips_its_own_change_and_keeps_its_statistics(change, tiny_run):
    private = {"name": "DifferentialPrivacyClientSideFixedClipping", "noise_multiplier": 0, "clipping_norm": 0.05}
    assert np.linalg.norm(change(strategy=private)) == pytest.approx(0.05, rel=1e-3)
    slots = load_model(tiny_run.model).card.slots
    statistics = np.r_[*(slot.place for name, slot in slots.items() if name.endswith((MEAN, VARIANCE)))]
    assert not change(training={"fixed_statistics": True})[statistics].any()


def test_the_users_network_is_trained_resumed_and_then_used_without_its_code(tiny_run, tmp_path):
    (code := tmp_path / "mine.py").write_text(NETWORK)
    west = tiny_run.simulated("west")
    (plan := tmp_path / "plan.toml").write_text(
        f'network = "mine:small"\nstrategy = "FedAvgM"\nstations = [{{ name = "west", data = "{west}" }}]'
    )
    settings = {"members": 2, "training": BARE, "pretraining": BARE, "baselines": False, "cache": tmp_path / "cache"}
    settings |= {"flower": False, "quiet": True, "gate": {"models": False}}
    whole = jamwatch.run(plan, tmp_path / "whole", rounds=2, **settings)
    first = load_model(jamwatch.run(plan, tmp_path / "resumed", rounds=1, **settings).model)
    resumed = load_model(jamwatch.run(plan, tmp_path / "resumed", rounds=2, resume=True, **settings).model)
    np.testing.assert_array_equal(resumed.members, load_model(whole.model).members)
    assert (resumed.members[0] != first.members[0]).mean() > 0.5
    assert (resumed.card.network.name, resumed.card.features) == ("mine:small", 8)
    with pytest.raises(InputError, match="another `network`"):
        jamwatch.run(plan, tmp_path / "other", start_from=tiny_run.path, **settings)
    code.unlink()
    assert len(list(jamwatch.classify(whole.path, west / "test.sigmf-meta", station="west"))) == 40


def test_a_deployed_station_runs_only_the_code_that_its_operator_has_put_there(tiny_run, tmp_path):
    (code := tmp_path / "mine.py").write_text(NETWORK)
    scenario = tiny_run.settings.model_copy(update={"network": f"{code}:small"})
    task = Task(step="prepare", station=scenario.stations[1], scenario=scenario, run=Path())
    identity = Identity("west", tiny_run.simulated("west"), tmp_path / "west" / "state")
    assert "its operator must allow that" in serve(task, [], identity)[0].failure
    (allowed := tmp_path / "west" / "code").mkdir(parents=True)
    (allowed / "mine.py").write_text(NETWORK)
    assert identity.localised(task).scenario.network == f"{allowed}/mine.py:small"


def script(name, *arguments, monkeypatch):
    monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
    return runpy.run_path(str(SCRIPTS / name), run_name="__main__")


def test_the_script_with_a_vote_of_its_own(brief, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    found = script("own_vote.py", brief, monkeypatch=monkeypatch)
    assert found["run"].results.stations["west"].rounds[0].vote.voted == 40
    sure = np.array([[[0.1, 0.9], [0.9, 0.1]], [[0.2, 0.8], [0.6, 0.4]], [[0.9, 0.1], [0.1, 0.9]]])
    assert found["sure_majority"](sure).tolist() == [1, -1]


def test_the_script_with_a_strategy_of_its_own(brief, change, tiny_run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run = script("own_strategy.py", brief, monkeypatch=monkeypatch)["run"]
    assert run.settings.strategy.name.endswith("own_strategy.py:Midrange")
    own = load_model(run.model).members[0] - load_model(tiny_run.model).members[0]
    np.testing.assert_allclose(own, change(), atol=1e-5)  # Of one station, the midrange is the mean.


def test_the_script_with_data_and_classes_of_its_own(tmp_path, monkeypatch):
    settings = ["width=0.125", "members=1", "rounds=1", "pretraining.steps=60", "training.steps=2", "baselines=false"]
    run = script("own_data.py", tmp_path, *settings, monkeypatch=monkeypatch)["run"]
    assert load_model(run.model).card.classes == ("none", "tone", "ramp")
    assert run.results.stations["south"].final.errors < 12  # of 60, where guessing makes 40


def test_epsilon_composes_and_lies_just_below_the_classical_bound():
    assert epsilon(20, 4) == pytest.approx(epsilon(10, 1))
    assert 0.6 < epsilon(10, 1) / (np.sqrt(2 * np.log(1.25 / 1e-5)) / 10) < 1
