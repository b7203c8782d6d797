"""Where stations stand, on a sphere. That is good to half a percent, and needs no map."""

from collections.abc import Sequence
from math import atan2, cos, degrees, nan, radians

import numpy as np

Position = tuple[float, float]  # latitude and longitude in degrees
EARTH_RADIUS_M = 6_371_000
COMPASS = ("north", "north-east", "east", "south-east", "south", "south-west", "west", "north-west")


def distances_m(positions: Sequence[Position | None]) -> np.ndarray:
    """(n, n), by the haversine formula, and NaN where a position is not known."""
    latitude, longitude = np.radians([each or (nan, nan) for each in positions]).T
    north, east = (np.sin((angle[:, None] - angle) / 2) ** 2 for angle in (latitude, longitude))
    haversine = north + np.outer(np.cos(latitude), np.cos(latitude)) * east
    return 2 * EARTH_RADIUS_M * np.arcsin(np.sqrt(np.minimum(haversine, 1)))


def east_north_m(origin: Position, place: Position) -> tuple[float, float]:
    """In the plane that touches the Earth at `origin`."""
    east_deg = (place[1] - origin[1] + 180) % 360 - 180
    return EARTH_RADIUS_M * radians(east_deg) * cos(radians(origin[0])), EARTH_RADIUS_M * radians(place[0] - origin[0])


def direction(start: Position, end: Position) -> str:
    """Such as 'north to south'."""
    point = round(degrees(atan2(*east_north_m(start, end))) / 45)
    return f"{COMPASS[(point + 4) % 8]} to {COMPASS[point % 8]}"
