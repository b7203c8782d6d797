"""Passes of one trip.

The odds that pass b is the next after pass a, and not a stranger's (Fellegi and Sunter, 1969), are

    density of the travel time / rate of passes at b's station  x  product over features of (fit to a / fit to any pass)

So a signature that many share counts for little, and so does good timing in the rush hour.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from server.network.linking.signature import Signature, Signatures
from server.network.positions import Position, distances_m

LONGEST_LEG_S = 2400.0
MOST_CANDIDATES = 100  # the passes after each that may be its next
SPEED_M_S, SPEED_SPREAD = 27.0, 0.3  # along the straight line, log-normal
DELAYED_SHARE = 0.05  # of legs: a queue, a stop or a detour, after which any time will do
FASTEST_M_S, EARSHOT_M = 70.0, 1000.0  # Masts that stand closer may hear a jammer in any order.
LEG_M = 15e3  # The farther a mast, the less likely it is to be the next.
RUSH_S = 3600.0  # A station's rate is taken over this time before and after.
PERIOD_SCATTER = 0.004
MISMEASURED_SHARE = 0.03
SAMPLE = 200  # passes that stand for all
LIKELY = 0.9


@dataclass(frozen=True)
class Pass:
    station: str
    id: int
    utc_s: float  # its middle
    signature: Signature


@dataclass(frozen=True)
class Journey:
    """One pass at least, in the order of time."""

    passes: tuple[Pass, ...]
    probability: float  # of its weakest link

    @cached_property
    def signature(self) -> Signature:
        return Signature.typical([each.signature for each in self.passes])

    @property
    def certainty(self) -> Literal["likely", "possible"]:
        return "likely" if self.probability >= LIKELY else "possible"

    @property
    def route(self) -> tuple[str, ...]:
        return tuple(each.station for each in self.passes)

    @property
    def start_utc_s(self) -> float:
        return self.passes[0].utc_s

    @property
    def end_utc_s(self) -> float:
        return self.passes[-1].utc_s


def find_journeys(passes: Sequence[Pass], positions: Mapping[str, Position]) -> list[Journey]:
    """Every pass is in one. Links are made in the order of their odds, while those are better than even."""
    if not (passes := sorted(passes, key=lambda each: each.utc_s)):
        return []
    before, after, odds = _candidates(passes, positions)
    chains, made = [[index] for index in range(len(passes))], []
    for link in np.argsort(-odds, kind="stable")[: (odds > 1).sum()].tolist():
        head, tail = chains[a := before[link]], chains[b := after[link]]
        if (
            head[-1] == a
            and tail[0] == b
            and {passes[n].station for n in head}.isdisjoint(passes[n].station for n in tail)
        ):
            head += tail
            for index in tail:
                chains[index] = head
            made.append(link)
    first = np.array([chain[0] for chain in chains])
    foreign = odds * (first[before] != first[after])
    rivals = np.bincount(before, foreign, len(passes))[before] + np.bincount(after, foreign, len(passes))[after]
    weakest = np.ones(len(passes))
    np.minimum.at(weakest, first[before[made]], (odds / (odds + 1 + rivals))[made])
    return [Journey(tuple(passes[n] for n in chains[start]), float(weakest[start])) for start in np.unique(first)]


def _candidates(passes: Sequence[Pass], positions: Mapping[str, Position]) -> tuple[np.ndarray, ...]:
    """The indices of earlier passes, those of later ones at other stations, and the odds of each pair."""
    utc_s = np.array([each.utc_s for each in passes])
    names, station = np.unique([each.station for each in passes], return_inverse=True)
    a, step = np.divmod(np.arange(len(passes) * MOST_CANDIDATES), MOST_CANDIDATES)
    b = np.minimum(a + step + 1, len(passes) - 1)
    near = (b == a + step + 1) & (utc_s[b] - utc_s[a] <= LONGEST_LEG_S) & (station[a] != station[b])
    a, b = a[near], b[near]
    apart_m = distances_m([positions.get(name) for name in names])[station[a], station[b]]
    timing = _travel_density(utc_s[b] - utc_s[a], apart_m) / _rates(utc_s, station)[b]
    return a, b, timing * _likeness(Signatures.of([each.signature for each in passes]), a, b)


def _travel_density(time_s: np.ndarray, apart_m: np.ndarray) -> np.ndarray:
    """Per second. Without positions, all that is known is that the next mast is more often soon than late."""
    any_time = 3 / LONGEST_LEG_S * np.exp(-3 * time_s / LONGEST_LEG_S)
    slack_s = EARSHOT_M / SPEED_M_S
    lateness = np.log((time_s + slack_s) / (apart_m / SPEED_M_S + slack_s)) / SPEED_SPREAD
    driving = np.exp(-(lateness**2) / 2) / (np.sqrt(2 * np.pi) * SPEED_SPREAD * (time_s + slack_s))
    known = ((1 - DELAYED_SHARE) * driving + DELAYED_SHARE * any_time) / (1 + (apart_m / LEG_M) ** 2)
    return np.where(np.isnan(apart_m), any_time, known * (apart_m - EARSHOT_M <= FASTEST_M_S * time_s))


def _rates(utc_s: np.ndarray, station: np.ndarray) -> np.ndarray:
    """Passes a second, around each pass and at its station."""
    counts = np.zeros(len(utc_s))
    for each in np.unique(station):
        own = utc_s[station == each]
        counts[station == each] = np.searchsorted(own, own + RUSH_S) - np.searchsorted(own, own - RUSH_S)
    return counts / (2 * RUSH_S)


def _likeness(looks: Signatures, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    count = len(looks.label)
    sample = np.linspace(0, count - 1, min(count, SAMPLE)).astype(int)

    def ratio(fit: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> np.ndarray:
        """1 for what was not measured."""
        to_any = fit(np.arange(count)[:, None], sample)
        usual = (np.nansum(to_any, axis=1) + 1) / (np.isfinite(to_any).sum(axis=1) + 1)
        return np.nan_to_num((1 - MISMEASURED_SHARE) * fit(a, b) / usual[b] + MISMEASURED_SHARE, nan=1)

    period = ratio(lambda a, b: _fit(looks.period_gap(a, b) / PERIOD_SCATTER))
    band = ratio(lambda a, b: _fit(looks.band_gap(a, b)))
    return period * band * np.where(looks.label[a] == looks.label[b], 1, 4 * MISMEASURED_SHARE)


def _fit(deviations: np.ndarray) -> np.ndarray:
    """Student's t with five degrees of freedom, 1 at its peak."""
    return (1 + deviations**2 / 5) ** -3
