"""`jamwatch deploy`."""

from pathlib import Path
from typing import Annotated

import typer

from common.errors import InputError
from jamwatch.cli.options import Overrides, ScenarioName, overrides


def deploy(
    scenario: ScenarioName = "indoor-to-highway",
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
    from scenarios.runner.loading import load_scenario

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
