"""What a file cannot say about itself: facts from flags, from station.toml and from its name."""

import re
from pathlib import Path
from typing import Annotated, Self

from pydantic import Field, StringConstraints, field_validator, model_validator

from common.classes import CLASSES, INTERFERENCE, UNKNOWN, suggestion
from common.errors import InputError
from common.settings.strict import Strict, read_toml
from station.recordings.samples import DATATYPES

SETTINGS_FILE = "station.toml"
SPECTROGRAM_DB = "spectrogram-db"
SBF = "sbf"
MAX_HZ = 1e12

_EXTENSIONS = {
    ".cu8": "cu8",
    ".cs8": "ci8",
    ".ci8": "ci8",
    ".sc8": "ci8",
    ".cs16": "ci16_le",
    ".ci16": "ci16_le",
    ".sc16": "ci16_le",
    ".cf32": "cf32_le",
    ".fc32": "cf32_le",
    ".cfile": "cf32_le",
    ".cf64": "cf64_le",
}
_GQRX_NAME = re.compile(r"gqrx_\d{8}_\d{6}_(?P<center_hz>\d+)_(?P<sample_rate_hz>\d+)_fc\.raw")
_HOW_TO_STATE = {
    "format": "the format is not stated: give --format (ci8, cu8, ci16_le, cf32_le, ri8, spectrogram-db, ...)",
    "sample_rate_hz": "the sample rate is not stated: give --sample-rate in hertz",
    "if_hz": "the samples are real, and their intermediate frequency (IF) is not stated: give --if in hertz",
    "channel": "there are several channels, and none is chosen: give --channel (from 0)",
}

Word = Annotated[str, StringConstraints(strip_whitespace=True, to_lower=True)]


class Facts(Strict):
    format: Word | None = None
    sample_rate_hz: float | None = Field(None, ge=1, le=MAX_HZ)
    center_hz: float | None = Field(None, ge=0, le=MAX_HZ)
    if_hz: float | None = Field(None, ge=-MAX_HZ, le=MAX_HZ)
    snapshot_s: float = Field(1e-3, gt=0, le=3600)
    channel: int | None = Field(None, ge=0)

    @field_validator("format")
    @classmethod
    def _known_format(cls, name: str | None) -> str | None:
        formats = [*DATATYPES, SPECTROGRAM_DB, SBF]
        if name is not None and name not in formats:
            meant = _EXTENSIONS.get(f".{name}", f"{name}_le" if f"{name}_le" in formats else name)
            raise ValueError(f"unknown format '{name}': {suggestion(meant, formats)}")
        return name

    def over(self, weaker: "Facts") -> "Facts":
        """These facts, and those of `weaker` where these are silent."""
        stated = {key: getattr(self, key) for key in self.model_fields_set & Facts.model_fields.keys()}
        return weaker.model_copy(update={key: value for key, value in stated.items() if value is not None})


class StationSettings(Facts):
    """A station.toml."""

    label_map: dict[Word, Word] = Field(default_factory=dict)
    new_classes: tuple[Word, ...] = ()
    dataset: Word | None = None
    split_list: str | None = None
    notify: tuple[str, ...] = Field((), repr=False)  # Apprise URLs, which hold secrets.

    @property
    def labels(self) -> tuple[str, ...]:
        """Every label that this station may give."""
        return (*CLASSES, *self.new_classes, INTERFERENCE)

    @model_validator(mode="after")
    def _known_labels(self) -> Self:
        for name in self.new_classes:
            if name == UNKNOWN or self.labels.count(name) > 1:
                raise ValueError(f"new_classes: '{name}' is taken: remove it, or choose another name")
            if not re.fullmatch(r"\w[\w -]{0,39}", name):
                raise ValueError(f"new_classes: '{name}' must be 1 to 40 letters, digits, spaces, '-' or '_'")
        for word, label in self.label_map.items():
            if label and label not in self.labels:
                raise ValueError(f"label_map.{word}: unknown label '{label}': {suggestion(label, self.labels)}")
        return self


def nearest_settings(folder: Path) -> StationSettings:
    """The station.toml in `folder`, or else in the nearest folder above it."""
    path = nearest_settings_file(folder)
    return StationSettings.parse(read_toml(path), path) if path else StationSettings()


def nearest_settings_file(folder: Path) -> Path | None:
    folder = folder.resolve()
    return next((path for place in (folder, *folder.parents) if (path := place / SETTINGS_FILE).is_file()), None)


def facts_in_name(path: Path) -> Facts:
    if gqrx := _GQRX_NAME.fullmatch(path.name):
        return Facts.parse({"format": "cf32_le", **gqrx.groupdict()}, path)
    return Facts(format=_EXTENSIONS.get(path.suffix.lower()))


def missing(path: Path, *keys: str) -> InputError:
    """The refusal of a file for want of the facts `keys`."""
    wants = "; ".join(_HOW_TO_STATE[key] for key in keys)
    return InputError(f"{path}: {wants}; or set {' and '.join(keys)} in a {SETTINGS_FILE} beside it")
