"""The launcher's child, from inside: it works on Ray, tells the outcome, and ends all that it began."""

import logging
import os
import pickle
import sys
import threading
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

from rich.console import Console
from rich.logging import RichHandler

from common.errors import InputError, RunError
from common.files import replacing
from common.offline import GPU_FOR_ALL
from scenarios.processes import end_session

LOG_BYTES = 2**20  # A longer log is begun afresh.


@dataclass(frozen=True)
class Order:
    subject: Any  # what the child's module works on
    log: Path
    quiet: bool
    ray_address: str | None
    outcome: Path

    def carry_out(self, work: Callable[[], object]) -> NoReturn:
        try:
            self.tell(work())
        except (InputError, RunError) as error:
            self.tell(error)

    def tell(self, outcome: object) -> NoReturn:
        with replacing(self.outcome) as scratch:
            scratch.write_bytes(pickle.dumps(outcome))
        _leave()

    def join_cluster(self) -> list[int]:
        """Connect to the running cluster. Returns the CPUs of each machine."""
        import ray

        ray.init(self.ray_address, runtime_env={"env_vars": {"PYTHONPATH": os.environ["PYTHONPATH"], **GPU_FOR_ALL}})
        if not (machines := [count for node in ray.nodes() if (count := int(node["Resources"].get("CPU", 0)))]):
            self.tell(InputError(f"--ray-address {self.ray_address}: that cluster offers no CPU"))
        return machines


def take_order() -> tuple[Order, Console]:
    """Our progress keeps the terminal, which is returned. Flower's and Ray's own output goes to the log."""
    order: Order = pickle.loads(Path(sys.argv[1]).read_bytes())
    threading.Thread(target=_leave_with_parent, daemon=True).start()
    terminal = Console(file=os.fdopen(os.dup(2), "w"), quiet=order.quiet)
    with order.log.open("a") as log:
        if log.tell() > LOG_BYTES:
            log.truncate(0)
        os.dup2(log.fileno(), 1)
        os.dup2(log.fileno(), 2)
    for handler in (logging.StreamHandler(), RichHandler(console=terminal, show_time=False, show_path=False)):
        logging.getLogger("server").addHandler(handler)
    return order, terminal


def _leave() -> NoReturn:
    """Everything is on disk, and an orderly shutdown of Ray takes seconds."""
    end_session(os.getpid())
    os._exit(0)


def _leave_with_parent() -> None:
    """Standard input closes when the launcher dies, however it dies."""
    os.read(0, 1)
    _leave()
