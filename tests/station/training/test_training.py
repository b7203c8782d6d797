from itertools import islice

import numpy as np
import pytest
import torch
import torchvision

from common.classes import CLASSES
from common.model.file import Model, ModelCard
from common.model.front_end import DETAILS, SHAPE
from common.settings.method import METHODS, Training
from scenarios.benchmarks.speed import plain
from station.data.examples import Examples, allowed_classes
from station.floor import Floor, Inputs
from station.inference.ensemble import Ensemble
from station.spectrogram import record
from station.training import network as networks
from station.training.batches import batches
from station.training.loop import fit, learning_rate, loss, step_count
from station.training.muon import Muon, orthogonal
from station.training.network import from_flat, new_network, to_device, to_flat
from station.training.widening import widened

PAPER = Training(**METHODS["paper"]["training"])


def card(width, details=DETAILS):
    return ModelCard(classes=CLASSES, width=width, input="iq", open_set=False, details=details)


def tensors(examples):
    return to_device(examples.inputs.images(examples.rows)), to_device(examples.inputs.details(examples.rows))


def ensemble(member):
    return Ensemble(Model(member.card, [to_flat(member)]))


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def examples(rng):
    """Ninety flat inputs labelled `none`, and ten with a band labelled `noise`."""
    records = np.zeros(100, record())
    records["views"], records["details"] = rng.normal(0, 1, (100, *SHAPE)), rng.random((100, DETAILS))
    records["views"][90:, :, 28:36] += 10
    inputs = Inputs.of(records, np.zeros(100, int), [Floor(np.zeros(SHAPE[:2]))])
    return Examples(inputs, np.arange(100), allowed_classes(["none"] * 90 + ["noise"] * 10, CLASSES))


def test_a_full_width_member_is_torchvisions_resnet18(rng, monkeypatch):
    monkeypatch.setattr(networks, "has_bfloat16", lambda: False)
    theirs = torchvision.models.resnet18(num_classes=7).eval()
    ours = new_network(card(1.0, details=0), rng).cpu()
    ours.load_state_dict(theirs.state_dict())
    images = torch.randn(4, *SHAPE)
    torch.testing.assert_close(ours(images, None), theirs(images), atol=1e-4, rtol=1e-4)


