"""All that a monitor remembers, in one SQLite file.

Events, evidence, the place in each file and the tracker's state change in one transaction, so a monitor that is killed
at any moment goes on as if it had not been.
"""

import sqlite3
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import astuple, dataclass, field, replace
from pathlib import Path

from pydantic import TypeAdapter

from common.classes import UNKNOWN
from common.errors import InputError, RunError
from station.events.event import Event
from station.events.pipeline import Evidence, Item, Pipeline
from station.events.tracking import Rule, Sighting, Tracker

HOME, DATABASE_FILE = ".jamwatch", "events.sqlite"  # Hidden, so that it is never taken for a recording.
REVIEWED = "reviewed"  # The folder for labelled evidence, which a monitor must not find a second time.
FORMAT_VERSION = 1
MOST_STRAYS = 200

_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS events (
    format_version INTEGER, id INTEGER PRIMARY KEY, station TEXT, start_utc TEXT, end_utc TEXT, clock TEXT,
    duration_s REAL, label TEXT, confidence REAL, detections INTEGER, peak_jnr_db REAL, center_hz REAL, offset_hz REAL,
    bandwidth_hz REAL, sweep_period_s REAL, file TEXT, start_s REAL, end_file TEXT, end_s REAL, receiver TEXT,
    model TEXT, ongoing INTEGER, logged_s REAL, announced INTEGER DEFAULT 0);
CREATE INDEX IF NOT EXISTS unannounced ON events (id) WHERE NOT announced;
CREATE TABLE IF NOT EXISTS evidence (serial INTEGER PRIMARY KEY, event INTEGER, facts TEXT, data BLOB);
CREATE INDEX IF NOT EXISTS evidence_by_event ON evidence (event);
CREATE TABLE IF NOT EXISTS files (
    name TEXT PRIMARY KEY, mark TEXT, inode TEXT, fingerprint TEXT, done INTEGER, began_utc_s REAL);
CREATE INDEX IF NOT EXISTS files_by_inode ON files (inode);
CREATE TABLE IF NOT EXISTS models (
    place INTEGER PRIMARY KEY AUTOINCREMENT, version TEXT UNIQUE, station TEXT, refused INTEGER DEFAULT 0);
CREATE TABLE IF NOT EXISTS state (tracker TEXT, skipped INTEGER);
INSERT INTO state SELECT '{{}}', 0 WHERE NOT EXISTS (SELECT * FROM state);
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""
_COLUMNS = [*Event.model_fields, "logged_s"]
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


@dataclass
class Chunk:
    """What a folder or a stream hands to the loop. An empty one says that nothing is waiting."""

    items: list[Item] = field(default_factory=list)
    bookmarks: list[Bookmark] = field(default_factory=list)  # to be kept once the items are answered
    skipped: int = 0  # snapshots since the chunk before
    waiting: int = 0  # snapshots known to lie after these


def has_database(folder: Path) -> bool:
    return (folder / HOME / DATABASE_FILE).exists()


@contextmanager
def open_database(folder: Path, create: bool = False) -> Iterator["Database"]:
    path = folder / HOME / DATABASE_FILE
    if not (create or path.exists()):
        raise InputError(f"{folder}: no monitor has kept events here: name the folder that it follows, or its --into")
    try:
        with closing(sqlite3.connect(path, timeout=30)) as db:
            db.row_factory = sqlite3.Row
            if (version := db.execute("PRAGMA user_version").fetchone()[0]) > FORMAT_VERSION:
                raise InputError(f"{path} has format version {version}, from a newer jamwatch: upgrade to use it")
            if not version:
                db.executescript(f"PRAGMA journal_mode = WAL; {_SCHEMA}")
            db.execute("PRAGMA synchronous = NORMAL")
            yield Database(db, path.parent)
    except sqlite3.OperationalError as error:
        raise RunError(f"{path}: {error}") from None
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

    def record(self, pipeline: Pipeline, bookmarks: Iterable[Bookmark] = (), skipped: int = 0) -> list[Event]:
        """Keep what the pipeline has seen since the last call, and return the events that changed."""
        findings = pipeline.take(ongoing=True)
        recorded, _ = self.totals()
        with self.db as db:
            for exhibit in pipeline.evidence.values():
                if exhibit.sighting.serial >= recorded:
                    facts = _EVIDENCE.dump_json(replace(exhibit, clip=replace(exhibit.clip, data=b""))).decode()
                    row = exhibit.sighting.serial, facts, exhibit.clip.data
                    db.execute("INSERT INTO evidence VALUES (?, NULL, ?, ?)", row)
            for finding in findings:
                event = finding.event
                db.execute(_STORE_EVENT, [*event.model_dump().values(), time.time()])
                # One snapshot is proof enough, but it takes several to train a new class.
                kept = finding.evidence[: None if event.ongoing or event.label == UNKNOWN else 1]
                serials = ", ".join(str(each.sighting.serial) for each in kept)
                db.execute(f"UPDATE evidence SET event = ? WHERE event IS NULL AND serial IN ({serials})", [event.id])
                db.execute(f"DELETE FROM evidence WHERE event = ? AND serial NOT IN ({serials})", [event.id])
            strays = "SELECT serial FROM evidence WHERE event IS NULL ORDER BY serial DESC LIMIT -1 OFFSET ?"
            db.execute(f"DELETE FROM evidence WHERE serial IN ({strays})", [MOST_STRAYS])
            db.executemany("REPLACE INTO files VALUES (?, ?, ?, ?, ?, ?)", map(astuple, bookmarks))
            state = _TRACKER.dump_json(pipeline.tracker).decode(), skipped
            db.execute("UPDATE state SET tracker = ?, skipped = skipped + ?", state)
        return [finding.event for finding in findings]

    def announcements(self, quiet_s: float) -> Iterator[Event]:
        """Each event once: when it has ended, or when nothing has been added to it for `quiet_s`."""
        due = "SELECT * FROM events WHERE NOT announced AND (NOT ongoing OR logged_s <= ?) ORDER BY id"
        for row in self.db.execute(due, [time.time() - quiet_s]).fetchall():
            try:
                yield Event(**row)
            finally:
                with self.db:
                    self.db.execute("UPDATE events SET announced = 1 WHERE id = ?", [row["id"]])

    def events(self) -> Iterator[Event]:
        return (Event(**row) for row in self.db.execute("SELECT * FROM events ORDER BY id"))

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

    def mark(self, name: str) -> str | None:
        row = self.db.execute("SELECT mark FROM files WHERE name = ?", [name]).fetchone()
        return row and row[0]

    def bookmark(self, name: str, inode: str = "", fingerprint: str | None = None) -> Bookmark | None:
        """That of `name` or, given a fingerprint, of the same samples under this name or an earlier one."""
        query = "SELECT * FROM files WHERE (name = ? OR inode = ?) AND fingerprint = coalesce(?, fingerprint)"
        row = self.db.execute(f"{query} ORDER BY done DESC", [name, inode or None, fingerprint]).fetchone()
        return row and Bookmark(*row)
