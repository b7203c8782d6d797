"""Four masts with nothing but a stream, for 30 days. Rounds come by the schedule, and nobody starts anything.

On day 9 the fourth mast joins. From day 11 a new type of jammer is about, and the first mast labels five snapshots of
it. On day 13 the second gets another cable. The third has no link on days 16 to 19, and then loses power.
"""

import os
import shutil
import time
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from io import FileIO
from pathlib import Path

from rich.console import Console

from common.metrics import Metrics
from common.protocol.messages import Reply, Request, Response
from common.run_folder import RunFolder
from common.settings.scenario import Scenario, StationSpec
from scenarios.benchmarks.bench import Bench
from scenarios.benchmarks.month.masts import Mast
from scenarios.benchmarks.month.road import DAYS, Road
from scenarios.benchmarks.month.table import column, tally
from scenarios.benchmarks.trial import Trial
from scenarios.deployment.schedule import extended, rounds_begun
from scenarios.runner.folder import run_folder
from scenarios.runner.run import conduct
from server.network.store import accept, open_store
from station.client.model_sync import serve
from station.data.heard import HEARD
from station.data.live import HOME, marks_of
from station.events.tracking import LEAST_SPARSE, Rule
from station.monitor.database import open_database
from station.monitor.loop import monitor
from station.recordings import Facts
from station.reporting.reporter import Reporter

LABELLING, RECABLED, CUT_OFF, LATE = NAMES = "north", "east", "south", "west"
LATE_DAY, CABLE_DAY, OUTAGE = 8, 12, range(15, 19)  # Days count from 0.
WEEKS = range(7), range(7, 15), range(15, 23), range(23, DAYS)


def month(bench: Bench, seed: int = 1, every_days: int = 3) -> str:
    trial = Trial(bench, seed)
    scenario, path = trial.scenario([], {"rounds": 0}), trial.path / "month"
    shutil.rmtree(path, ignore_errors=True)
    roads = {name: Road.draw(name, bench.size(), seed) for name in NAMES}
    roads[RECABLED] = replace(roads[RECABLED], cable_day=CABLE_DAY)
    roads[LATE] = replace(roads[LATE], first_day=LATE_DAY)
    with ExitStack() as stack:
        network, sizes = Month(scenario, path, roads, stack), []
        for day in range(DAYS):
            Console(stderr=True).out(f"Day {day + 1} of {DAYS}", highlight=False)
            network.live(day, has_round=(day + 1) % every_days == 0 and day + 1 < DAYS)
            if any(day == week[-1] for week in WEEKS):
                sizes.append(network.sizes())
    columns = [column(network.tally(week)) | size for week, size in zip(WEEKS, sizes, strict=True)]
    columns.append(column(network.tally_without_learning(WEEKS[-1])))
    headings = ["", *(f"Days {week[0] + 1} to {week[-1] + 1}" for week in WEEKS), "The last week, by the first model"]
    rows = [[name, *(each.get(name, "") for each in columns)] for name in columns[0]]
    return (
        f"{bench.publish('month', headings, rows)}\n{bench.publish('month-totals', ['', 'In all'], network.totals())}"
    )


