"""The monitor's loop: answer a chunk, record it, announce what has ended."""

import logging
import sqlite3
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from io import FileIO
from pathlib import Path

import numpy as np

from common.errors import InputError, RunError
from common.files import exclusive
from station.data.cache import compute
from station.data.live import HOME
from station.events.event import Event
from station.events.export import printable
from station.events.pipeline import Pipeline
from station.events.source import Item
from station.events.tracking import Rule
from station.inference.classifier import Classifier, model_mark
from station.monitor.alerting import Alerting, Outlets
from station.monitor.database import Chunk, Database, Progress, open_database
from station.monitor.folder_source import FolderSource
from station.monitor.health import SILENCE_S, News, Watchdog
from station.monitor.keeping import BUDGET_MB
from station.monitor.keeping.keeper import Keeper
from station.monitor.models import Models
from station.monitor.stream_source import NAME, StreamSource, describe_input
from station.recordings import Facts
from station.recordings.facts import nearest_settings

log = logging.getLogger(__name__)

REPORT_S = 10.0
HEARTBEAT_S = 10.0
RETRY_S = 2.0


def monitor(
    run: Path,
    source: Path | FileIO,
    into: Path,
    station: str | None = None,
    facts: Facts = Facts(),  # noqa: B008 (frozen)
    rule: Rule = Rule(),  # noqa: B008 (frozen)
    once: bool = False,
    outlets: Outlets = Outlets(),  # noqa: B008 (frozen)
    silence_s: float | None = None,
    keep_mb: float = BUDGET_MB,
) -> Iterator[Event]:
    """Monitor a folder or a stream, keep its events in the station folder `into`, and give each of them once."""
    if isinstance(source, Path) and not source.is_dir():
        mend = "name a folder, or - for standard input; `jamwatch classify` takes single files"
        raise InputError(f"{source}: {'not a' if source.exists() else 'no such'} folder: {mend}")
    stated = facts.over(nearest_settings(source if isinstance(source, Path) else into))
    listener = None if isinstance(source, Path) else StreamSource(source, describe_input(stated))
    named, awaited = station, None
    if listener and not all(model_mark(run, name := station or into.resolve().name)):
        if station:
            log.warning("%s has no calibration for %s yet: it is taken up after the station's first round", run, name)
        station, awaited = None, name
    elif listener:
        station = name
    if not all(model_mark(run, station)):
        Classifier(run, station)  # It names what is missing, before any folder is made.
    with _only_monitor_of(into), open_database(into, create=True) as database, ExitStack() as stack:
        models = Models(run, station, database)
        if listener and models.classifier.card.input != "iq":
            raise InputError(f"{NAME} holds IQ samples, but the model of {run} learned from spectrograms")
        name = NAME if listener else printable(str(source))
        log.info("watching %s with model %s; events are kept in %s", name, models.classifier.version, database.home)
        if outlets.metrics_port is not None:
            from station.monitor.metrics import serving_metrics  # It takes memory, even unused.

            stack.enter_context(serving_metrics(into, outlets.metrics_port))
        pipeline = database.pipeline(named or station, rule)
        watchdog = Watchdog(database.health(), time.monotonic(), silence_s or (SILENCE_S if listener else None))
        alerting = Alerting.resume(database, station or awaited, outlets)
        at_home = isinstance(source, Path) and source.resolve().is_relative_to(into.resolve())
        keeper = Keeper(into, keep_mb) if keep_mb and not at_home else None
        watch = Monitor(database, models, pipeline, watchdog, alerting, keeper, awaited, patient=not once)
        stack.callback(watch.close)
        if isinstance(source, Path):
            yield from watch.over(FolderSource(source.resolve(), into.resolve(), facts, database, once))
            watch.pipeline.tracker.pause(rule)  # The next file may yet go on with an event.
            watch.save()
        elif listener:
            yield from watch.listen(listener, live=not source.seekable())
        yield from watch.announce(quiet_s=0)


