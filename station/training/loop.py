"""The one training loop, for pre-training, every method and every baseline."""

from collections.abc import Callable, Iterable
from contextlib import nullcontext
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
    network.begin_training(training, rng)
    rate, free = torch.zeros((), device=device()), [own for own in network.parameters() if own.requires_grad]
    turned = [kernel for kernel in network.turnable() if kernel.requires_grad and training.optimizer == "muon"]
    muon = Muon(turned)
    optimizer = _optimizer([own for own in free if not any(own is kernel for kernel in turned)], rate, training)
    anchors = [(own, own.detach().clone()) for own in free if training.proximal_mu]

    def descend(
        images: Tensor, details: Tensor, allowed: Tensor, negative: Tensor, weight: Tensor, kept: Tensor
    ) -> None:
        total = loss(network.head(network.features(images, details) * kept), allowed, negative) @ weight
        for own, start in anchors:  # FedProx (Li et al., 2020)
            total = total + training.proximal_mu / 2 * (own - start).square().sum()
        total.backward()
        muon.step(rate * MUON_GAIN)
        optimizer.step()
        optimizer.zero_grad()

    # The user's own code may do what a CUDA graph cannot record.
    with nullcontext(descend) if network.card.network else replayed(descend, device()) as take_step:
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
