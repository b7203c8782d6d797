"""HOST:PORT."""

import re
import socket
from ipaddress import IPv4Address
from typing import NamedTuple, Self

from common.errors import InputError

LOOPBACK = "127.0.0.1"


class Address(NamedTuple):
    host: str
    port: int

    @classmethod
    def parse(cls, text: str, source: object) -> Self:
        match = re.fullmatch(r"([A-Za-z0-9][A-Za-z0-9.-]*):([0-9]{1,5})", text)
        if not match or not 0 < int(match[2]) < 2**16:
            raise InputError(f"{source}: '{text}' is not HOST:PORT, with a name or an IPv4 address as HOST")
        return cls(match[1], int(match[2]))

    @classmethod
    def free(cls) -> Self:
        """A port on loopback that nothing listens on."""
        with socket.create_server((LOOPBACK, 0)) as probe:
            return cls(*probe.getsockname())

    @property
    def ip(self) -> IPv4Address | None:
        try:
            return IPv4Address(self.host)
        except ValueError:
            return None

    @property
    def is_loopback(self) -> bool:
        return self.ip.is_loopback if self.ip else self.host == "localhost"

    def __str__(self) -> str:
        return f"{self.host}:{self.port}"
