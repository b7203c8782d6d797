"""The app that `flwr run .` starts. Its run config names the scenario, the run folder and any overrides."""

import atexit
import json
import os
import shlex
import shutil
from pathlib import Path
from tempfile import mkdtemp

from flwr.app import Context
from rich.console import Console

from common.errors import InputError, RunError
from common.offline import RAY, private_home
from common.protocol.flower_internals import is_simulation_process
from common.run_folder import RunFolder
from scenarios.runner.folder import default_folder, run_folder
from scenarios.runner.loading import load_scenario, parse_overrides
from scenarios.runner.run import conduct
from server.app import server_app
from server.report.summary import print_summary
from server.transport.grid import GridExchange
from station.client.app import app as client

__all__ = ["client", "server"]

# Flower loads the ClientApp before it starts Ray, so this is in time. The process ends with the run.
if is_simulation_process():
    os.environ.update(private_home(Path(mkdtemp(prefix="jamwatch-"))))
    atexit.register(shutil.rmtree, os.environ["HOME"], ignore_errors=True)
    os.environ.update(RAY | dict(os.environ))


def _conduct(exchange: GridExchange, context: Context) -> None:
    source, out, overrides = (str(context.run_config[key]) for key in ("scenario", "out", "set"))
    console, resume = Console(width=120), bool(context.run_config["resume"])
    try:
        if context.run_config.get("prepared"):  # by `jamwatch service run`, which holds the folder
            conduct(RunFolder(Path(out)), exchange, console)
            return
        scenario = load_scenario(source, parse_overrides(shlex.split(overrides)))
        folder, command = Path(out or default_folder(source)), _command(context)
        with run_folder(scenario, folder, console, resume, exchange.deployed, command) as run:
            print_summary(conduct(run, exchange, console), run, console.width)
    except (InputError, RunError) as error:
        raise RuntimeError(f"jamwatch: {error}") from None


def _command(context: Context) -> str:
    """What `flwr run` was given. This process's own arguments are Flower's, and hold a token."""
    config = " ".join(f"{key}={json.dumps(value)}" for key, value in context.run_config.items() if value)
    return shlex.join(["flwr", "run", ".", "-c", config])


server = server_app(_conduct)
