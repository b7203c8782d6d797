"""Muon (Jordan et al., 2024): momentum, made orthogonal, so that every direction of a convolution learns as fast."""

from collections.abc import Sequence

import torch
from torch import Tensor

from station.training.network import has_bfloat16

MOMENTUM = 0.8
FEWEST_ROWS_IN_BFLOAT16 = 128  # A smaller kernel gains nothing by it.
NEWTON_SCHULZ = (3.4445, -4.775, 2.0315)


class Muon:
    """For convolutions before BatchNorm. Only their direction matters, so each keeps its norm, and turns.

    torch's own takes no convolutions, and computes in bfloat16 even where the processor only emulates it.
    """

    def __init__(self, kernels: Sequence[Tensor]) -> None:
        self.kernels = kernels
        self.norms = [kernel.detach().norm() for kernel in kernels]
        self.momenta = [torch.zeros_like(kernel) for kernel in kernels]

    @torch.no_grad()
    def step(self, rate: Tensor) -> None:
        for kernel, norm, momentum in zip(self.kernels, self.norms, self.momenta, strict=True):
            if kernel.grad is None:  # The user's own network may have a layer that it does not use.
                continue
            momentum.lerp_(kernel.grad, 1 - MOMENTUM)
            ahead = _rows(kernel.grad.lerp_(momentum, MOMENTUM))
            turn = orthogonal(ahead.bfloat16() if has_bfloat16() and len(ahead) >= FEWEST_ROWS_IN_BFLOAT16 else ahead)
            _rows(kernel).addcmul_(turn, rate * norm, value=-(len(kernel) ** -0.5))
            kernel.mul_(norm / kernel.norm())
            kernel.grad = None


def orthogonal(matrix: Tensor) -> Tensor:
    """The same singular vectors, with the singular values pushed towards 1 by two steps of Newton and Schulz.

    A kernel is nine times as wide as it is high, so both steps are worked out on its small square.
    """
    square = matrix @ matrix.T
    energy = square.diagonal().sum() + 1e-24
    square /= energy
    first = _push(square)
    return (_push(first @ square @ first) @ first * energy.rsqrt()) @ matrix


def _push(square: Tensor) -> Tensor:
    a, b, c = NEWTON_SCHULZ
    push = torch.addmm(square, square, square, beta=b, alpha=c)
    push.diagonal().add_(a)
    return push


def _rows(kernel: Tensor) -> Tensor:
    """A kernel as a matrix with one row for each output, sharing its memory."""
    return (kernel if kernel.is_contiguous() else kernel.permute(0, 2, 3, 1)).view(len(kernel), -1)
