"""What others may ask of a station's store while its monitor runs: its health, and what has changed."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from station.events.event import Event
from station.monitor.database import open_database
from station.monitor.health import Health


@dataclass(frozen=True)
class Changes:
    """Each event and hour is whole, and takes the place of any earlier one with its id or number."""

    store: str  # Ids and cursors begin again in a new store, which has another name.
    cursor: int  # for the next call
    events: list[Event]
    hours: dict[int, int]  # By hours since 1970: bit m is set if a snapshot of minute m was answered.


def read_health(folder: Path) -> Health:
    with open_database(folder, upgrade=True) as database:
        return database.health()


def changes_since(folder: Path, cursor: int = 0, most: int = 1000) -> Changes:
    """The first `most` events and hours that have changed after `cursor`. Ask again until none is left."""
    with open_database(folder, upgrade=True) as database, database.db as db:
        db.execute("BEGIN")
        revisions = "SELECT revision FROM events WHERE revision > :cursor"
        revisions += " UNION ALL SELECT revision FROM observed WHERE revision > :cursor ORDER BY 1 LIMIT :most"
        last = db.execute(f"SELECT max(revision) FROM ({revisions})", {"cursor": cursor, "most": most}).fetchone()[0]
        span, between = (cursor, last or cursor), "WHERE revision > ? AND revision <= ? ORDER BY revision"
        events = [Event(**row) for row in db.execute(f"SELECT * FROM events {between}", span)]
        hours = dict(db.execute(f"SELECT hour, minutes FROM observed {between}", span).fetchall())
        return Changes(db.execute("SELECT store FROM state").fetchone()[0], span[1], events, hours)


def observed_hours(minutes: Iterable[int]) -> float:
    """The time that the values of `Changes.hours` add up to."""
    return sum(each.bit_count() for each in minutes) / 60
