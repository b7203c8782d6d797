"""`provenance.json`: what made a run, from which data and with which settings."""

from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, ValidationError

from common.errors import InputError


class DataSource(BaseModel):
    origin: Literal["simulated", "folder", "deployed"]
    folder: str | None = None
    labels_sha256: str | None = None  # of the folder's own labels.csv


class Start(BaseModel):
    """One command that began a run or went on with it."""

    utc: str
    command: str
    resumed: bool = False
    versions: dict[str, str]
    data: dict[str, DataSource]  # by station
    settings: dict[str, Any]  # that differ from the defaults, by dotted key


class Provenance(BaseModel):
    format_version: Literal[1] = 1
    starts: list[Start] = []

    @classmethod
    def load(cls, path: Path) -> Self:
        """A run of 0.2.0 has no such file, and so no starts."""
        try:
            return cls.model_validate_json(path.read_bytes()) if path.exists() else cls()
        except ValidationError:
            raise InputError(f"{path} is damaged or from a newer jamwatch: mend it, or move it away") from None
