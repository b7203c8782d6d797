"""The launcher's child: Flower's simulation runtime, with one node for each station."""

import json
import logging
import os
import sys
import threading
from pathlib import Path
from typing import Any

import ray
from flwr.app import Context
from rich.console import Console
from rich.logging import RichHandler

from common.errors import InputError, RunError
from common.files import write_text
from common.offline import GPU_FOR_ALL
from common.parallel import cores
from common.protocol.flower_internals import run_simulation
from common.protocol.messages import Exchange
from common.run_folder import RunFolder
from scenarios.processes import end_session
from scenarios.runner.folder import resolved_scenario
from scenarios.runner.run import conduct
from server.app import server_app
from station.client.app import app as client_app

OBJECT_STORE_BYTES = 2**30


def simulate(run: RunFolder, outcome: Path, console: Console, ray_address: str) -> None:
    scenario = resolved_scenario(run)

    def conduct_and_tell(exchange: Exchange, _: Context) -> None:
        try:
            conduct(run, exchange, console)
            write_text(outcome, "{}")
        except (InputError, RunError) as error:
            write_text(outcome, json.dumps({type(error).__name__: str(error)}))
        _leave()

    machines = _join(ray_address) if ray_address else [cores()]
    if not machines:
        write_text(outcome, json.dumps({"InputError": f"--ray-address {ray_address}: that cluster offers no CPU"}))
        _leave()
    actor_cores = min(*machines, scenario.members)  # An actor trains its members side by side.
    actors = min(sum(count // actor_cores for count in machines), len(scenario.stations))
    backend: dict[str, Any] = {
        # Flower hands these to Ray as the actors' options, and would never replace a dead actor itself.
        "client_resources": {"num_cpus": actor_cores, "num_gpus": 0, "max_restarts": -1},
        "init_args": {"num_cpus": actors * actor_cores, "object_store_memory": actors * OBJECT_STORE_BYTES},
    }
    run_simulation(server_app(conduct_and_tell, actors + 1), client_app, len(scenario.stations), backend_config=backend)


def _join(address: str) -> list[int]:
    """Connect to a running cluster, which Flower then takes as it is. Returns the CPUs of each machine."""
    ray.init(address, runtime_env={"env_vars": {"PYTHONPATH": os.environ["PYTHONPATH"], **GPU_FOR_ALL}})
    return [count for node in ray.nodes() if (count := int(node["Resources"].get("CPU", 0)))]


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
    for handler in (logging.StreamHandler(), RichHandler(console=terminal, show_time=False, show_path=False)):
        logging.getLogger("server").addHandler(handler)
    simulate(folder, Path(sys.argv[2]), terminal, sys.argv[4])
