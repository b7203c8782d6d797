"""A child of the launcher: Flower's simulation runtime, with one node for each station."""

from typing import Any

from flwr.app import Context
from rich.console import Console

from common.parallel import cores
from common.protocol.flower_internals import run_simulation
from common.protocol.messages import Exchange
from scenarios.runner.child import Order, take_order
from scenarios.runner.folder import resolved_scenario
from scenarios.runner.run import conduct
from server.app import server_app
from station.client.app import app as client_app

OBJECT_STORE_BYTES = 2**30


def simulate(order: Order, console: Console) -> None:
    """The order's subject is a prepared run folder."""
    scenario = resolved_scenario(order.subject)

    def conduct_and_tell(exchange: Exchange, _: Context) -> None:
        order.carry_out(lambda: conduct(order.subject, exchange, console))

    machines = order.join_cluster() if order.ray_address else [cores()]  # Flower takes a joined cluster as it is.
    actor_cores = min(*machines, scenario.members)  # An actor trains its members side by side.
    actors = min(sum(count // actor_cores for count in machines), len(scenario.stations))
    backend: dict[str, Any] = {
        # Flower hands these to Ray as the actors' options, and would never replace a dead actor itself.
        "client_resources": {"num_cpus": actor_cores, "num_gpus": 0, "max_restarts": -1},
        "init_args": {"num_cpus": actors * actor_cores, "object_store_memory": actors * OBJECT_STORE_BYTES},
    }
    run_simulation(server_app(conduct_and_tell, actors + 1), client_app, len(scenario.stations), backend_config=backend)


if __name__ == "__main__":
    simulate(*take_order())
