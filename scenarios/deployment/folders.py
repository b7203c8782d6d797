"""Where a deployment keeps what. The server's folder and each station's go to different machines."""

import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

import tomlkit
from pydantic import model_validator

from common.errors import InputError
from common.files import Inside, write_text
from common.settings.strict import Strict, read_toml
from scenarios.address import Address

SEND_EVENTS = "With true, events, health and position go to the server. Samples never do."


class MonitorSettings(Strict):
    """What `jamwatch service mast` watches. With neither `receiver` nor `folder`, it is the station's `data`."""

    receiver: str | None = None  # a command that writes samples to its standard output
    folder: Path | None = None  # that a recorder writes to
    options: tuple[str, ...] = ()  # of `jamwatch monitor`

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if self.receiver and self.folder:
            raise ValueError("a monitor has one source: drop `receiver` or `folder`")
        if self.receiver is not None and not shlex.split(self.receiver):
            raise ValueError("`receiver` is empty: write its command")
        return self


class DeploymentSettings(Strict):
    """The content of `deployment.toml`. The server's has only the address."""

    format_version: Literal[1] = 1
    address: str  # where stations reach the server
    station: str | None = None
    data: Path | None = None  # relative to the file
    send_events: bool | None = None  # Only with true do a station's events and health go to the server.
    monitor: MonitorSettings | None = None


@dataclass(frozen=True)
class Folder:
    path: Path

    settings_file = Inside("deployment.toml")
    authority = Inside("ca.crt")
    flower_home = Inside("flower")
    inner_address_file = Inside("flower/address")  # where the running SuperLink or SuperNode listens on loopback
    log = Inside("service.log")  # under `--local`; otherwise a service writes to standard error

    @property
    def address(self) -> Address:
        return Address.parse(self.settings().address, self.settings_file)

    @property
    def inner_address(self) -> Address:
        return Address.parse(self.inner_address_file.read_text(), self.inner_address_file)

    def settings(self) -> DeploymentSettings:
        if not self.settings_file.is_file():
            raise InputError(f"{self.path} has no deployment.toml: name a server's or a station's folder")
        return DeploymentSettings.parse(read_toml(self.settings_file), self.settings_file)

    def save(self, settings: DeploymentSettings) -> None:
        values = settings.model_dump(mode="json", exclude_none=True)
        if settings.send_events is not None:
            values["send_events"] = tomlkit.item(settings.send_events).comment(SEND_EVENTS)
        write_text(self.settings_file, tomlkit.dumps(values))


class ServerFolder(Folder):
    authority_key = Inside("ca.key")
    certificate = Inside("server.crt")
    key = Inside("server.key")
    scenario = Inside("scenario.toml")
    admitted = Inside("admitted")  # NAME.pub for every station that may connect
    proxy = Inside("proxy")
    network = Inside("network.sqlite")  # what the stations have reported


class NodeFolder(Folder):
    key = Inside("station.key")
    state = Inside("state")  # laid out as a run folder, with the newest model and this station's calibration
    instructions = Inside("README.txt")
    lock = Inside(".lock")

    def station_and_data(self) -> tuple[str, Path]:
        settings = self.settings()
        if not (settings.station and settings.data):
            raise InputError(f"{self.settings_file} names no `station` and `data`: is this the server's folder?")
        return settings.station, (self.path / settings.data).resolve()


@dataclass(frozen=True)
class Deployment:
    path: Path

    run = Inside("run")

    @property
    def server(self) -> ServerFolder:
        return ServerFolder(self.path / "server")

    def station(self, name: str) -> NodeFolder:
        return NodeFolder(self.path / "stations" / name)
