"""The geometry of the page's pictures. The template draws them."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from itertools import pairwise
from math import floor, log10
from typing import NamedTuple
from zlib import crc32

import numpy as np

from server.network.linking.journeys import Journey
from server.network.overview import Overview, StationRow
from server.network.positions import Position, east_north_m

COLOURS = {  # as on the review page
    **{"none": "#8791a7", "unknown": "#ff5d73", "chirp": "#5cb3ff", "hopper": "#ffd166", "modulated": "#b79cff"},
    **{"multitone": "#4fd8c4", "pulsed": "#ff9d5c", "noise": "#a8d86b", "interference": "#f08cd0", "change": "#e8eaf0"},
}
MOST_TICKS = 7
SKETCH, MARGIN = 320, 36  # pixels
LETTER, LINE = 7, 12  # pixels of a name


class Bar(NamedTuple):
    """In percent of the chart."""

    x: float
    width: float
    y: float
    height: float
    label: str
    passes: int
    utc_s: float


class Sketch(NamedTuple):
    """In pixels, with north up."""

    places: dict[str, tuple[float, float]]
    legs: list[tuple[str, str, float]]  # with the width of each
    names: dict[str, tuple[float, float]]  # the left end of each that has room
    scale_m: float
    scale: float


def colour(label: str) -> str:
    return COLOURS.get(label, f"hsl({crc32(label.encode()) % 360} 80% 78%)")


def bars(overview: Overview) -> Iterator[Bar]:
    totals = sum(overview.by_class.values(), np.zeros(overview.bins.count))
    width, unit, below = 100 / len(totals), 100 / max(totals.max(), 1), np.zeros_like(totals)
    for label, counts in overview.by_class.items():
        below += counts
        for n in np.flatnonzero(counts):
            place = (n + 0.08) * width, 0.84 * width, 100 - unit * below[n], unit * counts[n]
            yield Bar(*place, label, counts[n], overview.bins.edges_utc_s[n])


def ticks(overview: Overview) -> list[tuple[float, str]]:
    """Each with its place in percent. They are at midnights, unless the period is short."""
    bins, days = overview.bins, overview.period_h / 24
    form = "%H:%M" if days <= 2 else "%a %d" if days <= 14 else "%d %b" if days <= 300 else "%Y-%m"
    late_s = 7200 * (bins.step_s > 3600)  # Summer time moves the bins off midnight.
    times = [datetime.fromtimestamp(edge_s + late_s, overview.zone) for edge_s in bins.edges_utc_s[:-1]]
    marked = [n for n, time in enumerate(times) if days <= 2 or 3600 * time.hour < bins.step_s]
    spaced = marked[:: len(marked) // (MOST_TICKS + 1) + 1]
    return [(100 * n / bins.count, f"{times[n]:{form}}") for n in spaced if n < 0.9 * bins.count]


def strip(row: StationRow, overview: Overview, most_passes: int) -> tuple[str, str]:
    """Two SVG paths, one unit high and one wide for each bin: the share that was observed, and the passes."""
    whole_h = np.diff(np.clip(overview.bins.edges_utc_s, overview.since_utc_s, overview.until_utc_s)) / 3600
    observed = "".join(f"V{1 - share:.2f}h1" for share in np.minimum(row.observed_h / whole_h, 1).tolist())
    heights = (0.1 + 0.8 * row.passes / max(most_passes, 1)).tolist()
    passes = "".join(f"M{n + 0.15} 1v-{heights[n]:.2f}h.7V1z" for n in np.flatnonzero(row.passes).tolist())
    return f"M0 1{observed}V1z", passes


def sketch(positions: Mapping[str, Position], journeys: Sequence[Journey]) -> Sketch:
    """Where names would overlap, the earlier in `positions` is written."""
    origin = next(iter(positions.values()))
    metres = np.array([east_north_m(origin, place) for place in positions.values()])
    span_m = max(np.ptp(metres, axis=0).max(), 1000)
    pixels_a_metre, middle = (SKETCH - 2 * MARGIN) / span_m, (metres.min(axis=0) + metres.max(axis=0)) / 2
    pixels = (SKETCH / 2 + (metres - middle) * pixels_a_metre * [1, -1]).round(1).tolist()
    legs = Counter(
        (min(leg), max(leg)) for each in journeys for leg in pairwise(each.route) if set(leg) <= positions.keys()
    )
    widths = [(*leg, round(1 + 4 * count / max(legs.values()), 1)) for leg, count in legs.items()]
    decade_m = 10 ** floor(log10(span_m / 3))
    scale_m = max(decade_m * each for each in (1, 2, 5) if decade_m * each <= span_m / 3)
    places = dict(zip(positions, map(tuple, pixels), strict=True))
    return Sketch(places, widths, _names(places), scale_m, scale_m * pixels_a_metre)


def _names(places: Mapping[str, tuple[float, float]]) -> dict[str, tuple[float, float]]:
    """Beside its dot, on the first side that is free."""
    taken, found = [(x - 4, x + 4, y) for x, y in places.values()], {}
    for name, (x, y) in places.items():
        width = LETTER * len(name)
        for left, line in (x + 9, y), (x - 9 - width, y), (x - width / 2, y - 14), (x - width / 2, y + 14):
            hidden = any(left < end and start < left + width and abs(line - its) < LINE for start, end, its in taken)
            if not hidden and 0 <= left <= SKETCH - width:
                found[name] = left, line
                taken.append((left, left + width, line))
                break
    return found
