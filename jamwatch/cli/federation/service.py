"""`jamwatch service`."""

from pathlib import Path
from typing import Annotated

import typer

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
def run(
    folder: ServerPath,
    out: Annotated[Path, typer.Option(help="The run folder. A run in it is resumed.")],
    wait: Annotated[
        int, typer.Option(min=0, metavar="SECONDS", help="Wait this long for a server that is down, and then resume.")
    ] = 0,
) -> None:
    """Run the deployed scenario, on the server's machine."""
    from rich.console import Console

    from scenarios.deployment.folders import ServerFolder
    from scenarios.deployment.services import enter
    from server.report.summary import print_summary

    enter(home := ServerFolder(folder.resolve()))
    from scenarios.deployment import control  # Flower reads the environment on import.

    console = Console(stderr=True)
    done = control.run_through_restarts(home, out, console, wait) if wait else control.run_deployed(home, out, console)
    finished = api.open_run(done.path)
    print_summary(finished.results, finished)


@app.command()
def check(folder: Annotated[Path, typer.Argument(help="The server's folder, or a station's.")]) -> None:
    """Exit 0 if the folder's service is up on this machine, and 1 if not."""
    from scenarios.deployment.folders import Folder
    from scenarios.deployment.services import healthy

    raise typer.Exit(0 if healthy(Folder(folder)) else 1)
