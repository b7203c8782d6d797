"""Takes the stations' reports. A station is whoever holds the key that is admitted under its name."""

import logging
import time
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from threading import Lock
from urllib.parse import unquote

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import load_ssh_public_key
from fastapi import FastAPI, HTTPException, Request
from fastapi.concurrency import run_in_threadpool
from pydantic import ValidationError

from common.errors import InputError, RunError
from common.protocol import status_report as protocol
from common.protocol.status_report import Cursor, StatusReport
from server.network.store import accept, open_store

log = logging.getLogger(__name__)

MOST_A_DAY = 100_000  # A station's events and hours: some 25 MB of disk. The rest waits at the station.


@dataclass
class Collector:
    admitted: Path  # NAME.pub for every station
    store: Path
    day: int = 0
    taken: Counter[str] = field(default_factory=Counter)  # on that day
    failure: str = ""
    one_at_a_time: Lock = field(default_factory=Lock)

    def take(self, station: str, body: bytes, signature: str) -> Cursor:
        if not ((key := self._key(station)) and protocol.is_signed(key, station, body, signature)):
            raise HTTPException(401, "this key is not admitted under this name")
        try:
            report = StatusReport.model_validate_json(body)
        except ValidationError as error:
            first = error.errors()[0]
            raise HTTPException(422, f"{'.'.join(map(str, first['loc']))}: {first['msg']}"[:200]) from None
        with self.one_at_a_time:
            if not self._has_room(station, len(report.events) + len(report.hours)):
                raise HTTPException(429, f"it takes {MOST_A_DAY:,} events a day from a station, and the rest tomorrow")
            receipt = self._keep(station, report)
            self.taken[station] += len(report.events) + len(report.hours)
            return receipt

    def _key(self, station: str) -> ec.EllipticCurvePublicKey | None:
        """It is read for every report, so a station is shut out at once. A caller's words never make a path."""
        try:
            files = [file for file in self.admitted.glob("*.pub") if file.stem == station]
            key = load_ssh_public_key(files[0].read_bytes()) if files else None
        except OSError, ValueError, UnsupportedAlgorithm:
            return None
        return key if isinstance(key, ec.EllipticCurvePublicKey) else None

    def _has_room(self, station: str, count: int) -> bool:
        if self.day != (today := int(time.time() // 86400)):
            self.day, self.taken = today, Counter()
        return self.taken[station] + count <= MOST_A_DAY

    def _keep(self, station: str, report: StatusReport) -> Cursor:
        try:
            with open_store(self.store) as db:
                receipt = accept(db, station, report, time.time())
        except (InputError, RunError) as error:
            if self.failure != str(error):
                log.warning("The stations' reports wait: %s", error)
            self.failure = str(error)
            raise HTTPException(503, "it cannot keep reports now, and its log says why") from None
        self.failure = ""
        return receipt


def collector_app(collector: Collector) -> FastAPI:
    app = FastAPI(openapi_url=None)

    @app.post(protocol.ROUTE)
    async def report(request: Request) -> Cursor:
        body = bytearray()
        async for piece in request.stream():
            if len(body := body + piece) > protocol.MOST_BYTES:
                raise HTTPException(413, f"a report holds at most {protocol.MOST_BYTES:,} bytes")
        station = unquote(request.headers.get(protocol.STATION_HEADER, ""))
        signature = request.headers.get(protocol.SIGNATURE_HEADER, "")
        return await run_in_threadpool(collector.take, station, bytes(body), signature)

    return app
