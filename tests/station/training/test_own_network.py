import zlib
from base64 import b64decode, b64encode

import numpy as np
import pytest
import torch
import torchvision
from onnx import GraphProto, TensorProto

from common.classes import CLASSES
from common.errors import InputError
from common.model.file import Model, ModelCard, load_model, save_model
from common.model.front_end import DETAILS, SHAPE
from common.protocol.compression import decode, encode
from common.user_code import anchored
from station.inference.calibration import Calibration
from station.inference.ensemble import Ensemble
from station.inference.export import export
from station.inference.runtime import InferenceSession
from station.training import network as networks
from station.training.network import from_flat, new_network, to_flat
from station.training.own_network import trace
from station.training.state_dicts import export_state_dicts

MOBILE = "torchvision.models:mobilenet_v3_small"
OWN = """
from torch import nn

def plain(num_classes, *ending, bias=True):
    return nn.Sequential(nn.Conv2d(3, 4, 32, 32), nn.Flatten(), nn.Linear(8, num_classes, bias), *ending)

def softened(num_classes): return plain(num_classes, nn.LogSoftmax(1))
def unbiased(num_classes): return plain(num_classes, bias=False)
def misfit(num_classes): return nn.Linear(5, num_classes)

class Wayward(nn.Module):
    def forward(self, x): return x * float(x.mean())

def wayward(num_classes): return nn.Sequential(Wayward(), plain(num_classes))
"""
IMAGES = torch.randn(3, *SHAPE, generator=torch.Generator().manual_seed(0))


@pytest.fixture
def own(tmp_path):
    (tmp_path / "own.py").write_text(OWN)
    return lambda name: anchored(f"own:{name}", tmp_path)


def untrained(source, members=1):
    card = ModelCard(classes=CLASSES, width=1, input="iq", open_set=False, network=trace(source))
    return Model(card, [to_flat(new_network(card, np.random.default_rng(seed), source)) for seed in range(members)])


def exported_answers(model, path):
    export(model, Calibration(threshold=0.5), path)
    return InferenceSession(path).run(["probabilities"], {"pictures": IMAGES.numpy()})[0]


def test_another_torchvision_network_is_exported_for_onnx_and_for_torchvision(tmp_path):
    save_model(untrained(MOBILE, members=2), tmp_path / "model.safetensors")
    model = load_model(tmp_path / "model.safetensors")
    for flat in model.members:
        flat += np.random.default_rng(0).normal(0, 0.05, flat.size).astype(np.float32)
    export_state_dicts(model, Calibration(threshold=0.5), tmp_path / "model.pt")
    saved, stock = torch.load(tmp_path / "model.pt"), torchvision.models.mobilenet_v3_small(num_classes=7).eval()
    votes = [(stock.load_state_dict(state), stock(IMAGES).softmax(1).detach().numpy())[1] for state in saved["members"]]
    assert saved["network"] == MOBILE
    assert np.abs(votes[0] - votes[1]).max() > 1e-3
    np.testing.assert_allclose(exported_answers(model, tmp_path / "model.onnx"), np.mean(votes, axis=0), atol=1e-5)


def test_stock_resnet18_loads_a_narrow_member_and_answers_as_it_does(tmp_path, monkeypatch):
    monkeypatch.setattr(networks, "has_bfloat16", lambda: False)
    card = ModelCard(classes=CLASSES, width=0.25, input="iq", open_set=False, details=DETAILS)
    ours, details = new_network(card, np.random.default_rng(0)).cpu(), torch.ones(3, DETAILS)
    export_state_dicts(Model(card, [to_flat(ours)]), Calibration(threshold=0.5), tmp_path / "model.pt")
    saved = torch.load(tmp_path / "model.pt")
    stock = torchvision.models.resnet18(num_classes=len(saved["classes"])).eval()
    stock.load_state_dict(saved["members"][0])
    torch.testing.assert_close(stock(IMAGES), ours(IMAGES, 0 * details), atol=1e-4, rtol=1e-3)
    stock.layer3.register_forward_pre_hook(lambda _, maps: maps[0] + (details @ saved["details"][0].T)[..., None, None])
    torch.testing.assert_close(stock(IMAGES), ours(IMAGES, details), atol=1e-4, rtol=1e-3)


def test_a_model_is_used_without_its_code_and_never_imports_what_it_names(own, tmp_path):
    model = untrained(own("plain"))
    expected = from_flat(model.members[0], model.card, own("plain")).cpu()(IMAGES, None).softmax(1).detach()
    (tmp_path / "own.py").write_text("raise SystemExit('it was imported')")
    named = model.card.network.model_copy(update={"name": own("plain")})
    save_model(Model(model.card.model_copy(update={"network": named}), model.members), tmp_path / "model.safetensors")
    opened = load_model(tmp_path / "model.safetensors")
    np.testing.assert_allclose(exported_answers(opened, tmp_path / "model.onnx"), expected, atol=1e-5)
    export_state_dicts(opened, Calibration(threshold=0.5), tmp_path / "model.pt")
    with pytest.raises(InputError, match="set `network`"):
        from_flat(opened.members[0], opened.card)


def test_a_models_graph_may_read_no_other_file(own):
    model = untrained(own("plain"))
    graph = GraphProto.FromString(zlib.decompress(b64decode(model.card.network.graph)))
    graph.initializer.add(name="elsewhere", data_location=TensorProto.EXTERNAL)
    for text, reason in (
        (b64encode(zlib.compress(graph.SerializeToString())), "plain operators"),
        (b"AAAA", "damaged"),
    ):
        network = model.card.network.model_copy(update={"graph": text.decode()})
        with pytest.raises(InputError, match=reason):
            Ensemble(Model(model.card.model_copy(update={"network": network}), model.members)).loaded()


def test_its_changes_are_compressed_too(own):
    card = untrained(own("plain")).card
    change = np.random.default_rng(0).uniform(-1, 1, card.size).astype(np.float32)
    data = encode(change, card.architecture, 4)
    assert len(data) < change.nbytes / 6
    np.testing.assert_allclose(decode(data, card.architecture, card.size), change, atol=0.5 / 7 + 1e-6)


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("softened", "last step"),
        ("unbiased", "with a bias"),
        ("misfit", "that takes"),
        ("wayward", "answers otherwise"),
    ],
)
def test_a_network_that_cannot_serve_is_refused(own, name, reason):
    with pytest.raises(InputError, match=reason):
        trace(own(name))
