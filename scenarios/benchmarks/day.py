"""`jamwatch bench day`: a simulated day beside a road, one snapshot a second, watched by the real monitor."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from common.errors import InputError
from common.parallel import in_threads
from common.run_folder import RunFolder
from common.seeds import generator
from common.settings.scenario import Simulated
from scenarios.benchmarks.bench import Bench
from scenarios.benchmarks.trial import WORLD, Trial
from scenarios.runner.folder import resolved_scenario
from scenarios.simulator.catalogue import draw_jammer
from scenarios.simulator.channel import drive_by
from scenarios.simulator.receiver import STATION_RATES_HZ
from scenarios.simulator.world import Moment, Session, highway
from scenarios.simulator.writer import write_recording
from station.events.event import Event
from station.events.export import outputs
from station.monitor.loop import monitor

MIDNIGHT_S = datetime(2025, 3, 1, tzinfo=UTC).timestamp()
FILE_S = 60
SLOT_S = 600  # One car with a jammer passes at some time in each: as many as in a city.
COUNTED_JNR_DB = 0


@dataclass(frozen=True)
class Pass:
    first_s: int
    moments: list[Moment]  # one a second

    @property
    def peak_jnr_db(self) -> float:
        return max(moment.jnr_db or 0 for moment in self.moments)

    def meets(self, event: Event) -> bool:
        start_s = datetime.fromisoformat(str(event.start_utc)).timestamp() - MIDNIGHT_S
        return start_s < self.first_s + len(self.moments) and start_s + event.duration_s > self.first_s


def day(bench: Bench, seed: int = 1, hours: int = 24) -> str:
    """Adapt a model to a station from its usual few labels, and then let it watch that station for a day."""
    trial, size = Trial(bench, seed), bench.size(**WORLD)
    name = next(
        name for n in count(1) if site(name := f"road-{n}", size, seed).receiver.rate_hz == min(STATION_RATES_HZ)
    )
    trial.run("day", {}, [bench.station(f"{trial.path.name}/stations/{name}", "highway", size, seed)])

    cars = hours * 3600 // SLOT_S
    road = site(name, size.model_copy(update={"test": 4 * cars, "jammed_share": 1, "new_type": None}), seed)
    devices = list({id(moment.jammer): moment for moment in road.moments}.values())[:cars]  # None was trained on.
    passes = draw_passes(devices, road.receiver.rate_hz, generator(seed, "passes"))
    with TemporaryDirectory(dir=trial.path) as scratch:
        record(folder := Path(scratch), name, road, passes, range(hours * 3600), seed)
        events = list(monitor(trial.path / "day", folder, folder, name, once=True))
    outputs(trial.path / "day.csv", None)[0].write(events)
    return bench.publish("day", ["", f"Seed {seed}"], [["Snapshots", f"{hours * 3600:,}"], *_score(passes, events)])


def drive_past(run: str | Path, station: str, *types: str, into: str | Path, hour: int = 12) -> None:
    """Let a car with each type of jammer pass a run's simulated station, and record them in a folder."""
    scenario = resolved_scenario(RunFolder(Path(run)))
    spec = next((each for each in scenario.stations if each.name == station), None)
    if not (spec and spec.kind == "highway" and spec.simulated):
        raise InputError(f"{run} has no simulated highway station '{station}'")
    road, rng = site(station, spec.simulated, scenario.seed), generator(scenario.seed, "cars", station, hour)
    rate_hz, first_s = road.receiver.rate_hz, hour * 3600
    Path(into).mkdir(parents=True, exist_ok=True)
    for label in types:
        jammer = draw_jammer(label, min(road.receiver.passband, 0.9) * rate_hz, rng)
        levels = drive_by(rng.uniform(-12, -4), nearest_m=20, speed_m_s=30, bandwidth_hz=rate_hz)
        car = Pass(first_s, [Moment(label, jammer, float(level)) for level in levels])
        record(Path(into), station, road, [car], range(first_s, first_s + FILE_S), scenario.seed)
        first_s += FILE_S * int(rng.integers(1, 10))


def site(name: str, size: Simulated, seed: int) -> Session:
    """The receiver and the roadside of the simulated station `name`, with the jammers of its test split."""
    *_, test = highway(size, generator(seed, "world", name))
    return test


def draw_passes(devices: Sequence[Moment], rate_hz: float, rng: np.random.Generator) -> list[Pass]:
    """Powers, distances and speeds are drawn as for the station's own snapshots."""
    passes = []
    for slot, device in enumerate(devices):
        levels = drive_by(rng.uniform(-20, 15), rng.uniform(8, 40), rng.uniform(22, 38), rate_hz)
        first_s = slot * SLOT_S + int(rng.integers(SLOT_S - len(levels)))
        passes.append(Pass(first_s, [replace(device, jnr_db=float(level)) for level in levels]))
    return passes


def record(folder: Path, name: str, road: Session, passes: Sequence[Pass], seconds: range, seed: int) -> None:
    """A SigMF recording for each minute, with a capture for each second."""
    moments = {second: moment for each in passes for second, moment in enumerate(each.moments, each.first_s)}

    def write(minute: range) -> None:
        stem = f"{datetime.fromtimestamp(MIDNIGHT_S + minute.start, UTC):%Y%m%dT%H%M%SZ}"
        session = replace(road, name=stem, moments=[moments.get(second, Moment()) for second in minute])
        write_recording(folder, name, session, generator(seed, "day", name, minute.start), MIDNIGHT_S + minute.start)

    in_threads(write, (seconds[first : first + FILE_S] for first in range(0, len(seconds), FILE_S)))


def _score(passes: Sequence[Pass], events: Sequence[Event]) -> list[list[str]]:
    """An event that spans two drive-bys is right for neither."""
    met = {event.id: sum(each.meets(event) for each in passes) for event in events}
    counted = [each for each in passes if each.peak_jnr_db >= COUNTED_JNR_DB]
    outcomes: Counter[str] = Counter()
    named = 0
    for each in counted:
        match [event for event in events if each.meets(event)]:
            case []:
                outcomes["missed"] += 1
            case [event] if met[event.id] == 1:
                outcomes["one"] += 1
                named += event.label == each.moments[0].label
            case [_]:
                outcomes["merged"] += 1
            case _:
                outcomes["split"] += 1
    return [
        [f"Drive-bys, and those that reach JNR {COUNTED_JNR_DB} dB", f"{len(passes)}, {len(counted)}"],
        ["With exactly one event", f"{outcomes['one']} ({outcomes['one'] / max(len(counted), 1):.1%})"],
        ["Of these, with the right class", f"{named}"],
        ["Missed, split, merged with another", f"{outcomes['missed']}, {outcomes['split']}, {outcomes['merged']}"],
        ["False events", f"{sum(not passes_met for passes_met in met.values())}"],
    ]
