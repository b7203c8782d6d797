"""network.sqlite: every station's last status, its events and its observed minutes."""

import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path

from common.errors import InputError, RunError
from common.protocol.status_report import Cursor, ReportedEvent, StatusReport

FORMAT_VERSION = 1
BUSY_S = 20.0

# Nothing is ever deleted, and `changed` counts the reports, so a reader can follow it and keep a copy.
_SCHEMA = f"""
    PRAGMA journal_mode = WAL;
    BEGIN IMMEDIATE;
    CREATE TABLE IF NOT EXISTS store AS SELECT hex(randomblob(16)) AS name;
    CREATE TABLE IF NOT EXISTS stations (
        number INTEGER PRIMARY KEY, name TEXT UNIQUE, received_utc_s REAL, status TEXT, changed INTEGER,
        store TEXT DEFAULT '', revision INTEGER DEFAULT 0);
    CREATE TABLE IF NOT EXISTS events (
        row INTEGER PRIMARY KEY, station INTEGER, store TEXT, changed INTEGER, id INTEGER, start_utc_s REAL,
        duration_s REAL, label TEXT, confidence REAL, peak_jnr_db REAL, center_hz REAL, offset_hz REAL,
        bandwidth_hz REAL, sweep_period_s REAL, receiver TEXT, model TEXT, ongoing INTEGER, reviewed_as TEXT,
        UNIQUE (station, store, id));
    CREATE INDEX IF NOT EXISTS events_by_change ON events (changed);
    CREATE INDEX IF NOT EXISTS events_by_start ON events (station, start_utc_s);
    CREATE INDEX IF NOT EXISTS reviewed ON events (station, store) WHERE reviewed_as IS NOT NULL;
    CREATE TABLE IF NOT EXISTS observed (
        row INTEGER PRIMARY KEY, station INTEGER, hour INTEGER, minutes INTEGER, changed INTEGER,
        UNIQUE (station, hour));
    CREATE INDEX IF NOT EXISTS observed_by_change ON observed (changed);
    PRAGMA user_version = {FORMAT_VERSION};
    COMMIT
"""
_COLUMNS = ["station", "store", "changed", *ReportedEvent.model_fields]
_STORE_EVENT = (
    f"INSERT INTO events ({', '.join(_COLUMNS)}) VALUES ({', '.join(f':{name}' for name in _COLUMNS)}) "
    f"ON CONFLICT DO UPDATE SET {', '.join(f'{name} = excluded.{name}' for name in _COLUMNS[2:])}"
)
# A monitor that has lost its store finds the same events again, under other ids.
_ADOPT_EVENT = (
    "UPDATE OR IGNORE events SET store = :store, id = :id "
    "WHERE station = :station AND start_utc_s = :start_utc_s AND receiver = :receiver AND store != :store"
)
_STORE_HOUR = (
    "INSERT INTO observed (station, hour, minutes, changed) VALUES (?, ?, ?, ?) "
    "ON CONFLICT DO UPDATE SET minutes = minutes | excluded.minutes, changed = excluded.changed"
)
_STORE_STATUS = (
    "INSERT INTO stations (name, received_utc_s, status, changed) VALUES (?1, ?2, ?3, ?4) "
    "ON CONFLICT DO UPDATE SET received_utc_s = ?2, status = ?3, changed = ?4"
)


@contextmanager
def open_store(path: Path) -> Iterator[sqlite3.Connection]:
    try:
        with closing(sqlite3.connect(path, timeout=BUSY_S)) as db:
            if (version := db.execute("PRAGMA user_version").fetchone()[0]) > FORMAT_VERSION:
                raise InputError(f"{path} has format version {version}, from a newer jamwatch: upgrade to use it")
            if not version:
                db.executescript(_SCHEMA)
            db.execute("PRAGMA synchronous = NORMAL")  # What a power cut takes back, the stations send again.
            yield db
    except sqlite3.OperationalError as error:
        raise RunError(f"{path}: {error}") from None
    except sqlite3.DatabaseError as error:
        raise InputError(f"{path} is damaged ({error}): move it away, and the stations will fill a new one") from None


def last_change(db: sqlite3.Connection) -> int:
    return db.execute("SELECT coalesce(max(changed), 0) FROM stations").fetchone()[0]


def accept(db: sqlite3.Connection, name: str, report: StatusReport, utc_s: float) -> Cursor:
    """Keep the status and, unless they would leave a gap, the changes. Taking a report twice does no harm."""
    with db:
        db.execute("BEGIN IMMEDIATE")
        changed = last_change(db) + 1
        db.execute(_STORE_STATUS, [name, utc_s, report.status.model_dump_json(), changed])
        query = "SELECT number, store, revision FROM stations WHERE name = ?"
        station, store, revision = db.execute(query, [name]).fetchone()
        if not (after := report.after) or after.revision > (revision if after.store == store else 0):
            return Cursor(store=store, revision=revision)
        source = {"station": station, "store": after.store, "changed": changed}
        events = [vars(event) | source for event in report.events]
        db.executemany(_ADOPT_EVENT, events)
        db.executemany(_STORE_EVENT, events)
        db.executemany(_STORE_HOUR, [(station, hour, minutes, changed) for hour, minutes in report.hours.items()])
        if report.verdicts is not None:
            _review(db, source, report.verdicts)
        db.execute("UPDATE stations SET store = ?, revision = ? WHERE name = ?", [after.store, report.revision, name])
        return Cursor(store=after.store, revision=report.revision)


def _review(db: sqlite3.Connection, source: dict[str, object], verdicts: Mapping[int, str]) -> None:
    own = "station = :station AND store = :store"
    before = dict(db.execute(f"SELECT id, reviewed_as FROM events WHERE {own} AND reviewed_as IS NOT NULL", source))
    turned = [id for id in before.keys() | verdicts.keys() if before.get(id) != verdicts.get(id)]
    update = f"UPDATE events SET reviewed_as = :verdict, changed = :changed WHERE {own} AND id = :id"
    db.executemany(update, [source | {"id": id, "verdict": verdicts.get(id)} for id in turned])
