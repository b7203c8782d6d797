"""The one training loop, for pre-training, every method and every baseline."""

from collections.abc import Callable, Iterable
from itertools import islice

import numpy as np
import torch
from torch import Tensor, nn

from common.settings.method import Training
from station.inference.ensemble import dropout_mask
from station.training.batches import Batch
from station.training.cuda_graphs import replayed
from station.training.muon import Muon
from station.training.network import Network, device, to_device

MOMENTUM = 0.9
MUON_GAIN = 6  # A convolution turns by this many times the learning rate, in radians.
WARM_UP = 0.2  # share of the steps


def step_count(training: Training, examples: int, round_: int) -> int:
    epochs = training.first_epochs if round_ == 1 and training.first_epochs else training.epochs
    return epochs * -(-examples // training.batch) or training.steps


def fit(
    network: Network,
    batches: Iterable[Batch],
    steps: int,
    training: Training,
    rng: np.random.Generator,
    stepped: Callable[[], None] = lambda: None,
) -> None:
    """Train `network` in place, and leave it ready to answer."""
    network.train().requires_grad_()
    for stage in training.frozen:
        getattr(network, stage).eval().requires_grad_(False)
    rate = torch.zeros((), device=device())
    free = {name: tensor for name, tensor in network.named_parameters() if tensor.requires_grad}
    # The last stage holds three quarters of the weights: making its steps orthogonal costs more than it gains.
    turned = [n for n in free if training.optimizer == "muon" and free[n].ndim == 4 and not n.startswith("layer4")]
    muon = Muon([free.pop(name) for name in turned])
    optimizer = _optimizer(list(free.values()), rate, training)

    def descend(
        images: Tensor, details: Tensor, allowed: Tensor, negative: Tensor, weight: Tensor, kept: Tensor
    ) -> None:
        (loss(network.head(network.features(images, details) * kept), allowed, negative) @ weight).backward()
        muon.step(rate * MUON_GAIN)
        optimizer.step()
        optimizer.zero_grad()

    with replayed(descend, device()) as take_step:
        for step, batch in enumerate(islice(batches, steps)):
            rate.fill_(learning_rate(training, step, steps))
            kept = dropout_mask((len(batch.images), network.card.features), training.dropout, rng)
            take_step(*map(to_device, (batch.images, batch.details, batch.allowed, batch.negative, batch.weight, kept)))
            stepped()
    network.eval()


def loss(logits: Tensor, allowed: Tensor, negative: Tensor) -> Tensor:
    """For each row, -log of the probability of its allowed classes: cross-entropy, where a label allows just one.

    Rows marked `negative` get the mean of -log(1 - p) over their ruled-out classes instead.
    """
    log_p = logits.log_softmax(dim=1)
    positive = -log_p.masked_fill(~allowed, -torch.inf).logsumexp(dim=1)
    ruled_out = -(torch.log1p(-log_p.exp() * (1 - 1e-6)) * ~allowed).sum(dim=1) / (~allowed).sum(dim=1)
    return torch.where(negative, ruled_out, positive)


def learning_rate(training: Training, step: int, steps: int) -> float:
    """One triangular cycle. For SGD, the paper's tenfold drops after 60 and 80 % of the steps."""
    if training.optimizer == "sgd":
        return training.learning_rate * 0.1 ** ((step >= 0.6 * steps) + (step >= 0.8 * steps))
    progress = (step + 0.5) / steps
    return training.learning_rate * min(progress / WARM_UP, (1 - progress) / (1 - WARM_UP))


def _optimizer(parameters: list[nn.Parameter], rate: Tensor, training: Training) -> torch.optim.Optimizer:
    if training.optimizer == "sgd":
        return torch.optim.SGD(parameters, rate, momentum=MOMENTUM, weight_decay=training.weight_decay, fused=True)
    return torch.optim.AdamW(parameters, rate, weight_decay=training.weight_decay, fused=True, capturable=rate.is_cuda)
