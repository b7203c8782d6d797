"""`jamwatch report`."""

from jamwatch import api
from jamwatch.cli.options import RunPath


def report(run: RunPath) -> None:
    """Write a run's report again, also for an unfinished run, and print its table."""

    from server.report.page import write_report
    from server.report.summary import print_summary

    opened = api.open_run(run)
    write_report(opened, opened.settings, opened.results)
    print_summary(opened.results, opened)
