"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

import typer

_PANEL = "Facts that a file does not state"

Format = Annotated[
    str | None,
    typer.Option(
        "--format",
        help="A SigMF datatype (ci8, cu8, ci16_le, cf32_le, ri8, ...), spectrogram-db or sbf.",
        rich_help_panel=_PANEL,
    ),
]
SampleRate = Annotated[
    float | None, typer.Option("--sample-rate", metavar="HZ", help="Samples a second.", rich_help_panel=_PANEL)
]
IntermediateFrequency = Annotated[
    float | None,
    typer.Option("--if", metavar="HZ", help="Intermediate frequency; real samples need it.", rich_help_panel=_PANEL),
]
Channel = Annotated[
    int | None, typer.Option("--channel", help="Which of several channels, from 0.", rich_help_panel=_PANEL)
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON, one object a line.")]
RunPath = Annotated[Path, typer.Argument(metavar="RUN", help="A run folder.")]
Overrides = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Override a scenario key, such as width=0.25 or vote.gamma=0.99."),
]


def overrides(settings: list[str] | None) -> dict[str, Any]:
    from scenarios.loading import parse_overrides

    return parse_overrides(settings or [])
