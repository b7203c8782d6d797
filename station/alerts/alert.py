"""One piece of news, and the file of JSON lines that scripts follow."""

import logging
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from station.events.event import Event
from station.events.export import STANDARD_OUTPUT, printable, refuse_foreign

log = logging.getLogger(__name__)

AlertKind = Literal["began", "ended", "changed", "silent", "dead", "recovered", "stalled", "resumed"]
_SIGNATURE = re.compile(rb'^\{"format_version":\d+,"kind":')


class Alert(BaseModel, frozen=True):
    format_version: Literal[1] = 1
    kind: AlertKind
    id: int  # counts up within a station's store
    utc: str  # when it was raised, which may be long after its event
    station: str
    receiver: str | None
    text: str
    event: Event | None

    def line(self) -> str:
        return printable(f"{self.utc[:19]}Z {self.station}: {self.text}")


@dataclass(frozen=True)
class AlertFile:
    """It is opened for each line, so it may be rotated."""

    path: Path

    def __post_init__(self) -> None:
        if self.path != STANDARD_OUTPUT:
            refuse_foreign(self.path, _SIGNATURE)
            self.path.touch()

    def write(self, alert: Alert) -> None:
        if self.path == STANDARD_OUTPUT:
            print(alert.model_dump_json(), flush=True)
            return
        try:
            with self.path.open("a", encoding="utf-8") as file:
                file.write(f"{alert.model_dump_json()}\n")
        except OSError as error:
            log.warning("%s: alert %d is not written: %s", self.path, alert.id, error.strerror)
