"""What the members say about snapshots."""

from collections.abc import Sequence

import numpy as np
import torch

from common.parallel import in_threads
from station.floor import Pictures
from station.learning.network import Network, to_device

BATCH = 64
SURE_OF_NONE = 0.95


def member_logits(
    members: Sequence[Network],
    pictures: Pictures,
    rows: np.ndarray,
    passes: int = 0,
    dropout: float = 0,
    rng: np.random.Generator | None = None,
) -> np.ndarray:
    """(members, passes, rows, classes). With no `passes` there is one, without dropout."""
    batches = _batches(rows)
    seeds = rng.spawn(len(batches)) if passes and rng else [None] * len(batches)

    @torch.inference_mode()
    def ask(index: int) -> np.ndarray:
        images = to_device(pictures.images(batches[index]))
        logits = []
        for member in members:
            features = member.features(images)
            logits.append(torch.stack([member.head(features, dropout, seeds[index]) for _ in range(passes or 1)]))
        return torch.stack(logits).cpu().numpy()

    nothing = np.empty((len(members), passes or 1, 0, members[0].fc.out_features), np.float32)
    return np.concatenate([nothing, *in_threads(ask, range(len(batches)))], axis=2)


def probabilities(members: Sequence[Network], pictures: Pictures, rows: np.ndarray) -> np.ndarray:
    """The ensemble's mean softmax, (rows, classes). Where the first member is sure of `none`, the others rest."""

    @torch.inference_mode()
    def ask(batch: np.ndarray) -> np.ndarray:
        images = to_device(pictures.images(batch))
        mean = members[0](images).softmax(dim=1)
        unsure = mean[:, 0] < SURE_OF_NONE
        if unsure.any():
            images = images[unsure].contiguous(memory_format=torch.channels_last)
            mean[unsure] = sum((member(images).softmax(dim=1) for member in members[1:]), mean[unsure]) / len(members)
        return mean.cpu().numpy()

    return np.concatenate([np.empty((0, members[0].fc.out_features), np.float32), *in_threads(ask, _batches(rows))])


def _batches(rows: np.ndarray) -> list[np.ndarray]:
    return [rows[start : start + BATCH] for start in range(0, len(rows), BATCH)]
