"""The app that `flwr run .` starts. Its run config names the scenario, the run folder and any overrides."""

import atexit
import os
import shlex
import shutil
from pathlib import Path
from tempfile import mkdtemp

from flwr.app import Context
from rich.console import Console

from common.errors import InputError, RunError
from common.offline import RAY, private_home
from scenarios.loading import load_scenario, parse_overrides
from scenarios.running import conduct, default_folder, run_folder
from server.app import server_app
from server.grid import GridExchange
from server.summary import print_summary
from station.app import app as client

__all__ = ["client", "server"]

# Flower loads the ClientApp before it starts Ray, so this is in time. Ray's actors inherit it, and skip it.
if not (Path.home() / "ray_bootstrap_config.yaml").exists():
    os.environ.update(private_home(Path(mkdtemp(prefix="jamwatch-"))))
    atexit.register(shutil.rmtree, os.environ["HOME"], ignore_errors=True)
os.environ.update(RAY | dict(os.environ))


def _conduct(exchange: GridExchange, context: Context) -> None:
    source, out, overrides = (str(context.run_config[key]) for key in ("scenario", "out", "set"))
    console, resume = Console(width=120), bool(context.run_config["resume"])
    try:
        scenario = load_scenario(source, parse_overrides(shlex.split(overrides)))
        with run_folder(scenario, Path(out or default_folder(source)), console, resume, exchange.deployed) as run:
            metrics = conduct(run, exchange, console)
        if context.run_config.get("summary", True):
            print_summary(metrics, run, console)
    except (InputError, RunError) as error:
        raise RuntimeError(f"jamwatch: {error}") from None


server = server_app(_conduct)
