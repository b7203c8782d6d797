"""`jamwatch bench network`: how well a simulated week's passes are linked, and the page's speed on a million events.

Any two passes that are put in one journey, or under one device, are a link.
"""

import time
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from threading import Thread

import httpx

from common.pages.guard import guarded_server, listen
from common.protocol.status_report import MOST_CHANGES, Cursor, Status, StatusReport
from common.seeds import generator
from scenarios.benchmarks.bench import Bench, check_only, spread
from scenarios.benchmarks.federation.week import MASTS, MONDAY_S, Heard, Mast, draw_masts, week
from server.network.counts import WEEK_S
from server.network.linking.devices import Device
from server.network.linking.journeys import Pass
from server.network.linking.links import link
from server.network.overview import Network
from server.network.page.web import web_app
from server.network.store import accept, open_store

PARTS = ("links", "page")
DEVICES = 50
STATIONS, EVENTS = 100, 1_000_000
VIEWS = {"The last week": "", "All events": "?since=2025-03-03", "One station's events": "?since=2025-03-03&station={}"}
EVERY_MINUTE = 2**60 - 1

Score = tuple[float | None, float | None]  # precision and recall


def network(bench: Bench, seeds: Sequence[int], only: Sequence[str] = (), devices: int = DEVICES) -> str:
    check_only(only, PARTS, "part")
    weeks = {}
    for seed in seeds[: 1 if list(only) == ["page"] else None]:
        masts = draw_masts(seed)
        weeks[seed] = masts, list(week(masts, devices, seed))
    tables = []
    if "links" in (only or PARTS):
        scores: dict[str, list[Score]] = defaultdict(list)
        for seed, (masts, heard) in weeks.items():
            for name, score in linking(masts, heard, seed):
                scores[name].append(score)
        rows = [[name, *(spread(each, scale=100) for each in zip(*its, strict=True))] for name, its in scores.items()]
        tables.append(bench.publish("network-links", ["Links", "Right, %", "True ones made, %"], rows))
    if "page" in (only or PARTS):
        tables.append(bench.publish("network-page", ["", "Seconds"], page_times(*weeks[seeds[0]])))
    return "\n".join(tables)


def linking(masts: list[Mast], heard: list[Heard], seed: int) -> Iterator[tuple[str, Score]]:
    positions = {mast.name: mast.position_deg for mast in masts}
    cases = {
        "": (heard, positions),
        ", without positions": (heard, {}),
        ", if no driver keeps to a route": (list(_stretches(heard, seed)), positions),
    }
    for case, (passes, places) in cases.items():
        devices = link([(each.station, each.event) for each in passes], places)
        journeys = [journey for device in devices for journey in device.journeys]
        trips = {each.event.id: (each.device, each.trip) for each in passes}
        owners = {each.event.id: each.device for each in passes}
        yield f"In a journey{case}", score([each.passes for each in journeys], trips)
        yield f"In a device's week{case}", score(map(_passes, devices), owners)
        for word in ("likely", "possible") if not case else ():
            yield f"In a journey called {word}", score([j.passes for j in journeys if j.certainty == word], trips)


def score(groups: Iterable[Sequence[Pass]], truth: Mapping[int, Hashable]) -> Score:
    """Over pairs of passes."""
    found = {each.id: number for number, group in enumerate(groups) for each in group}
    right = _pairs((number, truth[id]) for id, number in found.items())
    made, true = _pairs(found.values()), _pairs(truth.values())
    return right / made if made else None, right / true if true else None


def _pairs(keys: Iterable[Hashable]) -> int:
    return sum(count * (count - 1) // 2 for count in Counter(keys).values())


def _passes(device: Device) -> list[Pass]:
    return [each for journey in device.journeys for each in journey.passes]


def _stretches(heard: list[Heard], seed: int) -> Iterator[Heard]:
    """A random stretch of each trip."""
    rng = generator(seed, "stretches")
    for _, group in groupby(heard, lambda each: (each.device, each.trip)):
        trip = list(group)
        first, last = sorted(rng.choice(len(trip) + 1, 2, replace=False))
        yield from trip[first:last]


def page_times(
    masts: list[Mast], heard: list[Heard], stations: int = STATIONS, events: int = EVENTS
) -> list[list[str]]:
    """The median of five requests over HTTP, each after a station has reported."""
    with TemporaryDirectory() as scratch, listen(0) as listening:
        names = fill(store := Path(scratch, "network.sqlite"), masts, heard, stations, events)
        began = time.perf_counter()
        (shown := Network(store, lambda: names)).overview()
        rows = [
            [
                f"Start, with {len(names)} stations and {len(shown.columns.events):,} events",
                f"{time.perf_counter() - began:.2f}",
            ]
        ]
        address, server = guarded_server(web_app(shown), listening)
        (thread := Thread(target=server.run, args=[[listening]], daemon=True)).start()
        with open_store(store) as db, httpx.Client(timeout=60, trust_env=False) as client:
            for view, query in VIEWS.items():
                times_s = []
                for _ in range(5):
                    accept(db, names[-1], StatusReport(status=_status(masts[-1], stations // MASTS - 1)), time.time())
                    times_s.append(
                        client.get(address + query.format(names[0])).raise_for_status().elapsed.total_seconds()
                    )
                rows.append([view, f"{median(times_s):.2f}"])
        server.should_exit = True
        thread.join()
    return rows


def fill(store: Path, masts: list[Mast], heard: list[Heard], stations: int, events: int) -> list[str]:
    """The week again and again, on roads side by side, and with every minute observed. Returns the stations' names."""
    roads, names = stations // MASTS, []
    weeks = -(-events // (roads * len(heard)))
    hours = range(int(MONDAY_S) // 3600, int(MONDAY_S + weeks * WEEK_S) // 3600)
    with open_store(store) as db:
        for road in range(roads):
            for mast in masts:
                names.append(name := f"a{road + 1}-{mast.name}")
                once = [each.event for each in heard if each.station == mast.name]
                starts = (
                    (each, n * WEEK_S + 180 * road + (each.start_utc_s or 0)) for n in range(weeks) for each in once
                )
                own = [each.model_copy(update={"id": id, "start_utc_s": at}) for id, (each, at) in enumerate(starts)]
                for first in range(0, max(len(own), len(hours)), MOST_CHANGES):
                    page = slice(first, first + MOST_CHANGES)
                    observed = dict.fromkeys(hours[page], EVERY_MINUTE)
                    report = StatusReport(status=_status(mast, road), after=Cursor(), events=own[page], hours=observed)
                    accept(db, name, report, time.time())
    return names


def _status(mast: Mast, road: int) -> Status:
    return Status(sent_utc_s=time.time(), position_deg=(mast.position_deg[0], mast.position_deg[1] + 0.5 * road))
