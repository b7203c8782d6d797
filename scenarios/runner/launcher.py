"""Run a prepared folder through Flower on Ray, in a child process that cannot reach out or outlive us."""

import json
import socket
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from rich.console import Console

from common.errors import InputError, RunError
from common.offline import private_environment
from common.run_folder import RunFolder
from scenarios.address import Address
from scenarios.processes import end_session

LOG_TAIL = 2000


def launch(run: RunFolder, quiet: bool = False, ray_address: str | None = None) -> None:
    # Not under TMPDIR: Ray's socket paths may be 107 bytes long at most.
    with TemporaryDirectory(prefix="jamwatch-", dir="/tmp") as scratch:
        home, outcome = Path(scratch), Path(scratch) / "outcome.json"
        environment = private_environment(home)
        environment |= {"MPLCONFIGDIR": _font_cache(), "PYTHONPATH": str(Path(__file__).parents[2])}
        if ray_address and not _ray_on_loopback(ray_address):
            environment["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "1"  # The other machines must reach this one.
        arguments = [str(run.path), str(outcome), str(int(quiet)), ray_address or ""]
        command = [sys.executable, "-m", "scenarios.runner.simulation", *arguments]
        child = subprocess.Popen(command, env=environment, cwd=home, stdin=subprocess.PIPE, start_new_session=True)
        try:
            child.wait()
        finally:
            end_session(child.pid)
            Console(stderr=True, quiet=quiet).show_cursor()  # A progress bar that was cut short leaves it hidden.
        if not outcome.exists():
            log = run.log.read_text(errors="replace")[-LOG_TAIL:] if run.log.exists() else ""
            raise RunError(f"Flower stopped with status {child.returncode}. The end of {run.log}:\n{log}")
        match json.loads(outcome.read_text()):
            case {"InputError": message}:
                raise InputError(message)
            case {"RunError": message}:
                raise RunError(message)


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
