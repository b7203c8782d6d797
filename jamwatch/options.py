"""Options that several commands share."""

from typing import Annotated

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
