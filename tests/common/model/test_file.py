import numpy as np
import pytest
from safetensors.numpy import save_file

from common.classes import CLASSES
from common.errors import InputError
from common.model.file import Model, ModelCard, load_model, save_model
from station.training.network import from_flat

CARD = ModelCard(classes=CLASSES, width=1 / 16, input="iq")
MODEL = Model(CARD, [np.random.default_rng(seed).random(CARD.size, np.float32) for seed in range(11)])


def test_a_model_comes_back_whole_and_in_order(tmp_path):
    save_model(MODEL, tmp_path / "model.safetensors")
    model = load_model(tmp_path / "model.safetensors")
    assert model.card == CARD
    np.testing.assert_array_equal(model.members, MODEL.members)


def test_a_version_1_model_opens_whole_and_never_answers_unknown(tmp_path):
    card = (
        '{"classes":["none","chirp","hopper","modulated","multitone","pulsed","noise"],"width":0.0625,"input":"iq",'
        '"front_end":{"version":1,"fft_lengths":[16,64,512],"rows":64,"columns":32},"round":6}'
    )
    save_file({"member.0": MODEL.members[0]}, tmp_path / "old.safetensors", {"format_version": "1", "card": card})
    model = load_model(tmp_path / "old.safetensors")
    assert (model.card.answers, model.card.round) == (CLASSES, 6)
    np.testing.assert_array_equal(model.members, MODEL.members[:1])


def test_a_cut_file_and_a_newer_format_are_named(tmp_path):
    path = tmp_path / "model.safetensors"
    save_model(MODEL, path)
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(InputError, match="damaged"):
        load_model(path)
    save_file({}, path, {"format_version": "5"})
    with pytest.raises(InputError, match="newer jamwatch"):
        load_model(path)


def test_a_new_class_leaves_the_old_outputs_alone():
    grown = MODEL.with_classes(("none", "spoofer"))
    old, new = from_flat(MODEL.members[0], CARD).fc, from_flat(grown.members[0], grown.card).fc
    assert grown.card.classes == (*CLASSES, "spoofer")
    assert new.weight[:7].equal(old.weight)
    assert new.bias[:7].equal(old.bias)
    assert not new.weight[7].any()
