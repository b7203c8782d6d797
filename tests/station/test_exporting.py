import json

import numpy as np
import torch

from common.model_file import load_model
from station.classifier import Classifier
from station.learning import network
from station.learning.alarm import decide
from station.learning.ensemble import SURE_OF_NONE
from station.learning.runtime import InferenceSession
from station.site import open_site


def test_the_exported_model_gives_the_labels_of_torch_and_of_classify(tiny_run, cli, tmp_path, monkeypatch):
    monkeypatch.setattr(network, "has_bfloat16", lambda: False)
    done = cli("export", tiny_run.path, "--station", "west", "--out", tmp_path / "west.onnx")
    assert done.returncode == 0, done.stderr
    exported = InferenceSession(tmp_path / "west.onnx")
    facts = exported.get_modelmeta().custom_metadata_map
    lab = open_site(tiny_run.settings.stations[0], 0, tmp_path)
    images = lab.pictures.images(lab.labelled)
    probabilities, label = exported.run(["probabilities", "label"], {"pictures": images})

    model = load_model(tiny_run.model)
    with torch.no_grad():
        members = (network.from_flat(flat, model.card) for flat in model.members)
        votes = np.array([member(network.to_device(images)).softmax(dim=1).cpu().numpy() for member in members])
    expected = np.where(votes[0, :, :1] < SURE_OF_NONE, votes.mean(axis=0), votes[0])
    np.testing.assert_allclose(probabilities, expected, atol=1e-3)
    np.testing.assert_array_equal(label[:, 0], decide(expected, json.loads(facts["calibration"])["threshold"]))

    names = np.array(json.loads(facts["answers"]))[label[:, 0]]
    assert len(set(names)) > 1
    assert names.tolist() == [each.label for each in Classifier(tiny_run.path, "west").decisions(lab.pictures)]
    assert json.loads(facts["card"])["front_end"]["fft_lengths"] == [16, 64, 512]


def test_export_writes_over_nothing_but_an_onnx_file(tiny_run, cli):
    done = cli("export", tiny_run.path, "--out", tiny_run.model)
    assert (done.returncode, ".onnx" in done.stderr) == (2, True)
    assert load_model(tiny_run.model).members
