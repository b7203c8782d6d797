"""`jamwatch classify`."""

import json
from collections import Counter
from dataclasses import asdict
from itertools import groupby
from pathlib import Path
from typing import Annotated

import typer

from jamwatch import api
from jamwatch.options import Channel, Format, IntermediateFrequency, Json, RunPath, SampleRate


def classify(
    run: RunPath,
    paths: Annotated[list[Path], typer.Argument(help="Recordings, or folders of them.")],
    station: Annotated[str | None, typer.Option(help="Use this station's noise floor and alarm threshold.")] = None,
    as_json: Json = False,
    format: Format = None,
    sample_rate: SampleRate = None,
    if_hz: IntermediateFrequency = None,
    channel: Channel = None,
) -> None:
    """Apply a run's model to recordings."""
    answers = api.classify(
        run, *paths, station=station, format=format, sample_rate_hz=sample_rate, if_hz=if_hz, channel=channel
    )
    if as_json:
        for answer in answers:
            print(json.dumps(asdict(answer)))
        return
    for file, its_answers in groupby(answers, lambda answer: answer.file):
        counts = Counter(answer.label for answer in its_answers)
        shares = (f"{count:,} {label} ({count / counts.total():.1%})" for label, count in counts.most_common())
        print(f"{file}: {', '.join(shares)}")
