"""All that jamwatch uses of Flower beyond its public API. A new release of Flower can break this module alone."""

import sys
from typing import Any

from flwr.common.constant import Status, SubStatus
from flwr.proto import control_pb2 as control
from flwr.proto.fab_pb2 import Fab
from flwr.proto.node_pb2 import NodeInfo
from flwr.proto.run_pb2 import RunStatus
from flwr.supercore.constant import NodeStatus
from flwr.supercore.control import ControlHttpClient
from flwr.supercore.differential_privacy import KEY_NORM_BIT as NORM_BIT
from flwr.supercore.task_identity import TaskIdentity
from flwr.superlink.grid import InMemoryGrid

# A SuperNode uploads two pieces at a time, and waits 30 s for each. Two of these take 17 s at 128 kbit/s.
PIECE_BYTES = 2**17
SMALL_PIECES = {"FLWR_PRIVATE_MAX_ARRAY_CHUNK_SIZE": str(PIECE_BYTES)}  # for the environment; Flower's are 5 MiB


def is_simulation_process() -> bool:
    """Whether this is the process that Flower starts for one simulated run, and in which it will start Ray."""
    return sys.argv[0].endswith("flwr-simulation")


def allow_messages() -> None:
    """Outside a Flower run, no Message can be made until this process has an identity."""
    for name in ("run_id", "task_id", "node_id"):
        if getattr(TaskIdentity, f"_{name}") is None:
            setattr(TaskIdentity, name, 1)


def run_supernode() -> None:
    """`flower-supernode`, but it exits once it has given up its link. Flower's own lingers, and reports good health."""
    from flwr.supercore.exit import ExitCode, flwr_exit
    from flwr.supernode.cli import flower_supernode

    flower_supernode()
    flwr_exit(ExitCode.SUPERNODE_CONNECTION_ERROR, "The link to the server has failed. Start the station again.")


def build_fab(files: dict[str, Any]) -> bytes:
    from flwr.cli.build import build_fab_from_files

    return build_fab_from_files(files)[0]


def run_simulation(*arguments: Any, **options: Any) -> None:
    """It is deprecated, but Flower has no other way to simulate from Python. Importing it loads Ray."""
    from flwr.simulation import run_simulation

    run_simulation(*arguments, **options)