def test_the_speed_baseline_computes_what_a_member_does(rng, monkeypatch):
    monkeypatch.setattr(networks, "has_bfloat16", lambda: False)
    ours, theirs = new_network(card(1.0), rng).cpu().eval(), plain.resnet()
    theirs.add_module("details", ours.details)
    theirs.load_state_dict(ours.state_dict())
    images, details = torch.randn(4, *SHAPE), torch.randn(4, DETAILS)
    [logits] = plain.predict([theirs], images.numpy(), details.numpy())
    torch.testing.assert_close(logits, ours.fc(ours.features(images, details)), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("width", [1 / 16, 0.3, 1])
def test_the_flat_array_holds_the_whole_member(width, rng):
    flat = rng.random(card(width).size, np.float32)
    np.testing.assert_array_equal(to_flat(from_flat(flat, card(width))), flat)


def test_losses_by_hand():
    logits = torch.tensor([[0.5, 0.3, 0.2]]).log().repeat(3, 1)
    allowed = allowed_classes(["chirp", "interference", "none"], CLASSES[:3])
    found = loss(logits, torch.from_numpy(allowed), torch.tensor([False, False, True]))
    assert found.tolist() == pytest.approx(-np.log([0.3, 0.5, np.sqrt(0.7 * 0.8)]), abs=1e-5)


def test_the_papers_schedule():
    assert (step_count(PAPER, 66, round_=1), step_count(PAPER, 640, round_=2)) == (100 * 2, 20 * 10)
    rates = [learning_rate(PAPER, epoch, 100) for epoch in (0, 59, 60, 79, 80)]
    assert rates == pytest.approx([1e-2, 1e-2, 1e-3, 1e-3, 1e-4])


def test_balanced_batches_are_half_clean_and_epochs_show_everything_once(examples, rng):
    assert {batch.allowed[:, 0].sum() for batch in islice(batches([examples], Training(), rng), 5)} == {8}
    epoch = np.concatenate([batch.allowed for batch in islice(batches([examples], PAPER, rng), 2)])
    np.testing.assert_array_equal(epoch.sum(axis=0), examples.allowed.sum(axis=0))


def test_a_new_class_rides_on_top_of_a_balanced_batch(examples, rng):
    allowed = allowed_classes(["none"] * 50 + ["spoofer"] * 49 + ["noise"], (*CLASSES, "spoofer"))
    for batch in islice(batches([Examples(examples.inputs, examples.rows, allowed)], Training(), rng), 5):
        assert batch.allowed.sum(axis=0).tolist() == [8, 0, 0, 0, 0, 0, 8, 2]


def test_a_step_made_orthogonal_in_bfloat16_points_the_same_way():
    draws = torch.Generator().manual_seed(0)
    left, right, noise = (torch.randn(shape, generator=draws) for shape in ((128, 4), (4, 1152), (128, 1152)))
    exact, rounded = (orthogonal((1e-4 * left @ right + 1e-5 * noise).to(to)) for to in (torch.float32, torch.bfloat16))
    assert (exact - rounded).norm() < 0.05 * exact.norm()


def test_a_member_learns_and_frozen_stages_stay(examples, rng):
    member, training = new_network(card(0.125), rng), Training(learning_rate=0.01, blind_share=0)
    frozen = {name: tensor.clone() for name, tensor in member.layer4.state_dict().items() if tensor.ndim}
    fit(member, batches([examples], training, rng), 40, training, rng)
    answers = ensemble(member).probabilities(examples.inputs, examples.rows)
    np.testing.assert_array_equal(answers.argmax(axis=1), examples.allowed.argmax(axis=1))
    assert all(torch.equal(tensor, member.layer4.state_dict()[name]) for name, tensor in frozen.items())


@pytest.mark.parametrize("width", [0.125, 0.3, 0.5])
def test_a_widened_member_answers_the_same_with_weights_that_differ(width, examples, rng, monkeypatch):
    monkeypatch.setattr(networks, "has_bfloat16", lambda: False)
    narrow, training = new_network(card(0.125), rng), Training(frozen=())
    fit(narrow, batches([examples], training, rng), 3, training, rng)
    wide, given = widened(narrow, card(width), rng), tensors(examples)
    torch.testing.assert_close(wide(*given), narrow(*given), atol=2e-3, rtol=2e-3)
    assert len(wide.fc.weight[0].unique()) == wide.card.features


def test_muon_evens_out_singular_values_and_keeps_a_kernels_norm():
    values = torch.linalg.svdvals(orthogonal(torch.eye(3, 8) * torch.tensor([[1], [0.3], [0.1]])))
    assert values.max() / values.min() < 2
    kernel = torch.ones(4, 2, 3, 3).contiguous(memory_format=torch.channels_last)
    kernel.grad = torch.arange(72.0).view(4, 2, 3, 3).sin().contiguous(memory_format=torch.channels_last)
    slope = kernel.grad.clone()
    Muon([kernel]).step(torch.tensor(0.1))
    assert kernel.norm() == pytest.approx(72**0.5)
    assert ((kernel - 1) * slope).sum() < 0


@pytest.mark.parametrize(("width", "tolerance"), [(0.125, 1e-3), (0.5, 0.05)])
def test_onnx_runtime_agrees_with_torch_in_floats_and_in_8_bits(width, tolerance, examples, rng, monkeypatch):
    monkeypatch.setattr(networks, "has_bfloat16", lambda: False)
    member, training = new_network(card(width), rng), Training(frozen=(), batch=8)
    fit(member, batches([examples], training, rng), 25, training, rng)
    ours = ensemble(member).features(examples.inputs, examples.rows)[0]
    theirs = member.features(*tensors(examples)).detach().cpu().numpy()
    assert np.linalg.norm(ours - theirs) < tolerance * np.linalg.norm(theirs)


def test_dropout_passes_differ_and_repeat_with_the_seed(examples, rng):
    member = new_network(card(0.125), rng)
    first, again = (
        ensemble(member).passes(examples.inputs, examples.rows, 5, 0.3, np.random.default_rng(1)) for _ in "12"
    )
    assert first.shape == (1, 5, 100, 7)
    assert first.std(axis=1).min() > 0
    np.testing.assert_array_equal(first, again)
