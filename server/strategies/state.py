"""What a strategy remembers between rounds, such as FedAdam's moments, as plain data. Nothing is pickled."""

import json
import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from flwr.app import Array, ArrayRecord
from flwr.serverapp.strategy import Strategy
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from common.errors import InputError
from common.files import replacing

log = logging.getLogger(__name__)

# Flower's strategies take it from the round's model if they lack it. An old one would undo the link's rounding twice.
RENEWED = "current_arrays"
CONTAINERS: dict[str, Any] = {"list": list, "tuple": tuple, "set": set}


@dataclass(frozen=True)
class StrategyStates:
    """Kept by round, so that a round can be done again or held back."""

    folder: Path
    purpose: str  # A state that was saved for another is not restored.

    def restore(self, strategy: Strategy, round_: int) -> None:
        if not round_:
            return
        try:
            with safe_open(self._path(round_), "numpy") as file:
                metadata, arrays = file.metadata(), [file.get_tensor(str(n)) for n in range(len(file.keys()))]
        except FileNotFoundError, SafetensorError:
            log.warning("%s is missing or damaged, so the strategy starts afresh", self._path(round_))
            return
        if metadata["purpose"] == self.purpose:
            _restored(json.loads(metadata["state"]), arrays, strategy)

    def save(self, strategy: Strategy, round_: int, after: int) -> None:
        state, arrays = state_of(strategy)
        with replacing(self._path(round_)) as scratch:
            metadata = {"purpose": self.purpose, "state": json.dumps(state)}
            save_file({str(n): array for n, array in enumerate(arrays)}, scratch, metadata)
        for spent in set(self.folder.glob(self._path("*").name)) - {self._path(round_), self._path(after)}:
            spent.unlink()

    def _path(self, round_: int | str) -> Path:
        return self.folder / f"v1-round-{round_}.safetensors"  # v1 is the format's version.


def state_of(strategy: Strategy) -> tuple[Any, list[np.ndarray]]:
    """Its attributes as JSON, and the arrays to which that refers by number. Functions are left to its constructor."""
    arrays: list[np.ndarray] = []

    def plain(value: Any, name: str) -> Any:
        if isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "biuf":
            arrays.append(np.asarray(value, order="C"))
            return ["array" if isinstance(value, np.ndarray) else "scalar", len(arrays) - 1]
        if value is None or type(value) in (bool, int, float, str):
            return ["value", value]
        if type(value) in CONTAINERS.values():
            return [type(value).__name__, [plain(item, name) for item in value]]
        if type(value) is dict:
            return ["dict", [plain(item, name) for item in value.items()]]
        if isinstance(value, ArrayRecord):
            return ["record", [plain((key, array.numpy()), name) for key, array in value.items()]]
        if isinstance(value, Strategy):
            own = {key: item for key, item in vars(value).items() if key != RENEWED and not callable(item)}
            return ["strategy", {key: plain(item, key) for key, item in own.items()}]
        raise InputError(
            f"strategy {type(strategy).__name__}: its `{name}` holds a {type(value).__name__}, so a run could not "
            "resume: keep numbers, text, NumPy arrays, ArrayRecords, and lists and dicts of them"
        )

    return plain(strategy, ""), arrays


def _restored(state: Any, arrays: list[np.ndarray], fresh: Any = None) -> Any:
    kind, content = state
    match kind:
        case "value":
            return content
        case "array" | "scalar":
            return arrays[content] if kind == "array" else arrays[content][()]
        case "strategy":
            vars(fresh).update({key: _restored(own, arrays, vars(fresh).get(key)) for key, own in content.items()})
            return fresh
    items = [_restored(item, arrays) for item in content]
    if kind == "record":
        return ArrayRecord({key: Array(array) for key, array in items})
    return dict(items) if kind == "dict" else CONTAINERS[kind](items)
