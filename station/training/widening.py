"""A wider member that answers exactly as a narrow one does (Net2Net, Chen et al., 2016).

For the same processor time a narrow network learns far more, so pre-training is narrow and the rounds are wide.
"""

import numpy as np
import torch

from common.model.file import ModelCard
from station.training.network import Network, blank_network

UNEVENNESS = 0.5  # of the copies' outgoing weights. Even copies would get the same gradients, and stay copies.


def widened(narrow: Network, card: ModelCard, rng: np.random.Generator) -> Network:
    """Every channel is copied, and the copies share out its outgoing weights."""
    wide = blank_network(card)
    for source, target in zip(narrow.floats().values(), wide.floats().values(), strict=True):
        weights = source.cpu().numpy()[_originals(len(source), len(target))]
        if weights.ndim > 1:
            weights = _shared_out(weights, target.shape[1], rng)
        target.copy_(torch.from_numpy(weights))
    return wide


def _originals(narrow: int, wide: int) -> np.ndarray:
    return np.arange(wide) % narrow


def _shared_out(weights: np.ndarray, inputs: int, rng: np.random.Generator) -> np.ndarray:
    narrow = weights.shape[1]
    originals = _originals(narrow, inputs)
    copies = np.bincount(originals)[originals].reshape(-1, *[1] * (weights.ndim - 2)).astype(np.float32)
    noise = rng.standard_normal(weights[:, originals].shape, np.float32) * (UNEVENNESS * weights.std())
    surplus = np.zeros_like(weights)
    for start in range(0, inputs, narrow):
        surplus[:, : inputs - start] += noise[:, start : start + narrow]
    return (weights[:, originals] + noise - surplus[:, originals] / copies) / copies
