"""The clocks that recordings carry, as seconds since 1970 in UTC."""

import re
from datetime import UTC, datetime
from pathlib import Path

_GPS_EPOCH = datetime(1980, 1, 6, tzinfo=UTC).timestamp()
# GPS time has no leap seconds. It was 15 s ahead of UTC from 2009, and one more from each of these months.
_LEAPS = [datetime(year, month, 1, tzinfo=UTC).timestamp() for year, month in ((2012, 7), (2015, 7), (2017, 1))]
_YEARS = range(1971, 3000)  # A recorder whose clock was never set says 1970.
_YEAR_S = 365 * 86_400
_STAMP = r"(\d{4})-?(\d\d)-?(\d\d)[T_-](\d\d)[:-]?(\d\d)[:-]?(\d\d(?:\.\d+)?)"
_UTC_IN_NAME = re.compile(rf"(?<!\d){_STAMP}Z"), re.compile(rf"^gqrx_{_STAMP}_")


def utc_from_gps(gps_time_s: float) -> float:
    utc_s = _GPS_EPOCH + gps_time_s - 15
    for leap_s in _LEAPS:
        utc_s -= utc_s > leap_s
    return utc_s


def plausible_utc(utc_s: float) -> float | None:
    return utc_s if 1970 + utc_s // _YEAR_S in _YEARS else None


def utc_from_calendar(year: int, month: int, day: int, hour: int, minute: int, seconds: float) -> float | None:
    try:
        began_s = datetime(year, month, day, hour, minute, tzinfo=UTC).timestamp()
    except ValueError, OverflowError:
        return None
    return plausible_utc(began_s + seconds) if -1 <= seconds < 62 else None


def utc_from_numbers(text: str) -> float | None:
    """The same from text, year first, however loosely it is punctuated: 2015/4/8 17:30:0.0."""
    if not (found := re.match(r"(\d{4})\D(\d\d?)\D(\d\d?)\D+(\d\d?):(\d\d?)(?::(\d\d?(?:\.\d+)?))?Z?$", text)):
        return utc_from_text(text)
    year, month, day, hour, minute = map(int, found.groups()[:5])
    return utc_from_calendar(year, month, day, hour, minute, float(found[6] or 0))


def utc_from_text(text: str) -> float | None:
    """ISO 8601, in UTC unless it says otherwise."""
    try:
        time = datetime.fromisoformat(text)
    except ValueError:
        return None
    return time.replace(tzinfo=time.tzinfo or UTC).timestamp() if time.year in _YEARS else None


def utc_in_name(path: Path) -> float | None:
    """From a name like a6_20250301T120000Z.cs8, or gqrx's. Any other time without a Z might be local."""
    for pattern in _UTC_IN_NAME:
        if stamp := pattern.search(path.name):
            return utc_from_text("{}-{}-{}T{}:{}:{}".format(*stamp.groups()))
    return None


def utc_text(utc_s: float) -> str:
    return datetime.fromtimestamp(utc_s, UTC).isoformat(timespec="microseconds").replace("+00:00", "Z")
