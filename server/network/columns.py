"""The little that counting needs of each event and hour, in memory. A million events take 24 MB."""

import sqlite3
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import count

import numpy as np

from common.classes import CHANGE
from server.network.store import last_change

NO_CLOCK = -1.0
CLASS_SQL = f"iif(label = '{CHANGE}', label, coalesce(reviewed_as, label))"  # A person's word outweighs the model's.
_EVENT = np.dtype([("row", "i8"), ("utc_s", "f8"), ("station", "i4"), ("label", "i4")])
_HOUR = np.dtype([("row", "i8"), ("hour", "i4"), ("station", "i4"), ("minutes", "i8")])


@dataclass
class Columns:
    """Row r of a table is at index r - 1."""

    events: np.ndarray = field(default_factory=lambda: np.zeros(0, _EVENT))
    hours: np.ndarray = field(default_factory=lambda: np.zeros(0, _HOUR))
    labels: dict[str, int] = field(default_factory=lambda: defaultdict(count().__next__))  # their numbers in `events`
    changed: int = 0
    store: str = ""

    def following(self, db: sqlite3.Connection) -> Columns:
        """These with what has changed in the store, or new ones if it is another. Call it within a transaction."""
        store, changed = db.execute("SELECT name FROM store").fetchone()[0], last_change(db)
        own = self if store == self.store and changed >= self.changed else Columns(store=store)
        news, labels = f"WHERE changed > {own.changed}" if own.changed else "", own.labels
        events = db.execute(f"SELECT row, coalesce(start_utc_s, {NO_CLOCK}), station, {CLASS_SQL} FROM events {news}")
        numbered = ((row, utc_s, station, labels[label]) for row, utc_s, station, label in events)
        own.events = _updated(own.events, np.fromiter(numbered, _EVENT))
        hours = db.execute(f"SELECT row, hour, station, minutes FROM observed {news}")
        own.hours, own.changed = _updated(own.hours, np.fromiter(hours, _HOUR)), changed
        return own

    def events_in(self, since_utc_s: float, until_utc_s: float) -> np.ndarray:
        utc_s = self.events["utc_s"]
        return self.events[(utc_s >= max(since_utc_s, 0)) & (utc_s < until_utc_s)]

    def hours_in(self, since_utc_s: float, until_utc_s: float) -> np.ndarray:
        """With only the bits of the minutes that begin in that time."""
        hour = self.hours["hour"]
        hours = self.hours[(hour >= since_utc_s // 3600) & (hour <= until_utc_s // 3600)]
        for end_s, keep_later in (since_utc_s, True), (until_utc_s, False):
            earlier = (1 << int(np.ceil(end_s % 3600 / 60))) - 1
            hours["minutes"][hours["hour"] == end_s // 3600] &= ~earlier if keep_later else earlier
        return hours

    def newest_utc_s(self, now_utc_s: float) -> float:
        """When the stations last observed anything. A clock that runs ahead does not count."""
        times_s = np.concatenate([self.events["utc_s"], 3600.0 * self.hours["hour"]])
        past_s = times_s[(times_s >= 0) & (times_s <= now_utc_s)]
        return min((past_s.max() // 3600 + 1) * 3600, now_utc_s) if len(past_s) else now_utc_s


def _updated(table: np.ndarray, rows: np.ndarray) -> np.ndarray:
    if (more := rows["row"].max(initial=0) - len(table)) > 0:
        table = np.concatenate([table, np.zeros(more, table.dtype)])
    table[rows["row"] - 1] = rows
    return table
