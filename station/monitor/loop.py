"""The monitor's loop: answer a chunk, record it, announce what has ended."""

import logging
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from io import FileIO
from itertools import groupby
from pathlib import Path

from common.errors import InputError
from common.files import exclusive
from station.events.event import Event
from station.events.export import printable
from station.events.pipeline import Item, Pipeline
from station.events.tracking import Rule
from station.inference.classifier import Classifier, model_mark
from station.monitor.database import HOME, Chunk, Database, open_database
from station.monitor.folder_source import FolderSource
from station.monitor.models import Models
from station.monitor.stream_source import NAME, StreamSource, describe_input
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
    """Monitor a folder or a stream, keep its events in the station folder `into`, and give each of them once."""
    if isinstance(source, Path) and not source.is_dir():
        mend = "name a folder, or - for standard input; `jamwatch classify` takes single files"
        raise InputError(f"{source}: {'not a' if source.exists() else 'no such'} folder: {mend}")
    stated = facts.over(nearest_settings(source if isinstance(source, Path) else into))
    listener = None if isinstance(source, Path) else StreamSource(source, describe_input(stated))
    if not all(model_mark(run, station)):
        Classifier(run, station)  # It names what is missing, before any folder is made.
    with _only_monitor_of(into), open_database(into, create=True) as database:
        models = Models(run, station, database)
        if listener and models.classifier.card.input != "iq":
            raise InputError(f"{NAME} holds IQ samples, but the model of {run} learned from spectrograms")
        name = NAME if listener else printable(str(source))
        log.info("watching %s with model %s; events are kept in %s", name, models.classifier.version, database.home)
        watch = Monitor(database, models, database.pipeline(station, rule))
        try:
            if isinstance(source, Path):
                yield from watch.over(FolderSource(source.resolve(), into.resolve(), facts, database, once))
                watch.pipeline.tracker.pause(rule)  # The next file may yet go on with an event.
            elif listener:
                yield from watch.over(listener)
                watch.pipeline.tracker.finish(rule)
            database.record(watch.pipeline)
            yield from database.announcements(quiet_s=0)
        finally:
            log.info("answered %s snapshots and skipped %s", f"{watch.answered:,}", f"{watch.skipped:,}")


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
    answered: int = 0
    skipped: int = 0
    dropped: int = 0  # skipped for want of time, and not yet reported
    reported_at: float = field(default_factory=time.monotonic)
    last_unreadable: str | None = None

    def over(self, chunks: Iterable[Chunk]) -> Iterator[Event]:
        pipeline, busy_at, gap_s = self.pipeline, time.monotonic(), max(self.pipeline.rule.gap_s, 1)
        for chunk in chunks:
            events, classifier, answered = pipeline.tracker.events, self.models.current(), 0
            if chunk.items:
                answered, busy_at = self._answer(classifier, chunk.items), time.monotonic()
            if idle := time.monotonic() - busy_at > gap_s:
                pipeline.tracker.pause(pipeline.rule)
            skipped = chunk.skipped + len(chunk.items) - answered
            if chunk.items or chunk.bookmarks or skipped or pipeline.tracker.changed:
                for event in self.database.record(pipeline, chunk.bookmarks, skipped):
                    if event.id > events and event.ongoing:
                        log.warning("event %d has begun: %s in %s", event.id, event.label, printable(event.file))
            self.answered, self.skipped = self.answered + answered, self.skipped + skipped
            self._report(chunk)
            # While snapshots are coming, they end an event themselves, unless its receiver is no longer among them.
            yield from self.database.announcements(quiet_s=0 if idle else 6 * gap_s)

    def _answer(self, classifier: Classifier, items: list[Item]) -> int:
        """How many could be answered. Sorting out the bad ones is slow, so it waits until there is one."""
        try:
            for source in {item[0].recording: item[0] for item in items}.values():
                classifier.check(source.recording)
            return len(self.pipeline.look(classifier, items))
        except InputError:
            return sum(self._answer_good(classifier, list(its)) for _, its in groupby(items, lambda item: item[0]))

    def _answer_good(self, classifier: Classifier, items: list[Item]) -> int:
        source, good = items[0][0], []
        for item in items:
            with self._reporting(source.name):
                classifier.check(source.recording)
                source.recording.read(item[1])
                good.append(item)
        with self._reporting(source.name):
            return len(self.pipeline.look(classifier, good)) if good else 0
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
