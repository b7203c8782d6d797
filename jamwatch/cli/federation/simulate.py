"""`jamwatch simulate`."""

from pathlib import Path
from typing import Annotated

import typer

from jamwatch import api
from jamwatch.cli.options import Overrides, ScenarioName, overrides


def simulate(
    scenario: ScenarioName = "indoor-to-highway",
    out: Annotated[Path, typer.Option(help="Where the station folders go.")] = Path("stations"),
    settings: Overrides = None,
) -> None:
    """Write a scenario's simulated stations as folders of SigMF recordings."""
    for folder in api.simulate(scenario, out, **overrides(settings)):
        print(folder)
