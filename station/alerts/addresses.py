"""Where alerts go, through Apprise. A URL holds secrets, so no message shows any part of one."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path

from apprise import Apprise, AppriseAsset, NotifyFormat, NotifyType

from common.errors import InputError
from common.settings.strict import read_toml
from station.alerts.alert import Alert, AlertKind
from station.recordings import StationSettings

MQTT = ("mqtt", "mqtts")
READ_BY_PROGRAMS = (*MQTT, "json", "jsons")
MOST_LINES = 20  # in a message for a person
_URGENCY: dict[AlertKind, NotifyType] = {
    "began": NotifyType.WARNING,
    "ended": NotifyType.INFO,
    "changed": NotifyType.WARNING,
    "silent": NotifyType.FAILURE,
    "dead": NotifyType.FAILURE,
    "recovered": NotifyType.SUCCESS,
    "stalled": NotifyType.FAILURE,
    "resumed": NotifyType.SUCCESS,
}

for library in ("apprise", "urllib3"):  # Their complaints quote URLs.
    logging.getLogger(library).setLevel(logging.CRITICAL + 1)
    logging.getLogger(library).propagate = False


@dataclass(frozen=True)
class Address:
    name: str  # such as "--notify 2 (Slack)"
    key: str  # tells it from others in the store
    for_programs: bool
    service: Apprise = field(repr=False)

    def send(self, alerts: Sequence[Alert]) -> bool:
        """All in one message. False if it has not arrived."""
        if self.for_programs:
            title, lines = "", [alert.model_dump_json() for alert in alerts]
        else:
            title, lines = "jamwatch", [alert.line() for alert in alerts[-MOST_LINES:]]
            if earlier := len(alerts) - len(lines):
                lines.append(f"and {earlier:,} earlier alerts")
        return bool(self.service.notify("\n".join(lines), title, _URGENCY[alerts[-1].kind], NotifyFormat.TEXT))


def open_addresses(named: Sequence[str]) -> list[Address]:
    """Each of `named` is a URL, or the path of a station.toml whose `notify` lists some. Nothing is contacted yet."""
    return [_address(url, name) for url, name in dict(_urls(named)).items()]


def _urls(named: Sequence[str]) -> Iterator[tuple[str, str]]:
    for number, text in enumerate(named, 1):
        if "://" in text or not text.endswith(".toml"):
            yield text, f"--notify {number}"
        elif urls := StationSettings.parse(read_toml(Path(text)), text).notify:
            yield from ((url, f"{text}: notify {place}") for place, url in enumerate(urls, 1))
        else:
            raise InputError(f'{text} names no address for alerts: add notify = ["URL"]')


def _address(url: str, name: str) -> Address:
    key, scheme = sha256(url.encode(errors="replace")).hexdigest()[:8], url.partition("://")[0].lower()
    if scheme in MQTT and "qos=" not in url:  # Without the broker's receipt, an outage would pass for a delivery.
        url += f"{'&' if '?' in url else '?'}qos=1"
    asset = AppriseAsset(app_id="jamwatch", async_mode=False, image_url_mask="", image_url_logo="")
    if (service := Apprise.instantiate(url, asset)) is None or not service.enabled:
        raise InputError(
            f"{name} is not an address that Apprise can use: give one like json://HOST/PATH for a webhook, "
            "mqtt://HOST/TOPIC or mailtos://USER:PASSWORD@DOMAIN, or the path of a station.toml"
        )
    service.redirects = False  # They lead to addresses that nobody has named.
    service.request_rate_per_sec = 0  # The sender sets the pace.
    return Address(f"{name} ({service.service_name})", key, scheme in READ_BY_PROGRAMS, Apprise(service, asset))
