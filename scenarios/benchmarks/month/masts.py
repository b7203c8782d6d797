"""A mast of the benchmark: a real `jamwatch monitor` on a pipe, a station's state, and a person who labels a little."""

import sys
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from subprocess import PIPE, Popen

import psutil

from common.errors import RunError
from common.model.file import load_model
from common.run_folder import RunFolder
from scenarios.benchmarks.month.road import NEW_TYPE, Road
from scenarios.deployment.mast import give_first_model
from scenarios.processes import child
from station.client.model_sync import Identity
from station.data.live import HOME
from station.events.event import Event
from station.events.tracking import LEAST_SPARSE
from station.monitor.database import open_database
from station.recordings import Facts
from station.review.candidates import Candidates
from station.review.edits import relabel
from station.review.labelled import LabelledFolder

PATIENCE_S, POLL_S = 300, 0.1
NEW_LABELS = 5
# A lone snapshot that is jammed would be an event, though the stream that it stands for has others around it.
OPTIONS = ("--format", "sbf", "--least", LEAST_SPARSE, "--silence", 3600, "--json")


@dataclass
class Mast:
    road: Road
    path: Path
    stack: ExitStack = field(default_factory=ExitStack)
    sent: int = 0  # snapshots
    labels: int = 0
    monitor: Popen[bytes] = field(init=False)

    @property
    def identity(self) -> Identity:
        return Identity(self.road.name, self.path / "data", self.path / "state")

    def start(self, first: RunFolder) -> None:
        """As `jamwatch service mast` does."""
        name, data, state = self.road.name, self.identity.data, self.identity.state
        (data / HOME).mkdir(parents=True, exist_ok=True)
        give_first_model(RunFolder(state), name, first)
        program = Path(sys.executable).with_name("jamwatch")
        command = [program, "monitor", state, "-", "--into", data, "--station", name, *OPTIONS]
        (log := self.path / "monitor.log").touch()
        starts = log.read_text().count("watching")
        with (self.path / "events.jsonl").open("a") as events, log.open("a") as errors:
            self.monitor = self.stack.enter_context(child(command, stdin=PIPE, stdout=events, stderr=errors))
        self._wait_until(lambda: log.read_text().count("watching") > starts)

    def lose_power(self) -> None:
        self.monitor.kill()
        self.stack.close()

    def hear(self, blocks: list[bytes]) -> None:
        assert self.monitor.stdin
        self.sent += len(blocks)
        self.monitor.stdin.writelines(blocks)
        self.monitor.stdin.flush()

    def catch_up(self) -> None:
        with open_database(self.identity.data) as database:
            self._wait_until(lambda: sum(database.totals()) == self.sent)

    def await_model(self) -> None:
        """A real night is long enough for the monitor to have judged the station's newest model."""
        card = load_model(RunFolder(self.identity.state).model_of(self.road.name)).card
        self._wait_until(lambda: not card.round or f" r{card.round}-" in (self.path / "monitor.log").read_text())

    def label_the_new_type(self) -> None:
        """On the review page: the evidence of its first events."""
        cars = [car for car in self.road.passes if car.moments[0].label == NEW_TYPE]
        events = [event for event in self.events() if any(car.meets(event) for car in cars)]
        if self.labels == NEW_LABELS or not events:
            return
        candidates = Candidates(LabelledFolder(self.identity.data, Facts()))
        for candidate in (each for event in events for each in candidates.evidence(event.id)):
            if self.labels < NEW_LABELS and not candidates.label(candidate):
                relabel(candidates, candidate, None, NEW_TYPE)
                self.labels += 1

    def events(self) -> list[Event]:
        with open_database(self.identity.data) as database:
            return list(database.events())

    def announced(self) -> set[int]:
        return {Event.model_validate_json(line).id for line in (self.path / "events.jsonl").read_text().splitlines()}

    def memory_bytes(self) -> int:
        return psutil.Process(self.monitor.pid).memory_info().rss

    def _wait_until(self, done: Callable[[], bool]) -> None:
        deadline = time.monotonic() + PATIENCE_S
        while not done():
            if self.monitor.poll() is not None or time.monotonic() > deadline:
                raise RunError(f"the monitor of {self.road.name} has stopped: see {self.path / 'monitor.log'}")
            time.sleep(POLL_S)
