"""A stretch of time, as `--since` and `--until` give it."""

import re
import time
from datetime import UTC, date, datetime, timedelta, tzinfo
from typing import NamedTuple, Self

from common.errors import InputError

_UNITS_S = {"m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}
_YEARS = range(1970, 2240)


class Period(NamedTuple):
    """From `since_utc_s` up to, but not at, `until_utc_s`. None leaves that end open."""

    since_utc_s: float | None = None
    until_utc_s: float | None = None

    @classmethod
    def parse(cls, since: str | None, until: str | None, zone: tzinfo = UTC) -> Self:
        """A date alone counts whole, at either end."""
        first = _instant(since.strip(), "since", zone) if since else None
        last = _instant(until.strip(), "until", zone) if until else None
        if first is not None and last is not None and first >= last:
            raise InputError(f"since {since} is not before until {until}")
        return cls(first, last)

    def holds(self, utc_s: float) -> bool:
        begun = self.since_utc_s is None or self.since_utc_s <= utc_s
        return begun and (self.until_utc_s is None or utc_s < self.until_utc_s)


def _instant(text: str, end: str, zone: tzinfo) -> float:
    if ago := re.fullmatch(r"([0-9]{1,6})([mhdw])", text):
        return max(time.time() - int(ago[1]) * _UNITS_S[ago[2]], 0)
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        moment = None
    if not moment or moment.year not in _YEARS:
        raise InputError(f"{end} '{text}' is no time: write 2025-03-01, 2025-03-01T07:30, or 12h or 7d for so long ago")
    if end == "until" and _is_date(text):
        moment += timedelta(days=1)
    return moment.replace(tzinfo=moment.tzinfo or zone).timestamp()


def _is_date(text: str) -> bool:
    try:
        date.fromisoformat(text)
    except ValueError:
        return False
    return True
