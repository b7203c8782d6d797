"""Journeys with one signature. Cheap devices are much alike, so each group says how many others come close."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from math import isnan

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage

from server.network.linking.journeys import Journey
from server.network.linking.signature import Signature, Signatures

PERIOD_DRIFT = 0.007  # between two days, as a share
SAME, ALIKE = 1.8, 6.0  # standard deviations
FAR = 20.0
OTHER_ROUTE = 2.3  # What it counts for that two journeys share no station.


@dataclass(frozen=True)
class Device:
    journeys: tuple[Journey, ...]  # in the order of time
    look_alikes: int = 0  # other devices whose signatures are nearly the same

    @cached_property
    def signature(self) -> Signature:
        return Signature.typical([journey.signature for journey in self.journeys])

    @property
    def doubt(self) -> str:
        """The strongest reason why it may be several. There always is one."""
        if any(later.start_utc_s < earlier.end_utc_s for earlier, later in pairwise(self.journeys)):
            return "two of its trips overlap"
        if self.look_alikes:
            return f"{self.look_alikes} more {'looks' if self.look_alikes == 1 else 'look'} much alike"
        return (
            "known by its band alone" if isnan(self.signature.log_period) else "another of its make would look the same"
        )


def find_devices(journeys: Sequence[Journey]) -> list[Device]:
    """Every journey is in one. A journey whose signature tells nothing stays alone."""
    kinds, alone = defaultdict(list), []
    for journey in sorted(journeys, key=lambda each: each.start_utc_s):
        if journey.signature.is_telling:
            kinds[journey.signature.label].append(journey)
        else:
            alone.append(Device((journey,)))
    return [device for kind in kinds.values() for device in _cluster(kind)] + alone


def _cluster(journeys: list[Journey]) -> Iterator[Device]:
    """Average linkage, so that a row of similar devices is not strung into one."""
    if len(journeys) == 1:
        yield Device(tuple(journeys))
        return
    pairs = np.triu_indices(len(journeys), 1)
    gaps = np.hypot(_gaps([each.signature for each in journeys], *pairs), _unlike_trips(journeys, *pairs))
    groups = defaultdict(list)
    for journey, number in zip(journeys, fcluster(linkage(gaps, "average"), SAME, "distance"), strict=True):
        groups[number].append(journey)
    devices, each = [Device(tuple(group)) for group in groups.values()], np.arange(len(groups))
    close = _gaps([device.signature for device in devices], each[:, None], each) < ALIKE
    for device, count in zip(devices, close.sum(axis=1).tolist(), strict=True):
        yield Device(device.journeys, count - 1)


def _unlike_trips(journeys: Sequence[Journey], a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Drivers keep to their roads, which tells apart devices that are nearly the same. None is in two places."""
    stations = sorted({name for journey in journeys for name in journey.route})
    passed = np.array([[name in route for name in stations] for route in (set(j.route) for j in journeys)], np.float32)
    counts, shared = passed.sum(axis=1), (passed @ passed.T)[a, b]
    start_s, end_s = np.array([(each.start_utc_s, each.end_utc_s) for each in journeys]).T
    elsewhere = 1 - shared / (counts[a] + counts[b] - shared)
    return np.where(start_s[b] < end_s[a], FAR, OTHER_ROUTE * np.sqrt(elsewhere))


def _gaps(signatures: Sequence[Signature], a: np.ndarray, b: np.ndarray) -> np.ndarray:
    looks = Signatures.of(signatures)
    period, band = np.nan_to_num(looks.period_gap(a, b) / PERIOD_DRIFT), np.nan_to_num(looks.band_gap(a, b))
    return np.minimum(np.sqrt(period**2 + band**2), FAR)
