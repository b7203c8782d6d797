"""All that a monitor remembers, in one SQLite file.

Events, evidence, alerts, health, the place in each file and the tracker's state change in one transaction, so a
monitor that is killed at any moment goes on as if it had not been.
"""

import json
import shutil
import sqlite3
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import astuple, dataclass, field, replace
from pathlib import Path

from pydantic import TypeAdapter

from common.classes import UNKNOWN
from common.errors import InputError, RunError
from station.alerts.alert import Alert
from station.alerts.sender import MOST_WAITING
from station.data.live import HOME
from station.events.event import Event
from station.events.pipeline import Evidence, Finding, Pipeline
from station.events.source import Item
from station.events.tracking import Rule, Sighting, Tracker
from station.monitor.health import Health
from station.monitor.schema import FORMAT_VERSION, choose_journal, migrate, version_of

DATABASE_FILE = "events.sqlite"
REVIEWED = "reviewed"  # The folder for labelled evidence, which a monitor must not find a second time.
MOST_STRAYS = 200
FORGET_FILE_S = 86400.0  # A file may be away for a while, as when its share is not mounted.
BUSY_S = 30.0
LEAST_FREE_BYTES = 2**20
PAGE = 1000  # events

_COLUMNS = [*Event.model_fields, "logged_s", "revision"]
_STORE_EVENT = (
    f"INSERT INTO events ({', '.join(_COLUMNS)}) VALUES ({', '.join('?' * len(_COLUMNS))}) "
    f"ON CONFLICT DO UPDATE SET {', '.join(f'{name} = excluded.{name}' for name in _COLUMNS)}"
)
_TRACKER, _EVIDENCE = TypeAdapter(Tracker), TypeAdapter(Evidence)


@dataclass(frozen=True, slots=True)
class Bookmark:
    """How far a file has been read."""

    name: str
    mark: str = ""  # The file's state when nothing was left to do with it.
    inode: str = ""
    fingerprint: str = ""  # of its first samples
    done: int = 0  # snapshots
    began_utc_s: float | None = None
    layout: str = ""  # how its bytes were read
    length: int = 0  # snapshots, written or not
    missed_utc_s: float | None = None  # when it was first found to be gone


@dataclass
class Chunk:
    """What a folder or a stream hands to the loop. An empty one says that nothing is waiting."""

    items: list[Item] = field(default_factory=list)
    bookmarks: list[Bookmark] = field(default_factory=list)  # to be kept once the items are answered
    skipped: int = 0  # snapshots since the chunk before
    waiting: int = 0  # snapshots known to lie after these
    blank: set[str] = field(default_factory=set)  # receivers whose files have grown by nothing but zeros


@dataclass(frozen=True)
class Progress:
    """What one transaction adds to the pipeline's own state."""

    findings: Sequence[Finding] = ()
    bookmarks: Sequence[Bookmark] = ()
    skipped: int = 0
    minutes: set[int] = field(default_factory=set)  # since 1970, of the answered snapshots
    alerts: Sequence[Alert] = ()
    health: Health = field(default_factory=Health)


def has_database(folder: Path) -> bool:
    return (folder / HOME / DATABASE_FILE).exists()


@contextmanager
def open_database(folder: Path, create: bool = False, upgrade: bool = False) -> Iterator[Database]:
    """The monitor opens with `create`. Events and evidence can be read in any version, with no `upgrade`."""
    path = folder / HOME / DATABASE_FILE
    if not (create or path.exists()):
        raise InputError(f"{folder}: no monitor has kept events here: name the folder that it follows, or its --into")
    try:
        with closing(sqlite3.connect(path, timeout=BUSY_S)) as db:
            db.row_factory = sqlite3.Row
            if create:
                choose_journal(db, path)
            if (version := version_of(db)) > FORMAT_VERSION:
                raise InputError(f"{path} has format version {version}, from a newer jamwatch: upgrade to use it")
            if version < (FORMAT_VERSION if create or upgrade else 1):
                migrate(db)
            db.execute("PRAGMA synchronous = NORMAL")
            yield Database(db, path.parent)
    except sqlite3.OperationalError as error:
        # SQLite calls it an I/O error when there is no room for the index of its log.
        cramped = path.parent.exists() and shutil.disk_usage(path.parent).free < LEAST_FREE_BYTES
        raise RunError(f"{path}: {error}{': free some room on its disk' * cramped}") from None
    except sqlite3.DatabaseError as error:
        raise InputError(f"{path} is damaged ({error}): move it away to begin a new one") from None


