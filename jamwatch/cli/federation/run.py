"""`jamwatch run`."""

from pathlib import Path
from typing import Annotated

import typer

from jamwatch import api
from jamwatch.cli.options import Overrides, RayAddress, ScenarioName, overrides


def run(
    scenario: ScenarioName,
    out: Annotated[Path | None, typer.Option(help="The run folder.", show_default="runs/SCENARIO-TIME")] = None,
    settings: Overrides = None,
    resume: Annotated[bool, typer.Option("--resume", help="Go on with the run in --out.")] = False,
    ray_address: RayAddress = None,
) -> None:
    """Federate a scenario's stations through Flower on Ray."""

    from server.report.summary import print_summary

    finished = api.run(scenario, out, resume=resume, ray_address=ray_address, **overrides(settings))
    print_summary(finished.results, finished)
