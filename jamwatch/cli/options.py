"""Options that several commands share."""

from collections.abc import Callable
from functools import wraps
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from station.recordings import Facts

type StatedFacts = Facts  # Importing it would slow down --help.
# For each key of a `station.toml` that has one: its flag, type, placeholder and help.
RECEIVER_FLAGS = {
    "format": (
        "--format",
        str,
        None,
        "A SigMF datatype (ci8, cu8, ci16_le, cf32_le, ri8, ...), packed (ci2, ...), spectrogram-db, sbf or ubx.",
    ),
    "sample_rate_hz": ("--sample-rate", float, "HZ", "Samples a second."),
    "center_hz": ("--center", float, "HZ", "The centre frequency."),
    "if_hz": ("--if", float, "HZ", "Intermediate frequency; real samples need it."),
    "channel": ("--channel", int, None, "Which of several channels, from 0."),
    "mirrored": ("--mirrored", bool, None, "The spectrum is inverted, as when I and Q are swapped."),
    "trust_format": ("--trust-format", bool, None, "Read the bytes as stated, even if they do not look like that."),
}
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, one object a line.")]
RunPath = Annotated[
    Path, typer.Argument(metavar="RUN", help="A run folder, or builtin for the model that comes with jamwatch.")
]
Station = Annotated[str | None, typer.Option(help="Use this station's noise floor and alarm threshold.")]
ScenarioName = Annotated[str, typer.Argument(help="A built-in name, such as indoor-to-highway, or a TOML file.")]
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
RayAddress = Annotated[
    str | None, typer.Option(metavar="HOST:PORT", help="Use this running Ray cluster, not a private one.")
]
AtOnce = Annotated[
    int | None,
    typer.Option(min=1, metavar="N", help="Runs at a time. 1 needs no Ray.", show_default="one for each core"),
]
Overrides = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Override a scenario key, such as width=0.25 or vote.gamma=0.99."),
]


def with_receiver_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Offer the receiver's flags in place of the parameter `facts`, which gets what they state."""

    @wraps(command)
    def with_facts(*arguments: Any, **options: Any) -> None:
        from station.recordings import Facts

        stated = {key: options.pop(key, None) for key in RECEIVER_FLAGS}
        command(*arguments, **options, facts=Facts.parse(stated, "the command line"))

    parameters = [each for each in signature(command).parameters.values() if each.name != "facts"]
    for key, (flag, kind, metavar, text) in RECEIVER_FLAGS.items():
        option = typer.Option(flag, metavar=metavar, help=text, rich_help_panel="Facts that a file does not state")
        parameters.append(
            Parameter(key, Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[kind | None, option])
        )
    with_facts.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
    with_facts.__annotations__ = {each.name: each.annotation for each in parameters}
    return with_facts


def overrides(settings: list[str] | None) -> dict[str, Any]:
    from scenarios.runner.loading import parse_overrides

    return parse_overrides(settings or [])
