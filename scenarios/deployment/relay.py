"""A mobile link on loopback, for benchmarks and tests: a TCP relay that slows, stalls and cuts its connections."""

import socket
import time
from collections.abc import Callable
from contextlib import suppress
from threading import Event, Lock
from typing import Self

from common.parallel import in_background
from scenarios.address import LOOPBACK, Address
from scenarios.deployment.folders import NodeFolder

PIECE_BYTES = 2048
UPLOAD_BYTES = 6000  # Polls, heartbeats and handshakes send less than this before they are answered.
BROKEN_RECORD = b"\x17\x03\x03\x00\x20" + bytes(32)  # TLS application data that no key decrypts


class Relay:
    """All connections to `address` share one upstream of `upstream_bit_s` to `target`."""

    def __init__(self, target: Address, upstream_bit_s: float) -> None:
        self.target, self.upstream_bit_s = target, upstream_bit_s
        self.uploading = Event()  # set by every piece of a large request, for the caller to clear
        self.largest_upload_bytes = 0
        self._listener = socket.create_server((LOOPBACK, 0))
        self.address = Address(*self._listener.getsockname())
        self._sockets: set[socket.socket] = set()
        self._flowing, self._uplink, self._breaks = Event(), Lock(), 0
        self._flowing.set()

    def __enter__(self) -> Self:
        in_background(self._accept)
        return self

    def __exit__(self, *_: object) -> None:
        _hang_up(self._listener)
        self.cut()
        self.resume()

    def carry(self, node: NodeFolder) -> None:
        """From its next start, the station dials this relay."""
        node.save(node.settings().model_copy(update={"address": str(self.address)}))

    def stall(self) -> None:
        """Nothing passes, and neither end is told."""
        self._flowing.clear()

    def resume(self) -> None:
        self._flowing.set()

    def cut(self) -> None:
        """Close every open connection."""
        _hang_up(*self._sockets)

    def break_next_upload(self) -> None:
        """Cut it in a way that its sender sees as a TLS error."""
        self._breaks += 1

    def _accept(self) -> None:
        while True:  # until the listener is closed
            near, _ = self._listener.accept()
            try:
                self._join(near, socket.create_connection(self.target))
            except OSError:
                near.close()

    def _join(self, near: socket.socket, far: socket.socket) -> None:
        unanswered_bytes = 0

        def up(piece: bytes) -> None:
            nonlocal unanswered_bytes
            with self._uplink:
                time.sleep(8 * len(piece) / self.upstream_bit_s)
                unanswered_bytes += len(piece)
                self.largest_upload_bytes = max(self.largest_upload_bytes, unanswered_bytes)
                if unanswered_bytes > UPLOAD_BYTES:
                    self.uploading.set()
                    if self._breaks:
                        self._breaks -= 1
                        near.sendall(BROKEN_RECORD)
                        _hang_up(far)
            far.sendall(piece)

        def down(piece: bytes) -> None:
            nonlocal unanswered_bytes
            unanswered_bytes = 0
            near.sendall(piece)

        def pump(source: socket.socket, forward: Callable[[bytes], None]) -> None:
            with suppress(OSError):
                while (piece := source.recv(PIECE_BYTES)) and self._flowing.wait():
                    forward(piece)
            self._flowing.wait()
            _hang_up(near, far)
            self._sockets -= {near, far}

        self._sockets |= {near, far}
        in_background(lambda: pump(near, up))
        in_background(lambda: pump(far, down))


def _hang_up(*sockets: socket.socket) -> None:
    for each in sockets:
        with suppress(OSError), each:
            each.shutdown(socket.SHUT_RDWR)
