"""Teaching a class that has five labels: more examples of it, and an output that starts in the right place."""

import numpy as np
import torch

from common.signals import from_db, power
from station.learning.lesson import Batch
from station.learning.network import Network, to_device
from station.learning.training import loss

WEAKEST_JNR_DB = -6
IMPRINT_STEPS = 150
IMPRINT_RATE = 0.03
IMPRINT_DECAY = 1e-3


def transplant(jammed: np.ndarray, background: np.ndarray, jnr: float, rng: np.random.Generator) -> np.ndarray:
    """The jammer of `jammed`, whose linear JNR is about `jnr`, as if farther away over `background`.

    Both hold the same receiver's noise, so mixing them in shares that add up to 1 leaves that noise as it was.
    """
    share = from_db(-rng.uniform(0, max(10 * np.log10(max(jnr, 1e-9)) - WEAKEST_JNR_DB, 0)))
    jammed = np.roll(jammed, rng.integers(jammed.shape[-1]), axis=-1)
    if jammed.shape != background.shape:
        return jammed
    if jammed.ndim == 1:
        return (
            jammed * (share * (1 + jnr) / power(jammed)) ** 0.5 + background * ((1 - share) / power(background)) ** 0.5
        )
    return jammed * (share * (1 + jnr) / jammed.mean()) + background * ((1 - share) / background.mean())


def imprint(member: Network, batch: Batch, outputs: np.ndarray) -> None:
    """Fit the last layer's rows for the classes marked in `outputs` to `batch`, with all else held still.

    A round's few steps would leave a new output silent for many rounds.
    """
    head, rows = member.fc, to_device(outputs)
    with torch.no_grad():
        features = member.features(to_device(batch.images))
    centre = features.mean(dim=0)
    scale = (features - centre).square().mean().sqrt() + 1e-6
    weight = (head.weight * scale).detach().requires_grad_()
    bias = (head.bias + head.weight @ centre).detach().requires_grad_()
    inputs, allowed, negative = (features - centre) / scale, to_device(batch.allowed), to_device(batch.negative)
    optimizer = torch.optim.Adam([weight, bias], IMPRINT_RATE)
    for _ in range(IMPRINT_STEPS):
        optimizer.zero_grad()
        (loss(inputs @ weight.T + bias, allowed, negative).mean() + IMPRINT_DECAY * weight.square().sum()).backward()
        for tensor in (weight, bias):
            assert tensor.grad is not None
            tensor.grad[~rows] = 0
        optimizer.step()
    with torch.no_grad():
        head.weight[rows] = weight[rows] / scale
        head.bias[rows] = (bias - weight @ centre / scale)[rows]
