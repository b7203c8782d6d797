"""What one mast hears in a month, as the SBF stream of a receiver that stamps every snapshot with its time.

The clock is fast because the stream is sparse: a snapshot a second while a car passes, and else one in 20 minutes.
"""

import struct
from binascii import crc_hqx
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import count
from typing import Self

import numpy as np

from common.seeds import generator
from common.settings.simulated import Simulated
from scenarios.benchmarks.day import MIDNIGHT_S, Pass, site
from scenarios.simulator.catalogue import draw_jammer
from scenarios.simulator.channel import whole_pass
from scenarios.simulator.jammers import L1_HZ
from scenarios.simulator.receiver import STATION_RATES_HZ
from scenarios.simulator.world import RENDERED_JNR_DB, Moment, Session
from station.recordings.clock import utc_from_gps

DAYS, DAY_S, WEEK_S = 30, 86_400, 7 * 86_400
CARS_A_DAY = 3
QUIET_PAUSE_S = 1200
NEW_TYPE, NEW_TYPE_DAY, NEW_TYPE_SHARE = "crossed", 10, 0.25
CABLE_TILT_DB, CABLE_SPUR = 3, (0.21, -18.0)
SETTLING_S = 90  # A floor is learned within a minute, so the stream is whole when it begins or changes.
GPS_AHEAD_S = 1.4e9 - utc_from_gps(1.4e9)


@dataclass(frozen=True)
class Road:
    name: str
    site: Session
    passes: list[Pass]
    seed: int
    first_day: int = 0
    cable_day: int | None = None  # at whose start the antenna cable is changed

    @classmethod
    def draw(cls, name: str, size: Simulated, seed: int) -> Self:
        """A site with the slowest receiver, which is the cheapest to simulate. No car comes twice."""
        cars, bare = DAYS * CARS_A_DAY, size.model_copy(update={"clean_labels": 0, "unlabelled": 0, "test": 0})
        world = next(f"{name}-{n}" for n in count() if _is_slowest(site(f"{name}-{n}", bare, seed)))
        road = site(world, bare.model_copy(update={"test": 4 * cars, "jammed_share": 1, "new_type": None}), seed)
        receiver = road.receiver if road.receiver.bits <= 8 else replace(road.receiver, bits=8, agc=True)
        rng, slot_s, passes = generator(seed, "month", name), DAY_S // CARS_A_DAY, []
        for slot, car in enumerate(list({id(moment.jammer): moment for moment in road.moments}.values())[:cars]):
            if slot // CARS_A_DAY >= NEW_TYPE_DAY and rng.random() < NEW_TYPE_SHARE:
                car = Moment(NEW_TYPE, draw_jammer(NEW_TYPE, min(receiver.passband, 0.9) * receiver.rate_hz, rng))
            moments = [replace(car, jnr_db=level) for level in whole_pass(receiver.rate_hz, rng).tolist()]
            passes.append(Pass(slot * slot_s + int(rng.integers(QUIET_PAUSE_S, slot_s - QUIET_PAUSE_S)), moments))
        return cls(name, replace(road, receiver=receiver), passes, seed)

    def stream(self, day: int) -> Iterator[bytes]:
        """One block for each snapshot."""
        start_s, road, rng = day * DAY_S, self.site, generator(self.seed, "month", self.name, day)
        moments = dict.fromkeys(range(start_s, start_s + DAY_S, QUIET_PAUSE_S), Moment())
        if day in (self.first_day, self.cable_day):
            moments |= dict.fromkeys(range(start_s, start_s + SETTLING_S), Moment())
        if self.cable_day is not None and day >= self.cable_day:
            old = road.receiver
            road = replace(
                road, receiver=replace(old, tilt_db=old.tilt_db + CABLE_TILT_DB, spurs=(*old.spurs, CABLE_SPUR))
            )
        for car in (each for each in self.passes if each.first_s // DAY_S == day):
            for second, moment in enumerate(car.moments, car.first_s):
                moments[second] = moment if (moment.jnr_db or 0) > RENDERED_JNR_DB else Moment()
        for second in sorted(moments):
            yield sbf_block(road.record(moments[second], rng), road.receiver.rate_hz, MIDNIGHT_S + second)


def _is_slowest(road: Session) -> bool:
    return road.receiver.rate_hz == min(STATION_RATES_HZ)


def sbf_block(samples: np.ndarray, rate_hz: float, utc_s: float) -> bytes:
    """BBSamples, from interleaved int8 I and Q."""
    week, time_ms = divmod(round(1000 * (utc_s + GPS_AHEAD_S)), 1000 * WEEK_S)
    body = struct.pack("<IHH4xII", time_ms, week, len(samples) // 2, round(rate_hz), round(L1_HZ))
    body += samples.reshape(-1, 2)[:, ::-1].tobytes() + bytes(-len(samples) % 4)
    checked = struct.pack("<HH", 4040, 8 + len(body)) + body
    return b"$@" + struct.pack("<H", crc_hqx(checked, 0)) + checked
