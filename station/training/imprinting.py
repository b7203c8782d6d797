"""A head start for the output of a new class."""

import numpy as np
import torch

from station.training.batches import Batch
from station.training.loop import loss
from station.training.network import Network, to_device

IMPRINT_STEPS = 150
IMPRINT_RATE = 0.03
IMPRINT_DECAY = 1e-3


def imprint(member: Network, batch: Batch, outputs: np.ndarray) -> None:
    """Fit the last layer's rows for the classes marked in `outputs` to `batch`, with all else held still.

    A round's few steps would leave a new output silent for many rounds.
    """
    head, rows = member.fc, to_device(outputs[: len(member.card.classes)])
    with torch.no_grad():
        features = member.features(to_device(batch.images), to_device(batch.details))
    centre = features.mean(dim=0)
    scale = (features - centre).square().mean().sqrt() + 1e-6
    weight = (head.weight * scale).detach().requires_grad_()
    bias = (head.bias + head.weight @ centre).detach().requires_grad_()
    inputs, allowed, negative = (features - centre) / scale, to_device(batch.allowed), to_device(batch.negative)
    optimizer = torch.optim.Adam([weight, bias], IMPRINT_RATE)
    for _ in range(IMPRINT_STEPS):
        optimizer.zero_grad()
        logits = member.with_unknown(inputs @ weight.T + bias)
        (loss(logits, allowed, negative).mean() + IMPRINT_DECAY * weight.square().sum()).backward()
        for tensor in (weight, bias):
            assert tensor.grad is not None
            tensor.grad[~rows] = 0
        optimizer.step()
    with torch.no_grad():
        head.weight[rows] = weight[rows] / scale
        head.bias[rows] = (bias - weight @ centre / scale)[rows]
