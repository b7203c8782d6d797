"""All that a station tells the server outside a run: its health, its events and the minutes that it has observed.

A report takes up where the server's receipt left off, so the station need remember nothing.
"""

from base64 import b64decode, b64encode
from typing import Annotated, Literal

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from pydantic import Field

from common.settings.strict import Strict

ROUTE = "/v1/status"
STATION_HEADER, SIGNATURE_HEADER = "jamwatch-station", "jamwatch-signature"
MOST_BYTES = 2**20
MOST_CHANGES = 250  # Events and hours in one report: 100 kB, or 6 s at 128 kbit/s.
MOST_VERDICTS = 5000
MOST_RECEIVERS = 32
LONGEST_NAME = 100
END_OF_TIME_S = 2**33

Name = Annotated[str, Field(max_length=LONGEST_NAME)]
Number = Annotated[int, Field(ge=0, lt=2**60)]
UtcSeconds = Annotated[float, Field(ge=0, le=END_OF_TIME_S)]
Hertz = Annotated[float, Field(ge=-1e13, le=1e13)]
Decibels = Annotated[float, Field(ge=-1000, le=1000)]
Hour = Annotated[int, Field(ge=0, le=END_OF_TIME_S // 3600)]  # since 1970


class ReportedEvent(Strict):
    """An event without the names of its files."""

    id: Number
    start_utc_s: UtcSeconds | None
    duration_s: UtcSeconds
    label: Name
    confidence: float = Field(ge=0, le=1)
    peak_jnr_db: Decibels | None
    center_hz: Hertz | None
    offset_hz: Hertz | None
    bandwidth_hz: Annotated[Hertz, Field(ge=0)] | None
    sweep_period_s: Annotated[float, Field(ge=1e-12, le=3600)] | None
    receiver: Name
    model: Name
    ongoing: bool


class ReportedReceiver(Strict):
    state: Literal["ok", "silent", "dead"]
    heard_utc_s: UtcSeconds
    answered: Number
    skipped: Number
    level_db: Decibels | None


class Status(Strict):
    """Its times are by the station's clock."""

    sent_utc_s: UtcSeconds
    monitor: Literal["absent", "unreadable", "found"] = "absent"  # the state of its store
    updated_utc_s: UtcSeconds | None = None
    model: Name | None = None
    never_heard: bool = False
    receivers: dict[Name, ReportedReceiver] = Field({}, max_length=MOST_RECEIVERS)
    position_deg: tuple[Annotated[float, Field(ge=-90, le=90)], Annotated[float, Field(ge=-180, le=180)]] | None = None


class Cursor(Strict):
    """A place in the changes of one of a station's stores. The server's receipt is the one that it has reached."""

    store: Name = ""
    revision: Number = 0


class StatusReport(Strict):
    format_version: Literal[1] = 1
    status: Status
    after: Cursor | None = None  # None asks for the server's, and comes with no changes.
    revision: Number = 0  # of the last change here
    events: list[ReportedEvent] = Field([], max_length=MOST_CHANGES)
    hours: dict[Hour, Number] = Field({}, max_length=MOST_CHANGES)  # Bit m is set if minute m was observed.
    verdicts: dict[Number, Name] | None = Field(None, max_length=MOST_VERDICTS)  # all, by event; None if unchanged


def sign(key: ec.EllipticCurvePrivateKey, station: str, body: bytes) -> str:
    return b64encode(key.sign(_signed(station, body), ec.ECDSA(hashes.SHA384()))).decode()


def is_signed(key: ec.EllipticCurvePublicKey, station: str, body: bytes, signature: str) -> bool:
    try:
        key.verify(b64decode(signature), _signed(station, body), ec.ECDSA(hashes.SHA384()))
    except InvalidSignature, ValueError:
        return False
    return True


def _signed(station: str, body: bytes) -> bytes:
    """Flower signs bare timestamps with the same key, so neither's signature can pass for the other's."""
    return f"jamwatch status report\0{station}\0".encode() + body
