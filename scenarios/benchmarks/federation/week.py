"""A simulated week on a motorway: vehicles with jammers pass a row of masts, which measure what they hear.

Snapshots come from the simulator and go through the monitor's own `measure`. No model runs: a pass is an event if it
is strong enough, and its class is right but for a fixed share. Drift with temperature is an assumption.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from statistics import median_low

import numpy as np

from common.model.front_end import ROWS
from common.protocol.status_report import ReportedEvent
from common.seeds import generator
from common.settings.scenario import Simulated
from common.signals import power
from scenarios.simulator.catalogue import draw_jammer
from scenarios.simulator.channel import drive_by, in_band
from scenarios.simulator.jammers import L1_HZ, Chirp, Jammer
from scenarios.simulator.receiver import STATION_RATES_HZ
from scenarios.simulator.world import JAMMERS, Moment, Session, highway
from station.events.measuring import measure
from station.recordings.recording import receiver_key
from station.spectrogram import frame_power

MONDAY_S = datetime(2025, 3, 3, tzinfo=UTC).timestamp()
MASTS = 5
SWEEPER_SHARE = 0.6  # and a sixth of the rest, as at the simulator's stations
COMMUTER_SHARE = 0.6
MISNAMED_SHARE = 0.05
PERIOD_DRIFT, TUNING_DRIFT_HZ = 0.005, 200e3  # a sweeper's standard deviation from trip to trip
WITHIN_TRIP = 0.3  # of that, from mast to mast
HEARD_JNR_DB = 0
MEASURED = 3  # of a pass's strongest snapshots
METRES_A_DEGREE = 111_195


@dataclass(frozen=True)
class Mast:
    name: str
    south_m: float
    site: Session
    floor_db: np.ndarray

    @property
    def position_deg(self) -> tuple[float, float]:
        return 49.5 - self.south_m / METRES_A_DEGREE, 11.0 + 0.02 * float(np.sin(self.south_m / 7000))


@dataclass(frozen=True)
class Vehicle:
    label: str
    jammer: Jammer
    power_dbm: float


@dataclass(frozen=True)
class Heard:
    """An event, and the truth about it."""

    station: str
    event: ReportedEvent
    device: int
    trip: int


def draw_masts(seed: int) -> list[Mast]:
    """3 to 9 km apart, each with a receiver and a roadside of its own."""
    rng, empty = generator(seed, "masts"), Simulated(clean_labels=0, jammed_labels=0)
    places_m = np.cumsum(rng.uniform(3000, 9000, MASTS))
    sites = {float(at): next(highway(empty, rng)) for at in places_m}
    return [Mast(f"km-{at / 1000:02.0f}", at, site, _floor_db(site, rng)) for at, site in sites.items()]


def _floor_db(site: Session, rng: np.random.Generator) -> np.ndarray:
    clean = np.array([_snapshot(site, Moment(), rng) for _ in range(Simulated().clean_labels)])
    spectra = frame_power(clean - clean.mean(axis=1, keepdims=True), ROWS, ROWS // 2).mean(axis=2)
    return 10 * np.log10(np.median(spectra / spectra.mean(axis=1, keepdims=True), axis=0))


def _snapshot(site: Session, moment: Moment, rng: np.random.Generator) -> np.ndarray:
    return site.record(moment, rng).astype(np.float32).view(np.complex64)


def week(masts: list[Mast], devices: int, seed: int) -> Iterator[Heard]:
    count = 0
    for device in range(devices):
        rng = generator(seed, "device", device)
        label = "chirp" if rng.random() < SWEEPER_SHARE else str(rng.choice(JAMMERS))
        vehicle = Vehicle(label, draw_jammer(label, 0.8 * min(STATION_RATES_HZ), rng), rng.uniform(-15, 15))
        for trip, (time_s, route) in enumerate(_trips(masts, rng)):
            warm, speed_m_s = replace(vehicle, jammer=_drifted(vehicle.jammer, 1, rng)), rng.uniform(22, 38)
            for before, mast in zip([route[0], *route], route, strict=False):
                time_s += abs(mast.south_m - before.south_m) / (speed_m_s * rng.lognormal(0, 0.1))
                if event := _pass(warm, mast, count, time_s, speed_m_s, rng):
                    count += 1
                    yield Heard(mast.name, event, device, trip)


def _trips(masts: list[Mast], rng: np.random.Generator) -> Iterator[tuple[float, list[Mast]]]:
    """A commuter drives there and back on weekdays, in the rush hours. Others come one to three times."""
    first = int(rng.integers(len(masts) - 1))
    route = masts[first : rng.integers(first + 2, len(masts) + 1)][:: rng.choice([-1, 1])]
    if rng.random() < COMMUTER_SHARE:
        there_h, back_h = rng.normal(7.5, 0.7), rng.normal(17, 1)
        for day in range(5):
            yield MONDAY_S + 3600 * (24 * day + rng.normal(there_h, 0.1)), route
            yield MONDAY_S + 3600 * (24 * day + rng.normal(back_h, 0.3)), route[::-1]
    else:
        for day in sorted(rng.choice(7, rng.integers(1, 4), replace=False)):
            yield MONDAY_S + 3600 * (24 * day + rng.uniform(5, 22)), masts[:: rng.choice([-1, 1])]


def _drifted(jammer: Jammer, share: float, rng: np.random.Generator) -> Jammer:
    if not isinstance(jammer, Chirp):
        return jammer
    period_s = jammer.period_s * rng.lognormal(0, share * PERIOD_DRIFT)
    return replace(jammer, period_s=period_s, offset_hz=rng.normal(jammer.offset_hz, share * TUNING_DRIFT_HZ))


def _pass(
    vehicle: Vehicle, mast: Mast, id: int, time_s: float, speed_m_s: float, rng: np.random.Generator
) -> ReportedEvent | None:
    site = mast.site
    jammer, rate_hz = _drifted(vehicle.jammer, WITHIN_TRIP, rng), site.receiver.rate_hz
    probe = replace(site.receiver, count=round(rate_hz * 200e-6))
    through_db = 10 * np.log10(power(in_band(jammer, probe.count, rate_hz, rng) * probe.response) + 1e-12)
    levels_db = drive_by(vehicle.power_dbm + through_db, rng.uniform(8, 40), speed_m_s, rate_hz)
    strongest_db = np.sort(levels_db)[-MEASURED:]
    if through_db < -20 or strongest_db[0] < HEARD_JNR_DB:
        return None
    snapshots = (_snapshot(site, Moment(vehicle.label, jammer, level), rng) for level in strongest_db)
    measured = [measure(each, mast.floor_db) for each in snapshots]
    label = str(rng.choice(JAMMERS)) if rng.random() < MISNAMED_SHARE else vehicle.label
    bands = [each.band for each in measured if each.band]
    low_hz, high_hz = np.median(bands or [(0, 0)], axis=0) * rate_hz
    periods = [each.period_samples for each in measured if each.period_samples and label == "chirp"]
    duration_s = float((levels_db >= HEARD_JNR_DB - 5).sum())
    return ReportedEvent(
        id=id,
        start_utc_s=time_s - duration_s / 2,
        duration_s=duration_s,
        label=label,
        confidence=1,
        peak_jnr_db=max((each.jnr_db for each in measured if each.jnr_db is not None), default=None),
        center_hz=L1_HZ + (low_hz + high_hz) / 2 if bands else None,
        offset_hz=(low_hz + high_hz) / 2 if bands else None,
        bandwidth_hz=high_hz - low_hz if bands else None,
        sweep_period_s=float(f"{median_low(periods) / rate_hz:.4g}") if periods else None,
        receiver=receiver_key(rate_hz, L1_HZ),
        model="simulated",
        ongoing=False,
    )
