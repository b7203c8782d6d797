"""`jamwatch report`."""

from pathlib import Path
from typing import Annotated

import typer

from common.errors import InputError
from jamwatch import api


def report(
    runs: Annotated[list[Path], typer.Argument(metavar="RUN...", help="A run folder, or several to compare.")],
    out: Annotated[Path | None, typer.Option(help="A new folder for the comparison's rows, table and plot.")] = None,
) -> None:
    """Write a run's report again, also for an unfinished run, or compare runs."""
    from server.report.page import write_report
    from server.report.summary import print_side_by_side, print_summary

    if len(runs) == 1 and not out:
        opened = api.open_run(runs[0])
        write_report(opened, opened.settings, opened.results)
        print_summary(opened.results, opened)
        return
    if out and (out.is_file() or any(out.glob("*"))):
        raise InputError(f"{out} exists already: choose another --out")
    print_side_by_side(compared := api.compare(*runs))
    if out:
        compared.write(out)
