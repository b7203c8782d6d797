"""`jamwatch network`."""

from datetime import UTC, tzinfo
from pathlib import Path
from typing import Annotated
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import typer

from common.errors import InputError
from jamwatch.cli.station.events import Since, Until

SUMMARY = "Write a summary, and serve no page"


def network(
    folders: Annotated[list[Path], typer.Argument(metavar="FOLDER...", help="A server's folder, or station folders.")],
    since: Since = None,
    until: Until = None,
    timezone: Annotated[
        str | None, typer.Option(metavar="NAME", help="For all times, such as Europe/Berlin.", show_default="UTC")
    ] = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="On this machine only; 0 takes any free one.")] = 8158,
    html: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The page, as one file.", rich_help_panel=SUMMARY)
    ] = None,
    csv: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A row for each station; - prints it.", rich_help_panel=SUMMARY)
    ] = None,
) -> None:
    """See every station's health and events, and the journeys between them, in a local web page."""
    from common.files import write_text
    from common.pages.guard import guarded_server, listen
    from common.pages.period import Period
    from scenarios.deployment.network import open_network
    from server.network.overview import Question
    from server.network.page.render import HTML_SIGNATURE, render
    from server.network.page.web import web_app
    from server.network.summary import CSV_SIGNATURE, summary_csv
    from station.events.export import STANDARD_OUTPUT, refuse_foreign

    zone = _zone(timezone)
    question = Question(Period.parse(since, until, zone))
    if html and html == csv:
        raise InputError(f"--html and --csv both name {html}: give each its own file")
    for path, signature in (html, HTML_SIGNATURE), (csv, CSV_SIGNATURE):
        if path and path != STANDARD_OUTPUT:
            refuse_foreign(path, signature, "summary")
    with open_network(folders, zone) as stations:
        overview = stations.overview(question)  # The first reads the whole store.
        for path, write in (html, render), (csv, summary_csv):
            if path == STANDARD_OUTPUT:
                print(write(overview), end="")
            elif path:
                write_text(path, write(overview))
        if not (html or csv):
            with listen(port) as listening:
                address, server = guarded_server(web_app(stations, since or "", until or ""), listening)
                print(address, flush=True)
                typer.echo("jamwatch: open that address in a browser; Ctrl-C stops", err=True)
                server.run([listening])


def _zone(name: str | None) -> tzinfo:
    try:
        return ZoneInfo(name) if name else UTC
    except ZoneInfoNotFoundError, ValueError, OSError:
        raise InputError(f"--timezone {name}: no such zone on this machine: give one such as Europe/Berlin") from None
