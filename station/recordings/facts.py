"""What a file cannot say about itself: facts from flags and from station.toml."""

import re
from pathlib import Path
from typing import Annotated, Self

from pydantic import Field, StringConstraints, field_validator, model_validator

from common.classes import CLASSES, INTERFERENCE, UNKNOWN, suggestion
from common.errors import InputError
from common.settings.strict import Strict, read_toml
from station.recordings.packing import PACKINGS
from station.recordings.samples import DATATYPES

SETTINGS_FILE = "station.toml"
SPECTROGRAM_DB = "spectrogram-db"
SBF, UBX = "sbf", "ubx"
MAX_HZ = 1e12

EXTENSIONS = {
    f".{extension}": format
    for format, extensions in {
        "cu4": "cu4",
        "ci4": "cs4",
        "cu8": "cu8 complex16u",  # Universal Radio Hacker counts the bits of I and Q together.
        "ci8": "cs8 ci8 sc8 c8 complex16s",
        "cu16_le": "cu16 complex32u",
        "ci16_le": "cs16 ci16 sc16 c16 sc16q11 complex32s",
        "ci32_le": "cs32",
        "cf32_le": "cf32 fc32 cfile complex",
        "cf64_le": "cf64",
    }.items()
    for extension in extensions.split()
}
_HOW_TO_STATE = {
    "format": "the format is not stated: give --format (ci8, cu8, ci16_le, cf32_le, ri8, ci2, spectrogram-db, ...)",
    "sample_rate_hz": "the sample rate is not stated: give --sample-rate in hertz",
    "if_hz": "the samples are real, and their intermediate frequency (IF) is not stated: give --if in hertz",
    "channel": "there are several channels, and none is chosen: give --channel (from 0)",
}

Word = Annotated[str, StringConstraints(strip_whitespace=True, to_lower=True)]
Latitude = Annotated[float, Field(ge=-90, le=90)]
Longitude = Annotated[float, Field(ge=-180, le=180)]


class Facts(Strict):
    format: Word | None = None
    sample_rate_hz: float | None = Field(None, ge=1, le=MAX_HZ)
    center_hz: float | None = Field(None, ge=0, le=MAX_HZ)
    if_hz: float | None = Field(None, ge=-MAX_HZ, le=MAX_HZ)
    snapshot_s: float = Field(1e-3, gt=0, le=3600)
    channel: int | None = Field(None, ge=0)
    mirrored: bool | None = None
    trust_format: bool | None = None

    @field_validator("format")
    @classmethod
    def _known_format(cls, name: str | None) -> str | None:
        formats = [*DATATYPES, *PACKINGS, SPECTROGRAM_DB, SBF, UBX]
        if name is not None and name not in formats:
            meant = EXTENSIONS.get(f".{name}", f"{name}_le" if f"{name}_le" in formats else name)
            bits = re.search(r"\d+", meant)
            if bits and not (formats := [each for each in formats if bits[0] in re.findall(r"\d+", each)]):
                raise ValueError(
                    f"unknown format '{name}': numbers of {bits[0]} bits are read only by their ION GNSS SDR "
                    "metadata; if each is stored in 8 or 16 bits, give that format"
                )
            raise ValueError(f"unknown format '{name}': {suggestion(meant, formats)}")
        return name

    def over(self, weaker: Facts) -> Facts:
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
    position_deg: tuple[Latitude, Longitude] | None = None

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


def missing(path: Path, *keys: str) -> InputError:
    """The refusal of a file for want of the facts `keys`."""
    wants = "; ".join(_HOW_TO_STATE[key] for key in keys)
    return InputError(f"{path}: {wants}; or set {' and '.join(keys)} in a {SETTINGS_FILE} beside it")
