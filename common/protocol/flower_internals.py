"""All that jamwatch uses of Flower beyond its public API. A new release of Flower can break this module alone."""

import sys
from typing import Any

from flwr.common.constant import ErrorCode, Status, SubStatus
from flwr.proto import control_pb2 as control
from flwr.proto.fab_pb2 import Fab
from flwr.proto.node_pb2 import NodeInfo
from flwr.proto.run_pb2 import RunStatus
from flwr.supercore.constant import NodeStatus
from flwr.supercore.control import ControlHttpClient
from flwr.superlink.grid import InMemoryGrid


def is_simulation_process() -> bool:
    """Whether this is the process that Flower starts for one simulated run, and in which it will start Ray."""
    return sys.argv[0].endswith("flwr-simulation")


def build_fab(files: dict[str, Any]) -> bytes:
    from flwr.cli.build import build_fab_from_files

    return build_fab_from_files(files)[0]


def run_simulation(*arguments: Any, **options: Any) -> None:
    """It is deprecated, but Flower has no other way to simulate from Python. Importing it loads Ray."""
    from flwr.simulation import run_simulation

    run_simulation(*arguments, **options)
