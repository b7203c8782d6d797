"""`jamwatch service`."""

import getpass
import sys
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from common.errors import InputError
from jamwatch import api

app = typer.Typer(help="The processes of a deployment, which `deploy` prepares.", no_args_is_help=True)

ServerPath = Annotated[Path, typer.Argument(metavar="FOLDER", help="The server's folder of a deployment.")]


@app.command()
def server(folder: ServerPath) -> None:
    """Run the SuperLink on loopback, behind nginx, and admit the stations whose public keys are in the folder."""
    from scenarios.deployment.folders import ServerFolder
    from scenarios.deployment.services import serve_server

    serve_server(ServerFolder(folder.resolve()))


@app.command()
def station(folder: Annotated[Path, typer.Argument(help="This station's folder of a deployment.")]) -> None:
    """Run a station's SuperNode."""
    from scenarios.deployment.folders import NodeFolder
    from scenarios.deployment.services import serve_station

    serve_station(NodeFolder(folder.resolve()))


@app.command()
def mast(folder: Annotated[Path, typer.Argument(help="This station's folder of a deployment.")]) -> None:
    """Run a station's SuperNode, its monitor and its receiver, and start each again when it stops."""
    from scenarios.deployment.folders import NodeFolder
    from scenarios.deployment.mast import serve_mast

    serve_mast(NodeFolder(folder.resolve()))


@app.command()
def run(
    folder: ServerPath,
    out: Annotated[Path, typer.Option(help="The run folder. A run in it is resumed.")],
    wait: Annotated[
        int, typer.Option(min=0, metavar="SECONDS", help="Wait this long for a server that is down, and then resume.")
    ] = 0,
    every: Annotated[
        str | None, typer.Option(metavar="PERIOD", help="Then add a round every 30m, 6h, 1d, ..., for ever.")
    ] = None,
) -> None:
    """Run the deployed scenario, on the server's machine."""
    from rich.console import Console

    from common.run_folder import RunFolder
    from scenarios.deployment.folders import ServerFolder
    from scenarios.deployment.schedule import parse_period_s, run_on_schedule
    from scenarios.deployment.services import START_S, enter
    from server.report.summary import print_summary

    period_s = None if every is None else parse_period_s(every)
    enter(home := ServerFolder(folder.resolve()))
    from scenarios.deployment import control  # Flower reads the environment on import.

    console = Console(stderr=True)
    if period_s:
        run_up_to = partial(control.run_through_restarts, home, out, console, wait or START_S)
        run_on_schedule(run_up_to, RunFolder(out), period_s)
    done = control.run_through_restarts(home, out, console, wait) if wait else control.run_deployed(home, out, console)
    finished = api.open_run(done.path)
    print_summary(finished.results, finished)


@app.command(context_settings={"ignore_unknown_options": True})
def unit(
    context: typer.Context,
    command: Annotated[list[str], typer.Argument(help="What follows `jamwatch service`, such as: mast FOLDER")],
) -> None:
    """Print a systemd unit that keeps a service running, as this user and from this folder."""
    from scenarios.deployment import systemd
    from scenarios.deployment.folders import Folder

    if command[0] not in (services := ("mast", "station", "server", "run")):
        raise InputError(f"'{command[0]}' is no service: begin with one of {', '.join(services)}")
    assert context.parent
    service = context.parent.command.commands[command[0]]  # type: ignore[attr-defined]
    Folder(Path(service.make_context(command[0], command[1:], context.parent).params["folder"])).settings()
    print(systemd.unit(Path(sys.argv[0]).absolute(), command, Path.cwd(), getpass.getuser()), end="")


@app.command()
def check(folder: Annotated[Path, typer.Argument(help="The server's folder, or a station's.")]) -> None:
    """Exit 0 if the folder's service is up on this machine, and 1 if not."""
    from scenarios.deployment.folders import Folder
    from scenarios.deployment.services import healthy

    raise typer.Exit(0 if healthy(Folder(folder)) else 1)
