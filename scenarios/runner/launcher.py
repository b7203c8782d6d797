"""Work on Ray, in a child process that cannot reach out or outlive us."""

import os
import pickle
import socket
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from rich.console import Console

from common.errors import InputError, RunError
from common.offline import private_environment
from scenarios.address import Address
from scenarios.processes import end_session
from scenarios.runner.child import Order

LOG_TAIL = 2000


def launch(module: str, subject: object, log: Path, quiet: bool = False, ray_address: str | None = None) -> Any:
    """Run `module`, which takes an `Order` about `subject`. Returns or raises its outcome."""
    # Not under TMPDIR: Ray's socket paths may be 107 bytes long at most.
    with TemporaryDirectory(prefix="jamwatch-", dir="/tmp") as scratch:
        home = Path(scratch)
        order = Order(subject, log, quiet, ray_address, home / "outcome")
        (home / "order").write_bytes(pickle.dumps(order))
        environment = private_environment(home) | {"MPLCONFIGDIR": _font_cache(), "PYTHONPATH": _import_path()}
        if ray_address and not _ray_on_loopback(ray_address):
            environment["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "1"  # The other machines must reach this one.
        command = [sys.executable, "-m", module, str(home / "order")]
        child = subprocess.Popen(command, env=environment, cwd=home, stdin=subprocess.PIPE, start_new_session=True)
        try:
            child.wait()
        finally:
            end_session(child.pid)
            Console(stderr=True, quiet=quiet).show_cursor()  # A progress bar that was cut short leaves it hidden.
        if not order.outcome.exists():
            tail = log.read_text(errors="replace")[-LOG_TAIL:] if log.exists() else ""
            raise RunError(f"Flower stopped with status {child.returncode}. The end of {log}:\n{tail}")
        if isinstance(outcome := pickle.loads(order.outcome.read_bytes()), Exception):
            raise outcome
        return outcome


def _import_path() -> str:
    """This jamwatch, then the user's own code."""
    own = (Path(entry).resolve() for entry in os.environ.get("PYTHONPATH", "").split(os.pathsep) if entry)
    return os.pathsep.join(map(str, dict.fromkeys([Path(__file__).parents[2], *own])))


def _ray_on_loopback(text: str) -> bool:
    """It knocks first, since Ray would try a wrong address for many minutes."""
    address = Address.parse(text, "--ray-address")
    try:
        socket.create_connection(address, timeout=10).close()
    except OSError as error:
        raise InputError(f"--ray-address {text}: no Ray cluster answers there ({error})") from None
    return address.is_loopback


def _font_cache() -> str:
    """Matplotlib takes seconds to list the fonts, and would do so in every new home."""
    import matplotlib

    return matplotlib.get_cachedir()
