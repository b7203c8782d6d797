"""`jamwatch deploy`, and `jamwatch service` for the processes that it prepares."""

from pathlib import Path
from typing import Annotated

import typer

from common.errors import InputError
from jamwatch import api
from jamwatch.options import Overrides, overrides

services = typer.Typer(help="The processes of a deployment, which `deploy` prepares.", no_args_is_help=True)

ServerPath = Annotated[Path, typer.Argument(metavar="FOLDER", help="The server's folder of a deployment.")]


def deploy(
    scenario: Annotated[str, typer.Argument(help="A built-in name or a TOML file.")] = "indoor-to-highway",
    out: Annotated[Path, typer.Option(help="Where the server's and the stations' folders go.")] = Path("deployment"),
    address: Annotated[str | None, typer.Option(metavar="HOST:PORT", help="Where stations reach the server.")] = None,
    local: Annotated[bool, typer.Option("--local", help="Also run it all here, as processes.")] = False,
    settings: Overrides = None,
) -> None:
    """Write the certificates, keys and commands that put a scenario's stations on machines of their own."""
    from rich.console import Console

    from scenarios.address import Address
    from scenarios.deployment.folders import Deployment
    from scenarios.deployment.local import run_locally
    from scenarios.deployment.writing import commands, write_deployment
    from scenarios.loading import load_scenario

    plan, deployment = load_scenario(scenario, overrides(settings)), Deployment(out.resolve())
    if address:
        reached_at = Address.parse(address, "--address")
    elif deployment.server.settings_file.exists():
        reached_at = deployment.server.address
    elif local:
        reached_at = Address.free()
    else:
        raise InputError("say where stations reach this machine, as in --address hub.example.org:8443, or use --local")
    write_deployment(plan, deployment, reached_at, Console(stderr=True))
    if local:
        raise typer.Exit(run_locally(deployment, [station.name for station in plan.stations]))
    print(commands(plan, deployment))


@services.command()
def server(folder: ServerPath) -> None:
    """Run the SuperLink on loopback, behind nginx, and admit the stations whose public keys are in the folder."""
    from scenarios.deployment.folders import ServerFolder
    from scenarios.deployment.services import serve_server

    serve_server(ServerFolder(folder.resolve()))


@services.command()
def station(folder: Annotated[Path, typer.Argument(help="This station's folder of a deployment.")]) -> None:
    """Run a station's SuperNode."""
    from scenarios.deployment.folders import NodeFolder
    from scenarios.deployment.services import serve_station

    serve_station(NodeFolder(folder.resolve()))


@services.command()
def run(folder: ServerPath, out: Annotated[Path, typer.Option(help="The run folder. A run in it is resumed.")]) -> None:
    """Run the deployed scenario, on the server's machine."""
    from rich.console import Console

    from scenarios.deployment.folders import ServerFolder
    from scenarios.deployment.services import enter
    from server.summary import print_summary

    enter(home := ServerFolder(folder.resolve()))
    from scenarios.deployment.control import run_deployed  # Flower reads the environment on import.

    finished = api.open_run(run_deployed(home, out, Console(stderr=True)).path)
    print_summary(finished.results, finished, Console())


@services.command()
def check(folder: Annotated[Path, typer.Argument(help="The server's folder, or a station's.")]) -> None:
    """Exit 0 if the folder's service is up on this machine, and 1 if not."""
    from scenarios.deployment.folders import Folder
    from scenarios.deployment.services import healthy

    raise typer.Exit(0 if healthy(Folder(folder)) else 1)
