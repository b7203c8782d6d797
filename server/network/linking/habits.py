"""When a device comes again: 'every weekday at about 07:40, north to south'."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import date, datetime, timedelta, tzinfo

import numpy as np

from server.network.linking.journeys import Journey
from server.network.positions import Position, direction

FEWEST_DAYS = 3
WITHIN_MIN = 45  # of the usual time
DAY_MIN = 1440


def course(journey: Journey, positions: Mapping[str, Position]) -> str:
    first, last = journey.route[0], journey.route[-1]
    if first == last:
        return f"at {first}"
    if first in positions and last in positions and positions[first] != positions[last]:
        return direction(positions[first], positions[last])
    return f"{first} to {last}"


def habits(journeys: Sequence[Journey], positions: Mapping[str, Position], zone: tzinfo) -> list[str]:
    """For each course, the times of day that most of its days share."""
    starts = defaultdict(list)
    for journey in journeys:
        starts[course(journey, positions)].append(datetime.fromtimestamp(journey.start_utc_s, zone))
    found = []
    for way, times in starts.items():
        all_days = len({each.date() for each in times})
        while len(times) >= FEWEST_DAYS:
            minute, usual = _usual_time(times)
            if len(days := {each.date() for each in usual}) < max(FEWEST_DAYS, all_days / 2):
                break
            found.append((minute, f"{_which(days)} at about {minute // 60:02}:{minute % 60:02}, {way}"))
            times = [each for each in times if each not in usual]
    return [text for _, text in sorted(found)]


def _usual_time(times: Sequence[datetime]) -> tuple[int, set[datetime]]:
    """The minute of the day, to the nearest five, around which most lie. A day has no end: 23:55 is near 00:05."""
    minutes = np.array([60 * each.hour + each.minute for each in times])
    later = (minutes - minutes[:, None] + DAY_MIN // 2) % DAY_MIN - DAY_MIN // 2
    best = (near := np.abs(later) <= WITHIN_MIN).sum(axis=1).argmax()
    minute = round((minutes[best] + np.median(later[best, near[best]])) / 5) * 5 % DAY_MIN
    return minute, {each for each, is_near in zip(times, near[best], strict=True) if is_near}


def _which(days: set[date]) -> str:
    span = {min(days) + timedelta(n) for n in range((max(days) - min(days)).days + 1)}
    weekdays = {day for day in span if day.weekday() < 5}
    if days <= weekdays:
        return "every weekday" if days == weekdays and len(days) >= 5 else f"on {len(days)} weekdays"
    return "every day" if days == span and len(days) >= 7 else f"on {len(days)} days"
