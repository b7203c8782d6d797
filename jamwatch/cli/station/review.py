"""`jamwatch review`."""

from typing import Annotated

import typer

from jamwatch.cli import options


@options.with_receiver_flags
def review(
    run: options.RunPath,
    folder: options.StationPath,
    station: options.Station = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="On this machine only; 0 takes any free one.")] = 8157,
    *,
    facts: options.StatedFacts,
) -> None:
    """See a station's events and label its snapshots, in a local web page."""
    from common.pages.guard import guarded_server, listen
    from station.review.session import ReviewSession
    from station.review.web import web_app

    with listen(port) as listening:
        address, server = guarded_server(web_app(ReviewSession(run, folder, station, facts)), listening)
        print(address, flush=True)
        typer.echo("jamwatch: open that address in a browser; Ctrl-C stops", err=True)
        server.run([listening])
