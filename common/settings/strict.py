"""Settings that are parsed once, never change, and refuse what they do not know."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from common.classes import suggestion
from common.errors import InputError


class Strict(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _name_unknown_keys(cls, values: Any) -> Any:
        for key in values if isinstance(values, Mapping) else ():
            if key not in cls.model_fields:
                raise ValueError(f"unknown key '{key}': {suggestion(key, cls.model_fields)}")
        return values

    @classmethod
    def parse(cls, values: Mapping[str, Any], source: object) -> Self:
        """Check `values`, naming `source` and the key in any complaint."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            first = error.errors()[0]
            key = ".".join(map(str, first["loc"]))
            complaint = first["msg"].removeprefix("Value error, ")
            raise InputError(": ".join(filter(None, [str(source), key, complaint]))) from None


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except ValueError as error:
        raise InputError(f"{path}: not valid UTF-8 TOML: {error}") from None