@dataclass(frozen=True)
class Database:
    db: sqlite3.Connection
    home: Path

    def pipeline(self, station: str | None, rule: Rule) -> Pipeline:
        """The pipeline as it was last recorded."""
        tracker = _TRACKER.validate_json(self.db.execute("SELECT tracker FROM state").fetchone()[0])
        held = {each.serial: exhibit for each in tracker.held() if (exhibit := self.exhibit(each.serial))}
        return Pipeline(station, rule, tracker, held)

    def record(self, pipeline: Pipeline, progress: Progress) -> None:
        """All or nothing, so it may be tried again."""
        recorded, _ = self.totals()
        with self.db as db:
            for exhibit in pipeline.evidence.values():
                if exhibit.sighting.serial >= recorded:
                    facts = _EVIDENCE.dump_json(replace(exhibit, clip=replace(exhibit.clip, data=b""))).decode()
                    row = exhibit.sighting.serial, facts, exhibit.clip.data
                    db.execute("INSERT INTO evidence VALUES (?, NULL, ?, ?)", row)
            for finding in progress.findings:
                self._store(finding)
            strays = "SELECT serial FROM evidence WHERE event IS NULL ORDER BY serial DESC LIMIT -1 OFFSET ?"
            db.execute(f"DELETE FROM evidence WHERE serial IN ({strays})", [MOST_STRAYS])
            db.executemany("REPLACE INTO files VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", map(astuple, progress.bookmarks))
            self._observe(progress.minutes)
            for alert in progress.alerts:
                db.execute("INSERT INTO alerts VALUES (?, ?)", [alert.id, alert.model_dump_json()])
                db.execute("DELETE FROM alerts WHERE id <= ?", [alert.id - MOST_WAITING])
            state = _TRACKER.dump_json(pipeline.tracker).decode(), progress.skipped, progress.health.model_dump_json()
            db.execute("UPDATE state SET tracker = ?, skipped = skipped + ?, health = ?", state)

    def _store(self, finding: Finding) -> None:
        db, event = self.db, finding.event
        db.execute(_STORE_EVENT, [*event.model_dump().values(), time.time(), self._next_revision()])
        # One snapshot is proof enough, but it takes several to train a new class.
        kept = finding.evidence[: None if event.ongoing or event.label == UNKNOWN else 1]
        serials = ", ".join(str(each.sighting.serial) for each in kept)
        db.execute(f"UPDATE evidence SET event = ? WHERE event IS NULL AND serial IN ({serials})", [event.id])
        db.execute(f"DELETE FROM evidence WHERE event = ? AND serial NOT IN ({serials})", [event.id])

    def _observe(self, minutes: set[int]) -> None:
        """An hour is one row, with a bit for each minute."""
        for hour, minute in (divmod(each, 60) for each in sorted(minutes)):
            (known,) = self.db.execute("SELECT minutes FROM observed WHERE hour = ?", [hour]).fetchone() or (0,)
            if (bits := known | 1 << minute) != known:
                self.db.execute("REPLACE INTO observed VALUES (?, ?, ?)", [hour, bits, self._next_revision()])

    def _next_revision(self) -> int:
        self.db.execute("UPDATE state SET revision = revision + 1")
        return self.db.execute("SELECT revision FROM state").fetchone()[0]

    def unannounced(self, quiet_s: float) -> list[Event]:
        """The events that have ended, or to which nothing has been added for `quiet_s`."""
        due = "SELECT * FROM events WHERE NOT announced AND (NOT ongoing OR logged_s <= ?) ORDER BY id"
        return [Event(**row) for row in self.db.execute(due, [time.time() - quiet_s])]

    def mark_announced(self, event: Event) -> None:
        with self.db as db:
            db.execute("UPDATE events SET announced = 1 WHERE id = ?", [event.id])

    def is_ongoing(self, event: Event) -> bool | None:
        """As it was last recorded, if it was."""
        row = self.db.execute("SELECT ongoing FROM events WHERE id = ?", [event.id]).fetchone()
        return row and bool(row[0])

    def events(self) -> Iterator[Event]:
        """Page by page, so that a slow reader holds no lock."""
        last = 0
        while rows := self.db.execute("SELECT * FROM events WHERE id > ? ORDER BY id LIMIT ?", [last, PAGE]).fetchall():
            yield from (Event(**row) for row in rows)
            last = rows[-1]["id"]

    def latest_events(self, count: int) -> list[tuple[Event, float]]:
        """The newest first, each with the time at which it was logged."""
        rows = self.db.execute("SELECT * FROM events ORDER BY id DESC LIMIT ?", [count])
        return [(Event(**row), row["logged_s"]) for row in rows]

    def totals(self) -> tuple[int, int]:
        """The snapshots that were answered, and those that were skipped."""
        answered, skipped = self.db.execute(
            "SELECT json_extract(tracker, '$.sightings'), skipped FROM state"
        ).fetchone()
        return answered or 0, skipped

    def exhibit(self, serial: int) -> Evidence | None:
        if not (row := self.db.execute("SELECT facts, data FROM evidence WHERE serial = ?", [serial]).fetchone()):
            return None
        exhibit = _EVIDENCE.validate_json(row["facts"])
        return replace(exhibit, clip=replace(exhibit.clip, data=row["data"]))

    def evidence(self, count: int, event: int | None = None) -> Sequence[tuple[Sighting, int | None]]:
        """The newest snapshots that are kept, of one event or of any and none, each with its event."""
        which = "WHERE event = :event" if event else ""
        query = f"SELECT facts, event FROM evidence {which} ORDER BY serial DESC LIMIT :count"
        rows = self.db.execute(query, {"event": event, "count": count})
        return [(_EVIDENCE.validate_json(facts).sighting, its_event) for facts, its_event in rows]

    def health(self) -> Health:
        return Health.model_validate_json(self.db.execute("SELECT health FROM state").fetchone()[0])

    def alerts(self, after: int) -> list[Alert]:
        rows = self.db.execute("SELECT alert FROM alerts WHERE id > ? ORDER BY id", [after])
        return [Alert.model_validate_json(row[0]) for row in rows]

    def last_alert(self) -> int:
        return self.db.execute("SELECT coalesce(max(id), 0) FROM alerts").fetchone()[0]

    def delivered(self) -> dict[str, int]:
        """By the key of each address, the last alert that has reached it."""
        return json.loads(self.db.execute("SELECT delivered FROM state").fetchone()[0])

    def mark_delivered(self, delivered: dict[str, int]) -> None:
        """An id that was never saved will be given again, so it does not count."""
        last = self.last_alert()
        with self.db as db:
            db.execute("UPDATE state SET delivered = ?", [json.dumps({k: min(n, last) for k, n in delivered.items()})])

    def mark(self, name: str) -> str | None:
        row = self.db.execute("SELECT mark FROM files WHERE name = ?", [name]).fetchone()
        return row and row[0]

    def bookmark(self, name: str, inode: str = "", fingerprint: str | None = None) -> Bookmark | None:
        """That of `name` or, given a fingerprint, of the same samples under this name or an earlier one."""
        query = "SELECT * FROM files WHERE (name = ? OR inode = ?) AND fingerprint = coalesce(?, fingerprint)"
        row = self.db.execute(f"{query} ORDER BY done DESC", [name, inode or None, fingerprint]).fetchone()
        return row and Bookmark(*row)

    def forget_files(self, is_gone: Callable[[str], bool], utc_s: float) -> None:
        """Drop the bookmarks of files that have been gone for long."""
        rows = self.db.execute("SELECT name, missed_utc_s FROM files")
        turned = [(None if missed else utc_s, name) for name, missed in rows if is_gone(name) != bool(missed)]
        with self.db as db:
            db.executemany("UPDATE files SET missed_utc_s = ? WHERE name = ?", turned)
            db.execute("DELETE FROM files WHERE missed_utc_s < ?", [utc_s - FORGET_FILE_S])
