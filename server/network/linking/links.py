"""From a network's events to its journeys and devices."""

from collections.abc import Iterable, Mapping

from common.protocol.status_report import ReportedEvent
from server.network.linking.devices import Device, find_devices
from server.network.linking.journeys import Pass, find_journeys
from server.network.linking.signature import Signature
from server.network.positions import Position

LONGEST_PASS_S = 600.0  # A jammer that stays longer is parked, and the middle of its stay says nothing.


def link(events: Iterable[tuple[str, ReportedEvent]], positions: Mapping[str, Position]) -> list[Device]:
    """Each event comes with its station. The devices that were seen most often are first."""
    passes = [
        Pass(station, event.id, event.start_utc_s + event.duration_s / 2, Signature.of(event))
        for station, event in events
        if event.start_utc_s is not None and event.duration_s <= LONGEST_PASS_S
    ]
    devices = find_devices(find_journeys(passes, positions))
    return sorted(devices, key=lambda each: (-len(each.journeys), each.journeys[0].start_utc_s))
