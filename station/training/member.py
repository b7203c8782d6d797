"""What training needs of a member, whichever network it is."""

from abc import ABC, abstractmethod

import numpy as np
from torch import Tensor, nn
from torch.nn import functional

from common.model.file import ModelCard
from common.settings.method import Training


class Network(nn.Module, ABC):
    details: nn.Linear | None
    fc: nn.Linear  # the last layer

    def __init__(self, card: ModelCard) -> None:
        super().__init__()
        self.card = card

    @abstractmethod
    def features(self, images: Tensor, details: Tensor) -> Tensor:
        """What enters the last layer."""

    @abstractmethod
    def floats(self) -> dict[str, Tensor]:
        """The tensors of `card.slots`."""

    @abstractmethod
    def stages(self) -> dict[str, nn.Module]:
        """The parts that `training.frozen` can name."""

    @abstractmethod
    def turnable(self) -> list[Tensor]:
        """The kernels that Muon may train."""

    def begin_training(self, training: Training, rng: np.random.Generator) -> None:
        self.train().requires_grad_()
        for name, stage in self.stages().items():
            if name in training.frozen:
                stage.eval().requires_grad_(False)
        for module in self.modules() if training.fixed_statistics else ():
            if getattr(module, "track_running_stats", False):
                module.eval()

    def head(self, features: Tensor) -> Tensor:
        return self.with_unknown(self.fc(features))

    def with_unknown(self, logits: Tensor) -> Tensor:
        return functional.pad(logits, (0, int(self.card.open_set)))

    def forward(self, images: Tensor, details: Tensor) -> Tensor:
        return self.head(self.features(images, details))
