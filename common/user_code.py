"""The user's own code, which a scenario names as "module:function". Nothing else that jamwatch reads can name code."""

import re
import sys
from collections.abc import Callable
from functools import cache
from hashlib import sha256
from importlib import import_module
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Annotated, Any

from pydantic import AfterValidator

from common.classes import suggestion
from common.errors import InputError

REFERENCE = re.compile(r"(?P<place>\w+(\.\w+)*|.+\.py):(?P<name>\w+)")


def is_reference(text: object) -> bool:
    return isinstance(text, str) and bool(REFERENCE.fullmatch(text))


def named_or_own(*names: str) -> AfterValidator:
    """For a setting that takes one of `names`, or the user's own code."""

    def checked(text: str) -> str:
        if text in names or is_reference(text):
            return text
        hint = f"; {suggestion(text, names)}" if names and ":" not in text else ""
        raise ValueError(f"'{text}' is neither built in nor of the form 'module:function'{hint}")

    return AfterValidator(checked)


Reference = Annotated[str, named_or_own()]


def anchored(reference: str, folder: Path) -> str:
    """With the absolute path of its file, if that lies in `folder`. Any other module must be installed."""
    place, _, name = reference.rpartition(":")
    file = folder / (place if place.endswith(".py") else f"{place}.py")
    return f"{file.resolve()}:{name}" if place.endswith(".py") or file.is_file() else reference


def anchor_code(values: dict[str, Any], folder: Path) -> None:
    """Anchor every reference among a scenario's values, in place."""
    for key in values.keys() & {"network", "vote", "rule", "strategy", "name"}:
        if isinstance(values[key], dict):
            anchor_code(values[key], folder)
        elif is_reference(values[key]):
            values[key] = anchored(values[key], folder)


def confined(reference: str, folder: Path) -> str:
    """The same function, from the file of that name in `folder`. So whoever fills the folder decides what may run."""
    place, _, name = reference.rpartition(":")
    file = folder / (Path(place).name if place.endswith(".py") else f"{place}.py")
    if not file.is_file():
        raise InputError(f"the scenario names the code '{short(reference)}': its operator must allow that, as {file}")
    return f"{file}:{name}"


def short(reference: str) -> str:
    """As "module:function", without any folder."""
    place, _, name = reference.rpartition(":")
    return f"{Path(place).stem}:{name}" if place.endswith(".py") else reference


def load(reference: str) -> Callable[..., Any]:
    place, _, name = reference.rpartition(":")
    try:
        module = _run_file(Path(place), Path(place).read_bytes()) if place.endswith(".py") else import_module(place)
    except Exception as error:
        absent = isinstance(error, ModuleNotFoundError) and error.name == place
        cause = f"put {place}.py beside the scenario, or install it" if absent else repr(error)
        raise InputError(f"cannot load '{reference}': {cause}") from error
    if not callable(found := getattr(module, name, None)):
        own = [key for key, value in vars(module).items() if callable(value) and not key.startswith("_")]
        hint = f"; {suggestion(name, own)}" if own else ""
        raise InputError(f"cannot load '{reference}': it has no function or class '{name}'{hint}")
    return found


@cache
def _run_file(file: Path, source: bytes) -> ModuleType:
    """Once for each version of the file, and under a name of its own: it may be called `server.py` or `random.py`."""
    spec = spec_from_file_location(f"jamwatch_user_{sha256(bytes(file) + source).hexdigest()[:16]}", file)
    assert spec
    sys.modules[spec.name] = module = module_from_spec(spec)
    if str(file.parent) not in sys.path:
        sys.path.append(str(file.parent))  # for its neighbours, which come last and so can shadow nothing
    exec(compile(source, file, "exec"), vars(module))
    return module
