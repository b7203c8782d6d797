"""The launcher's child: Flower's simulation runtime, with one node for each station."""

import json
import os
import sys
import threading
from pathlib import Path
from typing import Any

from flwr.app import Context
from flwr.simulation import run_simulation
from rich.console import Console

from common.errors import InputError, RunError
from common.files import write_text
from common.messages import Exchange
from common.parallel import cores
from common.run_folder import RunFolder
from scenarios.launcher import end_session
from scenarios.running import conduct, resolved_scenario
from server.app import server_app
from station.app import app as client_app

OBJECT_STORE_BYTES = 2**30


def simulate(run: RunFolder, outcome: Path, console: Console) -> None:
    scenario = resolved_scenario(run)

    def conduct_and_tell(exchange: Exchange, _: Context) -> None:
        try:
            conduct(run, exchange, console)
            write_text(outcome, "{}")
        except (InputError, RunError) as error:
            write_text(outcome, json.dumps({type(error).__name__: str(error)}))
        _leave()

    actor_cores = min(cores(), scenario.members)  # An actor trains its members side by side.
    actors = min(cores() // actor_cores, len(scenario.stations))
    backend: dict[str, Any] = {
        "client_resources": {"num_cpus": actor_cores, "num_gpus": 0},
        "init_args": {"num_cpus": actors * actor_cores, "object_store_memory": actors * OBJECT_STORE_BYTES},
    }
    run_simulation(server_app(conduct_and_tell, actors + 1), client_app, len(scenario.stations), backend_config=backend)


def _leave() -> None:
    """Everything is on disk, and an orderly shutdown of Ray takes seconds."""
    end_session(os.getpid())
    os._exit(0)


def _leave_with_parent() -> None:
    """Standard input closes when the launcher dies, however it dies."""
    os.read(0, 1)
    _leave()


if __name__ == "__main__":
    folder = RunFolder(Path(sys.argv[1]))
    threading.Thread(target=_leave_with_parent, daemon=True).start()
    # Our progress keeps the terminal. Flower's and Ray's own output goes to the log.
    terminal = Console(file=os.fdopen(os.dup(2), "w"), quiet=sys.argv[3] == "1")
    with folder.log.open("a") as log:
        os.dup2(log.fileno(), 1)
        os.dup2(log.fileno(), 2)
    simulate(folder, Path(sys.argv[2]), terminal)
