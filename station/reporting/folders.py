"""Several station folders at once."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from common.errors import InputError, RunError
from common.pages.period import Period
from station.events.event import Event, ReviewedEvent
from station.events.source import unicode_name
from station.monitor.database import Database, open_database
from station.review.verdicts import read_verdicts, reviewed


def by_name(folders: Sequence[Path]) -> dict[str, Path]:
    """Each goes by its monitor's `--station`, or else by its own name. Where two would share one, by its path."""
    names = {folder: _name(folder) for folder in {each.resolve(): each for each in folders}.values()}
    counts = Counter(names.values())
    return {name if counts[name] == 1 else unicode_name(folder): folder for folder, name in names.items()}


def _name(folder: Path) -> str:
    station = None
    with suppress(InputError, RunError), open_database(folder) as database:  # Whoever reads it will complain.
        station = next((event.station for event, _ in database.latest_events(1)), None)
        station = station or database.db.execute("SELECT max(station) FROM models").fetchone()[0]
    return station or unicode_name(folder.resolve().name)


@dataclass(frozen=True)
class Listing:
    """The events that began in a period. Those of one folder are in their own order, and of several in that of time."""

    databases: dict[str, Database]
    verdicts: dict[str, dict[int, str]]
    period: Period

    def __iter__(self) -> Iterator[ReviewedEvent]:
        """One query for each, so that a slow reader holds no lock."""
        several = len(self.databases) > 1
        starts = [
            (start_utc or "" if several else "", name, id)
            for name, database in self.databases.items()
            for id, start_utc in database.db.execute("SELECT id, start_utc FROM events")
            if self.period == Period()
            or (start_utc and self.period.holds(datetime.fromisoformat(start_utc).timestamp()))
        ]
        for _, name, id in sorted(starts):
            event = Event(**self.databases[name].db.execute("SELECT * FROM events WHERE id = ?", [id]).fetchone())
            yield from reviewed([event.model_copy(update={"station": name}) if several else event], self.verdicts[name])


@contextmanager
def listing(folders: Sequence[Path], period: Period) -> Iterator[Listing]:
    with ExitStack() as stack:
        named = by_name(folders)
        databases = {name: stack.enter_context(open_database(folder)) for name, folder in named.items()}
        yield Listing(databases, {name: read_verdicts(named[name], each) for name, each in databases.items()}, period)
