"""The tables of events.sqlite, version by version, and the journal that suits the disk that it lies on."""

import sqlite3
from pathlib import Path

import psutil

# A new store takes every step, so that it cannot differ from a migrated one.
_STEPS = [
    """
    CREATE TABLE events (
        format_version INTEGER, id INTEGER PRIMARY KEY, station TEXT, start_utc TEXT, end_utc TEXT, clock TEXT,
        duration_s REAL, label TEXT, confidence REAL, detections INTEGER, peak_jnr_db REAL, center_hz REAL,
        offset_hz REAL, bandwidth_hz REAL, sweep_period_s REAL, file TEXT, start_s REAL, end_file TEXT, end_s REAL,
        receiver TEXT, model TEXT, ongoing INTEGER, logged_s REAL, announced INTEGER DEFAULT 0);
    CREATE INDEX unannounced ON events (id) WHERE NOT announced;
    CREATE TABLE evidence (serial INTEGER PRIMARY KEY, event INTEGER, facts TEXT, data BLOB);
    CREATE INDEX evidence_by_event ON evidence (event);
    CREATE TABLE files (
        name TEXT PRIMARY KEY, mark TEXT, inode TEXT, fingerprint TEXT, done INTEGER, began_utc_s REAL);
    CREATE INDEX files_by_inode ON files (inode);
    CREATE TABLE models (
        place INTEGER PRIMARY KEY AUTOINCREMENT, version TEXT UNIQUE, station TEXT, refused INTEGER DEFAULT 0);
    CREATE TABLE state (tracker TEXT, skipped INTEGER);
    INSERT INTO state VALUES ('{}', 0)
    """,
    """
    ALTER TABLE events ADD revision INTEGER;
    UPDATE events SET revision = id;
    CREATE INDEX events_by_revision ON events (revision);
    CREATE INDEX events_by_label ON events (ongoing, label);
    ALTER TABLE files ADD layout TEXT DEFAULT '';
    ALTER TABLE files ADD length INTEGER DEFAULT 0;
    ALTER TABLE files ADD missed_utc_s REAL;
    CREATE TABLE observed (hour INTEGER PRIMARY KEY, minutes INTEGER, revision INTEGER);
    CREATE INDEX observed_by_revision ON observed (revision);
    CREATE TABLE alerts (id INTEGER PRIMARY KEY, alert TEXT);
    ALTER TABLE state ADD store TEXT;
    ALTER TABLE state ADD revision INTEGER;
    ALTER TABLE state ADD health TEXT DEFAULT '{}';
    ALTER TABLE state ADD delivered TEXT DEFAULT '{}';
    UPDATE state SET store = lower(hex(randomblob(16))), revision = (SELECT coalesce(max(id), 0) FROM events)
    """,
]
FORMAT_VERSION = len(_STEPS)
_SHARES = ("nfs", "cifs", "smb", "afp", "afs", "webdav", "9p", "virtiofs", "vboxsf", "ceph", "lustre", "gpfs", "fuse")


def version_of(db: sqlite3.Connection) -> int:
    return db.execute("PRAGMA user_version").fetchone()[0]


def migrate(db: sqlite3.Connection) -> None:
    """Whole or not at all, and once, however many try at the same time."""
    with db:
        db.execute("BEGIN IMMEDIATE")
        for step in _STEPS[version_of(db) :]:
            for statement in step.split(";"):
                db.execute(statement)
        db.execute(f"PRAGMA user_version = {FORMAT_VERSION}")


def choose_journal(db: sqlite3.Connection, path: Path) -> None:
    """The write-ahead log lets readers in without holding up the monitor, but needs memory that they all share."""
    if not is_on_share(path):
        db.execute("PRAGMA journal_mode = WAL")
        return
    db.execute("PRAGMA locking_mode = EXCLUSIVE")  # Only so can a store leave WAL without that memory.
    db.execute("PRAGMA journal_mode = DELETE")
    db.execute("PRAGMA locking_mode = NORMAL")


def is_on_share(path: Path) -> bool:
    place = path.resolve()
    mounts = [each for each in psutil.disk_partitions(all=True) if place.is_relative_to(each.mountpoint)]
    nearest = sorted(mounts, key=lambda each: len(each.mountpoint))[-1:]  # Of two at one place, the later is on top.
    return any(mount.fstype.startswith(_SHARES) for mount in nearest)
