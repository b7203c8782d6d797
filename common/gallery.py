"""`examples.json`: a few of a station's snapshots as pictures, with what their axes need."""

from typing import Literal

from pydantic import BaseModel

COLOUR_MAP = "magma"
LOWEST_DB, HIGHEST_DB = -2, 18  # over the noise floor, at the ends of the colour map


class Specimen(BaseModel):
    label: str | None
    png: str  # in base64: the three views side by side, lowest frequency at the bottom
    band_hz: float | None
    close_up_s: float | None
    duration_s: float


class Gallery(BaseModel):
    format_version: Literal[1] = 1
    specimens: list[Specimen]
