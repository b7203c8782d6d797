"""`model.safetensors`: one flat array for each member, and what is needed to use them."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from common.classes import CLASSES, UNKNOWN
from common.errors import InputError
from common.files import replacing
from common.model.front_end import DETAILS, FRONT_END
from common.model.layout import DETAIL_STAGE, Architecture, Slot, Traced, head_start, laid_out, layers, resnet18, slots

FORMAT_VERSION = "4"  # Version 1 had no `open_set`, version 2 no `details`, and version 3 no `listed` or `network`.
ABSENT_BIAS = -10  # A class that has just been added must not win before it has been taught.


class ModelCard(BaseModel, frozen=True):
    classes: tuple[str, ...]
    width: float
    input: Literal["iq", "spectrogram"]
    front_end: dict[str, Any] = FRONT_END
    round: int = 0
    joined: int = 0  # the round after which its latest class was added
    open_set: bool = True  # It was trained to score every class low for a jammer that is of none of them.
    details: int = 0  # how many numbers it takes beside the spectrograms
    listed: int = len(CLASSES)  # so many of the classes are the scenario's own list; stations have added the rest
    network: Traced | None = None  # the user's own, in place of ResNet18 of that `width`

    @property
    def architecture(self) -> Architecture:
        return self.network or self.width

    @property
    def new_classes(self) -> tuple[str, ...]:
        return self.classes[self.listed :]

    @property
    def answers(self) -> tuple[str, ...]:
        """What the members' outputs stand for. `unknown` has no weights, and a logit of 0."""
        return (*self.classes, UNKNOWN) if self.open_set else self.classes

    @property
    def features(self) -> int:
        return self.network.features if self.network else layers(self.width)[-1].rows

    @property
    def detail_weights(self) -> slice:
        """(channels, details): the details are added to every cell of the map that enters DETAIL_STAGE."""
        start = head_start(self.architecture)
        return slice(start, start + self.detail_channels * self.details)

    @property
    def detail_channels(self) -> int:
        return resnet18(self.width).stages[DETAIL_STAGE][0].first.inputs

    @property
    def size(self) -> int:
        """Floats in one member."""
        return self.detail_weights.stop + (self.features + 1) * len(self.classes)

    @property
    def slots(self) -> dict[str, Slot]:
        """All of a member, under the names of its state dict. The last layer's weights and biases come last."""
        head, count = self.network.head if self.network else "fc", len(self.classes)
        shapes = [("details.weight", (self.detail_channels, self.details))] if self.details else []
        ending = [*shapes, (f"{head}.weight", (count, self.features)), (f"{head}.bias", (count,))]
        return slots(self.architecture) | laid_out(ending, head_start(self.architecture))

    def head(self, flat: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A member's last layer as weights (answers, features) and biases (answers,)."""
        count, unknown = len(self.classes), (0, int(self.open_set))
        weight = flat[-count * (self.features + 1) : -count].reshape(count, self.features)
        return np.pad(weight, [unknown, (0, 0)]), np.pad(flat[-count:], unknown)

    def output(self, name: str) -> np.ndarray:
        """Where a member keeps the weights and the bias of one class."""
        index, biases = self.classes.index(name), self.size - len(self.classes)
        first = biases - (len(self.classes) - index) * self.features
        return np.append(np.arange(first, first + self.features), biases + index)


@dataclass(frozen=True)
class Model:
    card: ModelCard
    members: list[np.ndarray]

    def with_classes(self, classes: tuple[str, ...]) -> Model:
        """The same model with silent outputs for those of `classes` that it lacks."""
        known = self.card.classes
        new = tuple(name for name in classes if name not in known)
        if not new:
            return self
        rows, biases = np.zeros(len(new) * self.card.features, np.float32), np.full(len(new), ABSENT_BIAS, np.float32)
        members = [np.concatenate([flat[: -len(known)], rows, flat[-len(known) :], biases]) for flat in self.members]
        return Model(self.card.model_copy(update={"classes": known + new, "joined": self.card.round}), members)


def save_model(model: Model, path: Path) -> None:
    metadata = {"format_version": FORMAT_VERSION, "card": model.card.model_dump_json()}
    with replacing(path) as scratch:
        save_file({f"member.{index}": flat for index, flat in enumerate(model.members)}, scratch, metadata)


def load_model(path: Path) -> Model:
    if not path.is_file():
        raise InputError(f"{path}: no such model. Name a run folder that `jamwatch run` has written")
    try:
        with safe_open(path, "numpy") as file:
            metadata = file.metadata() or {}
            if (version := metadata["format_version"]) not in ("1", "2", "3", FORMAT_VERSION):
                raise InputError(f"{path} has format version {version}, from a newer jamwatch: upgrade to use it")
            card = ModelCard.model_validate({"open_set": False} | json.loads(metadata["card"]))
            stored = (file.get_tensor(f"member.{index}") for index in range(len(file.keys())))
            members = [flat.astype(np.float32, copy=False) for flat in stored]  # The built-in model is in float16.
    except (SafetensorError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path} is damaged, or not a jamwatch model ({error})") from None
    if (
        card.front_end != FRONT_END
        or card.details not in (0, DETAILS)
        or {flat.shape for flat in members} != {(card.size,)}
    ):
        raise InputError(f"{path} holds another network or front end than this jamwatch's")
    return Model(card, members)