@dataclass
class Month:
    scenario: Scenario
    path: Path
    roads: dict[str, Road]
    stack: ExitStack
    masts: dict[str, Mast] = field(default_factory=dict)
    reporters: dict[str, Reporter] = field(default_factory=dict)
    offline: set[str] = field(default_factory=set)

    @property
    def run(self) -> RunFolder:
        return RunFolder(self.path / "server" / "run")

    @property
    def store(self) -> Path:
        return self.path / "server" / "network.sqlite"

    @property
    def first(self) -> RunFolder:
        assert self.scenario.start_from
        return RunFolder(self.scenario.start_from)

    def live(self, day: int, has_round: bool) -> None:
        for name in NAMES:
            if day == self.roads[name].first_day:
                self.masts[name] = mast = Mast(
                    self.roads[name], self.path / name, self.stack.enter_context(ExitStack())
                )
                self.reporters[name] = Reporter(mast.identity.data)
                mast.start(self.first)
        self.offline = {CUT_OFF} if day in OUTAGE else set()
        if day == 0:
            self._run_up_to(0)
        if day == OUTAGE.stop:
            self.masts[CUT_OFF].lose_power()
            self.masts[CUT_OFF].start(self.first)
        for mast in self.masts.values():
            mast.hear(list(mast.road.stream(day)))
            mast.catch_up()
        self.masts[LABELLING].label_the_new_type()
        with open_store(self.store) as db:
            for name in self.masts.keys() - self.offline:
                self.reporters[name].catch_up(lambda report, name=name: accept(db, name, report, time.time()))  # type: ignore[misc]
        if has_round:
            self._run_up_to(rounds_begun(self.run) + 1)

    def _run_up_to(self, rounds: int) -> None:
        """What `jamwatch service run --every` does when a round is due, with no wire between."""
        scenario = self.scenario.model_copy(update={"stations": tuple(StationSpec(name=name) for name in self.masts)})
        quiet, resume = Console(quiet=True), self.run.scenario.exists()
        with run_folder(extended(scenario, self.run, rounds), self.run.path, quiet, resume, deployed=True) as run:
            conduct(run, self._exchange, quiet)
        for mast in self.masts.values():
            mast.await_model()

    def _exchange(self, outbox: deque[Request]) -> Iterator[Response]:
        while outbox:
            task, payload = outbox.popleft()
            if task.station.name in self.offline:
                yield task, Reply(failure="it is not connected"), []
            else:
                yield task, *serve(task, payload, self.masts[task.station.name].identity)

    def sizes(self) -> dict[str, str]:
        """Of the mast that has the most."""
        places = [mast.identity for mast in self.masts.values()]
        sizes_bytes = {
            "A monitor's memory": [mast.memory_bytes() for mast in self.masts.values()],
            "A mast's sample of its sky": [_size_bytes([each.data / HEARD]) for each in places],
            "A mast's models and cache": [_size_bytes([each.state, each.data / HOME / "models"]) for each in places],
            "A mast's events, with evidence": [_stored_bytes(each.data) for each in places],
            "The server's folder": [_size_bytes([self.store.parent])],
        }
        return {f"{name}, MB": f"{max(each) / 1e6:.1f}" for name, each in sizes_bytes.items()}

    def tally(self, days: range) -> Counter[str]:
        counts: Counter[str] = Counter()
        for mast in self.masts.values():
            since = max(days.start, mast.road.first_day)
            counts += tally(mast.road.passes, mast.events(), range(since, days.stop))
        return counts

    def tally_without_learning(self, days: range) -> Counter[str]:
        """The very same snapshots, so that a week of easy cars is not taken for progress."""
        counts: Counter[str] = Counter()
        for name, road in self.roads.items():
            with (stream := self.path / "again.sbf").open("wb") as file:
                file.writelines(block for day in days for block in road.stream(day))
            with FileIO(stream) as source:
                into, facts, rule = self.path / "again" / name, Facts(format="sbf"), Rule(least=LEAST_SPARSE)
                counts += tally(
                    road.passes, list(monitor(self.first.path, source, into, None, facts, rule, keep_mb=0)), days
                )
            stream.unlink()
        return counts

    def totals(self) -> list[list[str]]:
        with open_store(self.store) as db:
            query = "SELECT name, id FROM events JOIN stations ON station = number"
            collected = {(name, id) for name, id in db.execute(query)}
        announced = {(name, id) for name, mast in self.masts.items() for id in mast.announced()}
        stored = {(name, event.id) for name, mast in self.masts.items() for event in mast.events()}
        answered = 0
        for mast in self.masts.values():
            with open_database(mast.identity.data) as database:
                answered += database.totals()[0]
        logs = Metrics.load(self.run.metrics).stations.values()
        held_back = {entry.round for log in logs for entry in log.rounds if entry.held_back}
        return [
            ["Snapshots sent, and answered", f"{sum(mast.sent for mast in self.masts.values()):,}, {answered:,}"],
            [
                "Events announced, and lost on the way to the server",
                f"{len(announced)}, {len((announced | stored) - collected)}",
            ],
            ["Rounds, and those that the gate held back", f"{rounds_begun(self.run)}, {len(held_back)}"],
            ["Labels given", f"{self.masts[LABELLING].labels}"],
        ]


def _size_bytes(folders: Iterable[Path]) -> int:
    """A monitor may be removing some of it."""
    files = (Path(parent, name) for folder in folders for parent, _, names in os.walk(folder) for name in names)
    return sum(size_bytes for _, size_bytes, *_ in marks_of(files))


def _stored_bytes(folder: Path) -> int:
    """With what is still in its write-ahead log, which has a fixed size of its own."""
    with open_database(folder) as database:
        return database.db.execute("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size").fetchone()[
            0
        ]
