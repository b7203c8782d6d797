import json
from pathlib import Path

import numpy as np
import pytest
import torch

from common.model.file import Model, ModelCard, load_model
from common.signals import white_noise
from station.data.dataset import open_dataset
from station.floor import NO_FLOOR, Inputs, above_floor
from station.inference.calibration import Calibration
from station.inference.classifier import Classifier, open_model
from station.inference.decision import SURE_ALONE, decide
from station.inference.ensemble import Ensemble
from station.inference.export import export
from station.inference.runtime import InferenceSession
from station.spectrogram import record, spectrograms
from station.training import network


def test_the_exported_model_gives_the_labels_of_torch_and_of_classify(tiny_run, cli, tmp_path, monkeypatch):
    monkeypatch.setattr(network, "has_bfloat16", lambda: False)
    done = cli("export", tiny_run.path, "--station", "west", "--out", tmp_path / "west.onnx")
    assert done.returncode == 0, done.stderr
    exported = InferenceSession(tmp_path / "west.onnx")
    facts = exported.get_modelmeta().custom_metadata_map
    lab = open_dataset(tiny_run.settings.stations[0], 0, tmp_path)
    images, details = lab.inputs.images(lab.labelled), lab.inputs.details(lab.labelled)
    probabilities, label = exported.run(["probabilities", "label"], {"pictures": images, "details": details})

    model = load_model(tiny_run.model)
    with torch.no_grad():
        members = (network.from_flat(flat, model.card) for flat in model.members)
        votes = np.array(
            [member(*map(network.to_device, (images, details))).softmax(dim=1).cpu().numpy() for member in members]
        )
    expected = np.where(votes[0, :, :1] < SURE_ALONE, votes.mean(axis=0), votes[0])
    np.testing.assert_allclose(probabilities, expected, atol=1e-3)
    np.testing.assert_array_equal(label[:, 0], decide(expected, json.loads(facts["calibration"])["threshold"]))

    names = np.array(json.loads(facts["answers"]))[label[:, 0]]
    assert len(set(names)) > 1
    assert names.tolist() == [each.label for each in Classifier(tiny_run.path, "west").decisions(lab.inputs)]
    assert json.loads(facts["card"])["front_end"]["fft_lengths"] == [16, 64, 512]


def test_export_writes_over_nothing_but_an_onnx_file(tiny_run, cli):
    done = cli("export", tiny_run.path, "--out", tiny_run.model)
    assert (done.returncode, ".onnx" in done.stderr) == (2, True)
    assert load_model(tiny_run.model).members


@pytest.mark.parametrize(
    ("clean", "asked"),
    [
        ((0.94, 0.1, 0.1, 0.1), 1),
        ((0.88, 0.8, 0.1, 0.1), 2),
        ((0.55, 0.9, 0.99, 0.1), 3),
        ((0.8, 0.6, 0.5, 0.9), 4),
        ((0.3, 0.3, 0.3, 0.9), 4),
    ],
)
def test_members_are_asked_until_they_are_sure_of_none(clean, asked, tmp_path):
    card = ModelCard(classes=("none", "chirp"), width=1 / 16, input="iq", open_set=False)
    model = Model(card, [np.float32([*np.zeros(card.size - 2), *np.log([p, 1 - p])]) for p in clean])
    inputs = Inputs.of(np.zeros(1, record()), np.zeros(1, int), [NO_FLOOR])
    export(model, Calibration(threshold=0.5), path := tmp_path / "model.onnx")
    [exported] = InferenceSession(path).run(["probabilities"], {"pictures": inputs.images([0])})
    for answers in (exported, Ensemble(model).probabilities(inputs, np.arange(1))):
        assert answers[0, 0] == pytest.approx(np.mean(clean[:asked]), abs=1e-5)


@pytest.mark.parametrize("run", ["released", "new"])
def test_an_export_answers_from_spectrograms_alone(run, tiny_run, tmp_path):
    path = Path(__file__).parents[2] / "released" / "0.2.0" / "run" if run == "released" else tiny_run.path
    export(*open_model(path, None), tmp_path / "model.onnx")
    iq = [white_noise(10_000, np.random.default_rng(seed)) for seed in range(3)]
    pictures = above_floor(spectrograms(iq), np.float32([NO_FLOOR.level_db] * 3))
    [probabilities] = InferenceSession(tmp_path / "model.onnx").run(["probabilities"], {"pictures": pictures})
    assert probabilities.argmax(axis=1).tolist() == [0, 0, 0]
