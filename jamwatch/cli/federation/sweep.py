"""`jamwatch sweep`."""

from pathlib import Path
from typing import Annotated

import typer

from jamwatch import api
from jamwatch.cli.options import AtOnce, Overrides, RayAddress, ScenarioName, overrides


def sweep(
    scenario: ScenarioName,
    vary: Annotated[
        list[str],
        typer.Option(metavar="KEY=A,B", help="A key and its values, such as seed=1,2,3. Repeat for more keys."),
    ],
    out: Annotated[
        Path | None, typer.Option(help="The sweep's folder. It resumes.", show_default="runs/SCENARIO-sweep")
    ] = None,
    settings: Overrides = None,
    at_once: AtOnce = None,
    ray_address: RayAddress = None,
) -> None:
    """Run a scenario over seeds and settings, on all cores, and compare the results."""
    from scenarios.sweep.grid import default_folder, parse_vary
    from server.report.side_by_side import FILES
    from server.report.summary import print_side_by_side

    out = out or default_folder(scenario)
    found = api.sweep(scenario, parse_vary(vary), out, at_once=at_once, ray_address=ray_address, **overrides(settings))
    print_side_by_side(found)
    print("Mean ± standard deviation over the seeds.", *(out / name for name in FILES), sep="\n")
