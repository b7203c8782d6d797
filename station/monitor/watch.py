"""The monitor's loop: answer a batch, record it, announce what has ended."""

import fcntl
import logging
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from io import FileIO
from itertools import groupby
from pathlib import Path

from common.errors import InputError
from station.events.detector import Detector, model_mark
from station.events.event import Event
from station.events.finder import Finder, Shot
from station.events.formats import printable
from station.events.tracking import Rule
from station.monitor.batch import Batch
from station.monitor.following import Follower
from station.monitor.ledger import HOME, Ledger, open_ledger
from station.monitor.models import Models
from station.monitor.streaming import NAME, Listener, describe_input
from station.recordings import Facts
from station.recordings.facts import nearest_settings

log = logging.getLogger(__name__)

REPORT_S = 10.0


def monitor(
    run: Path,
    source: Path | FileIO,
    into: Path,
    station: str | None = None,
    facts: Facts = Facts(),  # noqa: B008 (frozen)
    rule: Rule = Rule(),  # noqa: B008 (frozen)
    once: bool = False,
) -> Iterator[Event]:
    """Watch a folder or a stream, keep its events in the station folder `into`, and give each of them once."""
    if isinstance(source, Path) and not source.is_dir():
        mend = "name a folder, or - for standard input; `jamwatch classify` takes single files"
        raise InputError(f"{source}: {'not a' if source.exists() else 'no such'} folder: {mend}")
    stated = facts.over(nearest_settings(source if isinstance(source, Path) else into))
    listener = None if isinstance(source, Path) else Listener(source, describe_input(stated))
    if not all(model_mark(run, station)):
        Detector.load(run, station)  # It names what is missing, before any folder is made.
    with _only_monitor_of(into), open_ledger(into, create=True) as ledger:
        models = Models(run, station, ledger)
        if listener and models.detector.classifier.card.input != "iq":
            raise InputError(f"{NAME} holds IQ samples, but the model of {run} learned from spectrograms")
        name = NAME if listener else printable(str(source))
        log.info("watching %s with model %s; events are kept in %s", name, models.detector.version, ledger.home)
        watch = Watch(ledger, models, ledger.finder(station, rule))
        try:
            if isinstance(source, Path):
                yield from watch.over(Follower(source.resolve(), into.resolve(), facts, ledger, once))
                watch.finder.tracker.pause(rule)  # The next file may yet go on with an event.
            elif listener:
                yield from watch.over(listener)
                watch.finder.tracker.finish(rule)
            ledger.record(watch.finder)
            yield from ledger.announcements(quiet_s=0)
        finally:
            log.info("answered %s snapshots and skipped %s", f"{watch.answered:,}", f"{watch.skipped:,}")


@contextmanager
def _only_monitor_of(folder: Path) -> Iterator[None]:
    try:
        (folder / HOME).mkdir(parents=True, exist_ok=True)
        lock = (folder / HOME / "lock").open("w")
    except OSError as error:
        raise InputError(f"{folder}: events cannot be kept here ({error.strerror}): give --into FOLDER") from None
    with lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"{folder}: another monitor is keeping its events here: stop it, or give --into") from None
        yield


@dataclass
class Watch:
    ledger: Ledger
    models: Models
    finder: Finder
    answered: int = 0
    skipped: int = 0
    dropped: int = 0  # skipped for want of time, and not yet reported
    reported_at: float = field(default_factory=time.monotonic)
    last_unreadable: str | None = None

    def over(self, batches: Iterable[Batch]) -> Iterator[Event]:
        finder, busy_at, gap_s = self.finder, time.monotonic(), max(self.finder.rule.gap_s, 1)
        for batch in batches:
            events, detector, answered = finder.tracker.events, self.models.current(), 0
            if batch.shots:
                answered, busy_at = self._answer(detector, batch.shots), time.monotonic()
            if idle := time.monotonic() - busy_at > gap_s:
                finder.tracker.pause(finder.rule)
            skipped = batch.skipped + len(batch.shots) - answered
            if batch.shots or batch.bookmarks or skipped or finder.tracker.changed:
                for event in self.ledger.record(finder, batch.bookmarks, skipped):
                    if event.id > events and event.ongoing:
                        log.warning("event %d has begun: %s in %s", event.id, event.label, printable(event.file))
            self.answered, self.skipped = self.answered + answered, self.skipped + skipped
            self._report(batch)
            # While snapshots are coming, they end an event themselves, unless its receiver is no longer among them.
            yield from self.ledger.announcements(quiet_s=0 if idle else 6 * gap_s)

    def _answer(self, detector: Detector, shots: list[Shot]) -> int:
        """How many could be answered. Sorting out the bad ones is slow, so it waits until there is one."""
        try:
            for source in {shot[0].recording: shot[0] for shot in shots}.values():
                detector.classifier.check(source.recording)
            return len(self.finder.look(detector, shots))
        except InputError:
            return sum(self._answer_good(detector, list(its)) for _, its in groupby(shots, lambda shot: shot[0]))

    def _answer_good(self, detector: Detector, shots: list[Shot]) -> int:
        source, good = shots[0][0], []
        for shot in shots:
            with self._reporting(source.name):
                detector.classifier.check(source.recording)
                source.recording.read(shot[1])
                good.append(shot)
        with self._reporting(source.name):
            return len(self.finder.look(detector, good)) if good else 0
        return 0

    @contextmanager
    def _reporting(self, name: str) -> Iterator[None]:
        """A file with a thousand bad snapshots gets one line."""
        try:
            yield
        except InputError as error:
            if name != self.last_unreadable:
                log.warning("skipping snapshots: %s", printable(str(error)))
            self.last_unreadable = name

    def _report(self, batch: Batch) -> None:
        self.dropped += batch.skipped
        elapsed_s = time.monotonic() - self.reported_at
        if not (self.dropped or batch.waiting):
            self.reported_at = time.monotonic()
        elif elapsed_s >= REPORT_S:
            if self.dropped:
                log.warning("cannot keep up: skipped %s snapshots in %.0f s", f"{self.dropped:,}", elapsed_s)
            if batch.waiting:
                log.info("%s snapshots are waiting", f"{batch.waiting:,}")
            self.dropped, self.reported_at = 0, time.monotonic()
