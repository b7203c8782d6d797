"""Reports go to the SuperNode's own address, under its TLS authority and signed with its key."""

import logging
import ssl
import time
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn, Self
from urllib.parse import quote

import httpx
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import load_ssh_private_key

from common.errors import InputError, RunError
from common.protocol.status_report import ROUTE, SIGNATURE_HEADER, STATION_HEADER, Cursor, StatusReport, sign
from station.reporting.reporter import Deliver, Reporter

log = logging.getLogger(__name__)

EVERY_S = 10.0
PATIENCE_S = 30.0
HOLD_BACK_S = 900.0
UNWANTED = (413, 422, 429)


class UnwantedReport(RunError):
    """The server hears the station, and would refuse the same report again."""


@dataclass(frozen=True)
class Sender:
    client: httpx.Client
    station: str
    key: ec.EllipticCurvePrivateKey

    @classmethod
    def to(cls, address: str, authority: Path, station: str, key_file: Path) -> Self:
        try:
            key = load_ssh_private_key(key_file.read_bytes(), password=None)
        except ValueError:
            key = None
        if not isinstance(key, ec.EllipticCurvePrivateKey):
            raise InputError(f"{key_file} is not the key that `jamwatch deploy` wrote: restore it, or replace it")
        trust, kept_open = ssl.create_default_context(cafile=authority), httpx.Limits(keepalive_expiry=3 * EVERY_S)
        client = httpx.Client(base_url=f"https://{address}", verify=trust, timeout=PATIENCE_S, limits=kept_open)
        return cls(client, station, key)

    def deliver(self, report: StatusReport) -> Cursor:
        body = report.model_dump_json().encode()
        headers = {STATION_HEADER: quote(self.station), SIGNATURE_HEADER: sign(self.key, self.station, body)}
        answer = self.client.post(ROUTE, content=body, headers=headers)
        if not answer.is_success:
            failure = UnwantedReport if answer.status_code in UNWANTED else RunError
            raise failure(f"the server answers {answer.status_code}: {' '.join(answer.text[:200].split())}")
        return Cursor.model_validate_json(answer.content)


def keep_reporting(folder: Path, deliver: Deliver) -> NoReturn:
    """A mobile link is paid by the byte, so after a failure the status goes alone until it gets through."""
    reporter, failing, held_back_until = Reporter(folder), False, 0.0
    while True:
        try:
            if failing:
                reporter.check_in(deliver)
            if time.monotonic() >= held_back_until:
                reporter.catch_up(deliver)
                if failing:
                    log.warning("Events and health reach the server again.")
                failing = False
        except Exception as error:  # Whatever it is, a station that gave up would stay unheard.
            if not failing:
                log.warning("Events and health wait until they can be sent: %s", str(error) or repr(error))
            failing = True
            if isinstance(error, UnwantedReport):
                held_back_until = time.monotonic() + HOLD_BACK_S
        time.sleep(EVERY_S)
