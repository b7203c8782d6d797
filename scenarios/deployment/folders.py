"""Where a deployment keeps what. The server's folder and each station's go to different machines."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import tomli_w

from common.errors import InputError
from common.files import write_text
from common.strict import Strict, read_toml
from scenarios.address import Address


class Settings(Strict):
    """The content of `deployment.toml`. The server's has only the address."""

    format_version: Literal[1] = 1
    address: str  # where stations reach the server
    station: str | None = None
    data: Path | None = None  # relative to the file


@dataclass(frozen=True)
class Folder:
    path: Path

    @property
    def settings_file(self) -> Path:
        return self.path / "deployment.toml"

    @property
    def authority(self) -> Path:
        return self.path / "ca.crt"

    @property
    def flower_home(self) -> Path:
        return self.path / "flower"

    @property
    def inner_address_file(self) -> Path:
        """Where the running SuperLink or SuperNode listens on loopback."""
        return self.flower_home / "address"

    @property
    def log(self) -> Path:
        """Only under `--local`. Otherwise a service writes to standard error."""
        return self.path / "service.log"

    @property
    def address(self) -> Address:
        return Address.parse(self.settings().address, self.settings_file)

    @property
    def inner_address(self) -> Address:
        return Address.parse(self.inner_address_file.read_text(), self.inner_address_file)

    def settings(self) -> Settings:
        if not self.settings_file.is_file():
            raise InputError(f"{self.path} has no deployment.toml: name a server's or a station's folder")
        return Settings.parse(read_toml(self.settings_file), self.settings_file)

    def save(self, settings: Settings) -> None:
        write_text(self.settings_file, tomli_w.dumps(settings.model_dump(mode="json", exclude_none=True)))


class ServerFolder(Folder):
    @property
    def authority_key(self) -> Path:
        return self.path / "ca.key"

    @property
    def certificate(self) -> Path:
        return self.path / "server.crt"

    @property
    def key(self) -> Path:
        return self.path / "server.key"

    @property
    def scenario(self) -> Path:
        return self.path / "scenario.toml"

    @property
    def admitted(self) -> Path:
        """NAME.pub for every station that may connect."""
        return self.path / "admitted"

    @property
    def proxy(self) -> Path:
        return self.path / "proxy"


class NodeFolder(Folder):
    @property
    def key(self) -> Path:
        return self.path / "station.key"

    @property
    def state(self) -> Path:
        """Laid out as a run folder, with the newest model and this station's calibration."""
        return self.path / "state"

    @property
    def instructions(self) -> Path:
        return self.path / "README.txt"


@dataclass(frozen=True)
class Deployment:
    path: Path

    @property
    def server(self) -> ServerFolder:
        return ServerFolder(self.path / "server")

    @property
    def run(self) -> Path:
        return self.path / "run"

    def station(self, name: str) -> NodeFolder:
        return NodeFolder(self.path / "stations" / name)
