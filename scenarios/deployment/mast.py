"""`jamwatch service mast`: a station's node, its monitor and its receiver. Each is started again when it stops."""

import logging
import shlex
import shutil
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from math import inf
from pathlib import Path
from subprocess import DEVNULL, PIPE, Popen
from typing import NoReturn

from common.builtin import builtin_run
from common.errors import InputError
from common.files import exclusive, replacing, write_text
from common.run_folder import RunFolder
from scenarios.deployment.folders import MonitorSettings, NodeFolder
from scenarios.deployment.local import RESTART_S
from scenarios.deployment.services import WATCH_S, enter
from scenarios.processes import child
from station.data.live import HOME
from station.inference.calibration import Calibration
from station.inference.threshold import DEFAULT_THRESHOLD

log = logging.getLogger(__name__)


@dataclass
class Part:
    """A process, with any that it needs. `start` gives None if it is too early."""

    name: str
    start: Callable[[ExitStack], Popen[bytes] | None]
    stack: ExitStack = field(default_factory=ExitStack)
    process: Popen[bytes] | None = None
    stopped_at: float = -inf

    def keep_up(self) -> None:
        try:
            if self.process and self.process.poll() is not None:
                self._stopped(f"with status {self.process.returncode}")
            if not self.process and time.monotonic() - self.stopped_at >= RESTART_S:
                self.process = self.start(self.stack)
        except OSError as error:
            self._stopped(f"({error})")

    def _stopped(self, how: str) -> None:
        log.warning("the %s has stopped %s, and starts again in %d s", self.name, how, RESTART_S)
        self.stack.close()
        self.process, self.stopped_at = None, time.monotonic()


def serve_mast(node: NodeFolder) -> NoReturn:
    """A link that is down stops the node again and again, and the monitor must not notice."""
    enter(node)
    name, data = node.station_and_data()
    settings = node.settings().monitor or MonitorSettings()
    if settings.receiver and not shutil.which(program := shlex.split(settings.receiver)[0]):
        raise InputError(f"{node.settings_file}: monitor.receiver: there is no program '{program}': install it")
    if not (data.is_dir() or ((settings.receiver or settings.folder) and data.parent.is_dir())):
        raise InputError(f"{data}: no such folder. Make it, or set `data` in {node.settings_file}")
    (data / HOME).mkdir(parents=True, exist_ok=True)  # From now on it may be empty.
    parts = [Part("monitor", partial(_monitor, node, settings, name, data)), Part("node", partial(_node, node))]
    with exclusive(node.lock, f"{node.path}: its mast service is running already"), ExitStack() as stack:
        give_first_model(RunFolder(node.state), name, builtin_run())
        for part in parts:
            stack.push(part.stack)
        while True:
            for part in parts:
                part.keep_up()
            time.sleep(WATCH_S)


def give_first_model(state: RunFolder, name: str, first: RunFolder) -> None:
    """Until its first round, a mast has the model of `first`, and a calibration that suits any receiver."""
    if not (calibration := state.station(name).calibration).exists():
        write_text(calibration, Calibration(threshold=DEFAULT_THRESHOLD).model_dump_json())
    if state.model.exists():
        return
    if first.model.exists():
        with replacing(state.model) as scratch:
            shutil.copyfile(first.model, scratch)
    else:
        log.warning("the monitor starts when the server has sent a model")


def _node(node: NodeFolder, stack: ExitStack) -> Popen[bytes]:
    """Training can wait for a core, and a stream cannot."""
    return stack.enter_context(child(["nice", "jamwatch", "service", "station", node.path], stdin=DEVNULL))


def _monitor(
    node: NodeFolder, settings: MonitorSettings, name: str, data: Path, stack: ExitStack
) -> Popen[bytes] | None:
    if not RunFolder(node.state).model.exists():
        return None
    source = "-" if settings.receiver else node.path / (settings.folder or data)
    command = ["jamwatch", "monitor", node.state, source, "--into", data, "--station", name, *settings.options]
    if not settings.receiver:
        return stack.enter_context(child(command, stdin=DEVNULL, cwd=node.path))
    receiver = stack.enter_context(child(shlex.split(settings.receiver), stdin=DEVNULL, stdout=PIPE, cwd=node.path))
    assert receiver.stdout
    with receiver.stdout as samples:  # The monitor ends when its stream does, and says so.
        return stack.enter_context(child(command, stdin=samples, cwd=node.path))
