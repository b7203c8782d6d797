"""Muon (Jordan et al., 2024): momentum, made orthogonal, so that every direction of a convolution learns as fast."""

from collections.abc import Sequence

import torch
from torch import Tensor

MOMENTUM = 0.8
ITERATIONS = 2
NEWTON_SCHULZ = (3.4445, -4.775, 2.0315)


class Muon:
    """For convolutions before BatchNorm. Only their direction matters, so each keeps its norm, and turns.

    torch's own takes no convolutions, and computes in bfloat16, which many processors only emulate.
    """

    def __init__(self, kernels: Sequence[Tensor]) -> None:
        self.kernels = kernels
        self.norms = [kernel.detach().norm() for kernel in kernels]
        self.momenta = [torch.zeros_like(kernel) for kernel in kernels]

    @torch.no_grad()
    def step(self, rate: Tensor) -> None:
        for kernel, norm, momentum in zip(self.kernels, self.norms, self.momenta, strict=True):
            assert kernel.grad is not None
            momentum.lerp_(kernel.grad, 1 - MOMENTUM)
            turn = orthogonal(_rows(kernel.grad.lerp_(momentum, MOMENTUM)))
            _rows(kernel).addcmul_(turn, rate * norm, value=-(len(kernel) ** -0.5))
            kernel.mul_(norm / kernel.norm())
            kernel.grad = None


def orthogonal(matrix: Tensor) -> Tensor:
    """The same singular vectors, with the singular values pushed towards 1."""
    a, b, c = NEWTON_SCHULZ
    matrix = matrix / (matrix.norm() + 1e-12)
    for _ in range(ITERATIONS):
        square = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(square, square, square, beta=b, alpha=c), matrix, beta=a)
    return matrix


def _rows(kernel: Tensor) -> Tensor:
    """A channels-last kernel as a matrix with one row for each output, sharing its memory."""
    return kernel.permute(0, 2, 3, 1).view(len(kernel), -1)
