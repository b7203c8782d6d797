import zlib

import numpy as np
import pytest

from common.classes import CLASSES
from common.model.file import ModelCard
from common.model.layout import head_start, layers
from common.protocol.compression import Feedback, decode, encode

WIDTH = 0.25
SIZE = ModelCard(classes=CLASSES, width=WIDTH, input="iq").size


@pytest.fixture
def change():
    return np.random.default_rng(0).standard_normal(SIZE, np.float32)


def test_the_layout_is_that_of_torchvisions_resnet18():
    import torch
    from torchvision.models import resnet18

    with torch.device("meta"):
        tensors = {name: t for name, t in resnet18().state_dict().items() if t.is_floating_point()}
    ends = np.cumsum([tensor.numel() for tensor in tensors.values()]).tolist()
    places = {name: slice(end - t.numel(), end) for (name, t), end in zip(tensors.items(), ends, strict=True)}
    kernels = [(len(tensor), places[name]) for name, tensor in tensors.items() if tensor.ndim == 4]
    assert [(layer.rows, layer.kernel) for layer in layers(1.0)] == kernels
    assert [layer.variances for layer in layers(1.0)] == [places[name] for name in places if "running_var" in name]
    assert head_start(1.0) == places["fc.weight"].start


@pytest.mark.parametrize("bits", [2, 4, 8])
def test_kernels_are_off_by_half_a_step_at_most_and_the_rest_is_exact(change, bits):
    error = np.abs(decode(encode(change, WIDTH, bits), WIDTH, SIZE) - change)
    for layer in layers(WIDTH):
        steps = np.abs(change[layer.kernel]).reshape(layer.rows, -1).max(axis=1) / (2 ** (bits - 1) - 1)
        assert (error[layer.kernel].reshape(layer.rows, -1).max(axis=1) <= 0.5001 * steps).all()
        error[layer.kernel] = 0
    assert not error.any()


def test_32_bits_lose_nothing(change):
    change[layers(WIDTH)[3].kernel] = 0
    np.testing.assert_array_equal(decode(encode(change, WIDTH, 32), WIDTH, SIZE), change)


def test_four_bits_are_eight_times_fewer_and_a_frozen_stage_is_free(change):
    assert len(encode(change, WIDTH, 4)) < change.nbytes / 8
    change[layers(WIDTH)[-5].kernel.start : head_start(WIDTH)] = 0
    assert len(encode(change, WIDTH, 4)) < change.nbytes / 28


def test_feedback_keeps_the_error_of_many_rounds_at_that_of_one(change, tmp_path):
    feedback = Feedback(tmp_path, WIDTH, 4)
    sent = [decode(feedback.compress([change.copy()], r + 1, r)[0], WIDTH, SIZE) for r in range(10)]
    assert np.std(sum(sent) - 10 * change) < 1.1 * np.std(sent[0] - change)
    assert len(list(tmp_path.iterdir())) == 2
    np.testing.assert_array_equal(decode(feedback.compress([change.copy()], 10, 9)[0], WIDTH, SIZE), sent[-1])


def test_a_damaged_or_foreign_remainder_is_done_without(change, tmp_path):
    small = np.ones(head_start(WIDTH / 2), np.float32)
    Feedback(tmp_path, WIDTH / 2, 4).compress([small], 1, 0)
    assert Feedback(tmp_path, WIDTH, 4).compress([change.copy()], 2, 1) == [encode(change, WIDTH, 4)]
    for file in tmp_path.iterdir():
        file.write_bytes(b"damaged")
    assert Feedback(tmp_path, WIDTH, 4).compress([change.copy()], 3, 2) == [encode(change, WIDTH, 4)]


def test_bytes_of_anything_else_are_refused(change):
    good = encode(change, WIDTH, 4)
    for bad in (b"", b"junk", good[:-9], encode(change[:-1], WIDTH, 4), zlib.compress(bytes(10**7))):
        with pytest.raises(ValueError, match=r"."):
            decode(bad, WIDTH, SIZE)
