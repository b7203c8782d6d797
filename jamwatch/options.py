"""Options that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from station.recordings import Facts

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
Center = Annotated[
    float | None, typer.Option("--center", metavar="HZ", help="The centre frequency.", rich_help_panel=_PANEL)
]
Channel = Annotated[
    int | None, typer.Option("--channel", help="Which of several channels, from 0.", rich_help_panel=_PANEL)
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON, one object a line.")]
RunPath = Annotated[Path, typer.Argument(metavar="RUN", help="A run folder.")]
Station = Annotated[str | None, typer.Option(help="Use this station's noise floor and alarm threshold.")]
StationPath = Annotated[Path, typer.Argument(metavar="FOLDER", help="A station folder.")]
Gap = Annotated[
    float, typer.Option("--gap", metavar="SECONDS", min=0, help="An event ends after this long without its jammer.")
]
Least = Annotated[
    int | None,
    typer.Option(
        "--least", metavar="N", min=1, help="Detections that make an event.", show_default="5, or 3 over a second"
    ),
]
CsvFile = Annotated[Path | None, typer.Option("--csv", metavar="FILE", help="Write the events as CSV; - prints them.")]
JsonlFile = Annotated[
    Path | None, typer.Option("--jsonl", metavar="FILE", help="Write the events as JSON Lines; - prints them.")
]
Overrides = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Override a scenario key, such as width=0.25 or vote.gamma=0.99."),
]


def stated_facts(
    format: str | None, sample_rate_hz: float | None, center_hz: float | None, if_hz: float | None, channel: int | None
) -> "Facts":
    from station.recordings import Facts

    stated = {"format": format, "sample_rate_hz": sample_rate_hz, "center_hz": center_hz}
    return Facts.parse(stated | {"if_hz": if_hz, "channel": channel}, "the command line")


def overrides(settings: list[str] | None) -> dict[str, Any]:
    from scenarios.loading import parse_overrides

    return parse_overrides(settings or [])