@contextmanager
def _only_monitor_of(folder: Path) -> Iterator[None]:
    try:
        (folder / HOME).mkdir(parents=True, exist_ok=True)
        (lock := folder / HOME / "lock").touch()
    except OSError as error:
        raise InputError(f"{folder}: events cannot be kept here ({error.strerror}): give --into FOLDER") from None
    with exclusive(lock, f"{folder}: another monitor is keeping its events here: stop it, or give --into"):
        yield


@dataclass
class Monitor:
    database: Database
    models: Models
    pipeline: Pipeline
    watchdog: Watchdog
    alerting: Alerting
    keeper: Keeper | None  # What lies in the station's folder is its data already.
    awaited: str | None  # the station whose calibration the run has yet to get
    patient: bool  # It waits for a store that cannot be written, and does not stop.
    tried: object = None  # the state in which that calibration could not be loaded
    answered: int = 0
    skipped: int = 0
    dropped: int = 0  # skipped for want of time, and not yet reported
    reported_at: float = field(default_factory=time.monotonic)
    saved_at: float = -HEARTBEAT_S
    unreadable: str | None = None  # the file of which bad snapshots were last reported
    unreadable_at: float = 0.0

    def over(self, chunks: Iterable[Chunk]) -> Iterator[Event]:
        pipeline, busy_at, gap_s = self.pipeline, time.monotonic(), max(self.pipeline.rule.gap_s, 1)
        for chunk in chunks:
            self._take_up_calibration()
            came_at, classifier, good = time.monotonic(), self.models.current(), []
            if chunk.items:
                good, busy_at = self._answer(classifier, chunk.items), time.monotonic()
            if idle := time.monotonic() - busy_at > gap_s:
                pipeline.tracker.pause(pipeline.rule)
            self._check_receivers(chunk, good, came_at)
            self.save(chunk, good)
            self._report(chunk)
            # While snapshots are coming, they end an event themselves, unless its receiver is no longer among them.
            yield from self.announce(quiet_s=0 if idle else 6 * gap_s)

    def listen(self, stream: Iterable[Chunk], live: bool) -> Iterator[Event]:
        """A `live` stream ends only when its receiver does, and somebody should know."""
        failure = None
        try:
            yield from self.over(stream)
        except (InputError, RunError) as error:
            failure = error
        self.pipeline.tracker.finish(self.pipeline.rule)
        self.save(news=self.watchdog.give_up("its stream has ended") if live else ())
        if failure:
            raise failure

    def save(self, chunk: Chunk | None = None, good: Sequence[Item] = (), news: Iterable[News] = ()) -> None:
        """Record the answers to a chunk with all that follows from them, and then tell of it."""
        chunk, alerting, health = chunk or Chunk(), self.alerting, self.watchdog.health
        findings, skipped = self.pipeline.take(ongoing=True), chunk.skipped + len(chunk.items) - len(good)
        for finding in findings:
            alerting.add_event(finding.event, self.database.is_ongoing(finding.event))
        for each in news:
            alerting.add(*each)
        if (delivered := alerting.delivered()) != self.database.delivered():
            self._write(partial(self.database.mark_delivered, delivered))
        due = time.monotonic() - self.saved_at >= HEARTBEAT_S
        if due or good or skipped or chunk.bookmarks or findings or alerting.unsaved:
            health.station, health.model = self.pipeline.station, self.models.classifier.version
            health.updated_utc_s, self.saved_at = time.time(), time.monotonic()
            times_s = (source.time_of(snapshot)[0] for source, snapshot in good)
            minutes = {int(time_s // 60) for time_s in times_s if time_s is not None}
            progress = Progress(findings, chunk.bookmarks, skipped, minutes, tuple(alerting.unsaved), health)
            self._write(partial(self.database.record, self.pipeline, progress))
            alerting.publish()
            del alerting.unsaved[: len(progress.alerts)]
            self.answered, self.skipped = self.answered + len(good), self.skipped + skipped
        if self.keeper:
            self.keeper.settle(finding.event for finding in findings)

    def announce(self, quiet_s: float) -> Iterator[Event]:
        for event in self.database.unannounced(quiet_s):
            try:
                yield event
            finally:
                self._write(partial(self.database.mark_announced, event))

    def close(self) -> None:
        log.info("answered %s snapshots and skipped %s", f"{self.answered:,}", f"{self.skipped:,}")
        if self.keeper:
            self.keeper.close()
        self.alerting.close()
        with suppress(sqlite3.OperationalError):  # The worst that comes of it is an alert sent twice.
            self.database.mark_delivered(self.alerting.delivered())

    def _write(self, transaction: Callable[[], None]) -> None:
        """A disk may be full until somebody sees to it. The alert that tells them needs no disk."""
        stalled = False
        while True:
            try:
                transaction()
                break
            except sqlite3.OperationalError as error:
                if not self.patient:
                    raise
                if not stalled:
                    self.alerting.add("stalled", None, f"the monitor waits, since it cannot keep its events: {error}")
                    self.alerting.publish()
                stalled = True
                time.sleep(RETRY_S)
        if stalled:
            self.watchdog.restart(time.monotonic())
            self.alerting.add("resumed", None, "the monitor can keep its events again")

    def _check_receivers(self, chunk: Chunk, good: list[Item], came_at: float) -> None:
        came = dict.fromkeys(chunk.blank, 0) | Counter(snapshot.receiver for _, snapshot in chunk.items)
        answered, watchdog = Counter(snapshot.receiver for _, snapshot in good), self.watchdog
        for news in (*watchdog.hear(came, answered, came_at, time.time()), *watchdog.check(came_at, chunk.waiting > 0)):
            self.alerting.add(*news)
        watchdog.drop(chunk.skipped)
        for name in answered:
            watchdog.health.receivers[name].level_db = self.pipeline.tracker.levels_db.get(name)

    def _take_up_calibration(self) -> None:
        if not self.awaited or not all(mark := model_mark(self.models.run, self.awaited)) or mark == self.tried:
            return
        try:
            self.models = Models(self.models.run, self.awaited, self.database)
        except (InputError, OSError, sqlite3.OperationalError) as error:
            self.tried = mark
            log.warning("going on with no calibration: %s", error)
            return
        self.pipeline.station, self.awaited = self.awaited, None
        log.info("now using the calibration of station %s", self.pipeline.station)

    def _answer(self, classifier: Classifier, items: list[Item]) -> list[Item]:
        """Those that could be answered."""
        records, faults = compute([(source.recording, snapshot) for source, snapshot in items])
        for recording in {source.recording for source, _ in items}:
            try:
                classifier.check(recording)
            except InputError as error:
                faults |= {row: error for row, (source, _) in enumerate(items) if source.recording is recording}
        for row, fault in sorted(faults.items()):
            if (name := items[row][0].name) != self.unreadable:  # A file with a thousand bad snapshots gets one line.
                log.warning("skipping snapshots: %s", printable(str(fault)))
                self.unreadable, self.unreadable_at = name, time.monotonic()
        if not faults and time.monotonic() - self.unreadable_at >= REPORT_S:  # The next bad stretch is news again.
            self.unreadable = None
        if good := [item for row, item in enumerate(items) if row not in faults]:
            decisions = self.pipeline.look(classifier, good, np.delete(records, list(faults)) if faults else records)
            if self.keeper:
                self.keeper.hear(good, decisions)
        return good

    def _report(self, chunk: Chunk) -> None:
        self.dropped += chunk.skipped
        elapsed_s = time.monotonic() - self.reported_at
        if not (self.dropped or chunk.waiting):
            self.reported_at = time.monotonic()
        elif elapsed_s >= REPORT_S:
            if self.dropped:
                log.warning("cannot keep up: skipped %s snapshots in %.0f s", f"{self.dropped:,}", elapsed_s)
            if chunk.waiting:
                log.info("%s snapshots are waiting", f"{chunk.waiting:,}")
            self.dropped, self.reported_at = 0, time.monotonic()
