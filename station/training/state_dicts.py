"""A run's members as state dicts, for programs that have torch and no jamwatch."""

from pathlib import Path

import torch
from torch import Tensor

from common.errors import InputError
from common.files import replacing
from common.model.file import Model
from common.model.layout import VARIANCE
from common.seeds import generator
from station.inference.calibration import Calibration
from station.training.members import widen

FORMAT_VERSION = 1
STOCK = "torchvision.models:resnet18"


def export_state_dicts(model: Model, calibration: Calibration, path: Path) -> None:
    """A narrow ResNet18 is widened to torchvision's, which changes no answer. That has no layer for the details."""
    card, members = model.card, model.members
    if not card.network and card.width > 1:
        raise InputError(
            f"this model has width {card.width}, more than torchvision's ResNet18 holds: export it as .onnx"
        )
    if not card.network and card.width < 1:
        card = card.model_copy(update={"width": 1.0})
        members = widen(model, card, [generator(0, "widen", index) for index in range(len(members))])
    states = [{name: torch.tensor(slot.of(flat)) for name, slot in card.slots.items()} for flat in members]
    content = {
        "format_version": FORMAT_VERSION,
        "network": card.network.name if card.network else STOCK,
        "classes": list(card.classes),
        "details": [state.pop("details.weight") for state in states if card.details],
        "members": [state | _counters(state) for state in states],
        "card": card.model_dump_json(),
        "calibration": calibration.model_dump_json(),
    }
    with replacing(path) as scratch, scratch.open("wb") as file:
        torch.save(content, file)


def _counters(state: dict[str, Tensor]) -> dict[str, Tensor]:
    batch_norms = (name.removesuffix(VARIANCE) for name in state if name.endswith(VARIANCE))
    return {f"{name}num_batches_tracked": torch.tensor(0) for name in batch_norms}
