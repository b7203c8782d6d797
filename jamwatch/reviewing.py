"""`jamwatch review`."""

from typing import Annotated

import typer

from jamwatch.options import (
    Center,
    Channel,
    Format,
    IntermediateFrequency,
    RunPath,
    SampleRate,
    Station,
    StationPath,
    stated_facts,
)

app = typer.Typer()


@app.command()
def review(
    run: RunPath,
    folder: StationPath,
    station: Station = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="On this machine only; 0 takes any free one.")] = 8157,
    format: Format = None,
    sample_rate: SampleRate = None,
    center: Center = None,
    if_hz: IntermediateFrequency = None,
    channel: Channel = None,
) -> None:
    """See a station's events and label its snapshots, in a local web page."""
    from station.review.desk import Desk
    from station.review.web import LOOPBACK, listen, serve

    with listen(port) as listening:
        desk = Desk(run, folder, station, stated_facts(format, sample_rate, center, if_hz, channel))
        print(f"http://{LOOPBACK}:{listening.getsockname()[1]}/", flush=True)
        typer.echo("jamwatch: open that address in a browser; Ctrl-C stops", err=True)
        serve(desk, listening)
