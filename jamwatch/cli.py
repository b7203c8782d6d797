"""The command line: parse, call, print."""

import logging
import signal
import sys
from pathlib import Path
from typing import Annotated

import typer

from common.errors import InputError, RunError
from jamwatch import api, benchmarking, deploying, monitoring, reviewing
from jamwatch.classifying import classify
from jamwatch.exporting import export
from jamwatch.inspecting import inspect
from jamwatch.options import Overrides, RunPath, overrides

app = typer.Typer(
    help="GNSS monitoring stations that learn to find jammers together.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
ScenarioName = Annotated[str, typer.Argument(help="A built-in name, such as indoor-to-highway, or a TOML file.")]


@app.command()
def run(
    scenario: ScenarioName,
    out: Annotated[Path | None, typer.Option(help="The run folder.", show_default="runs/SCENARIO-TIME")] = None,
    settings: Overrides = None,
    resume: Annotated[bool, typer.Option("--resume", help="Go on with the run in --out.")] = False,
    ray_address: Annotated[
        str | None, typer.Option(metavar="HOST:PORT", help="Use this running Ray cluster, not a private one.")
    ] = None,
) -> None:
    """Federate a scenario's stations through Flower on Ray."""
    from rich.console import Console

    from server.summary import print_summary

    finished = api.run(scenario, out, resume=resume, ray_address=ray_address, **overrides(settings))
    print_summary(finished.results, finished, Console())


app.command()(classify)
app.command()(inspect)
app.command()(export)
app.add_typer(monitoring.app)
app.add_typer(reviewing.app)


@app.command()
def simulate(
    scenario: ScenarioName = "indoor-to-highway",
    out: Annotated[Path, typer.Option(help="Where the station folders go.")] = Path("stations"),
    settings: Overrides = None,
) -> None:
    """Write a scenario's simulated stations as folders of SigMF recordings."""
    for folder in api.simulate(scenario, out, **overrides(settings)):
        print(folder)


@app.command()
def report(run: RunPath) -> None:
    """Write a run's report again, also for an unfinished run, and print its table."""
    from rich.console import Console

    from server.report import write_report
    from server.summary import print_summary

    opened = api.open_run(run)
    write_report(opened, opened.settings, opened.results)
    print_summary(opened.results, opened, Console())


app.command()(deploying.deploy)
app.add_typer(deploying.services, name="service")
app.add_typer(benchmarking.app, name="bench")


def main() -> None:
    logging.basicConfig(format="jamwatch: %(message)s")
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # Unwind, so that children are ended.
    try:
        app()
    except (InputError, RunError, OSError) as error:
        print(f"jamwatch: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
