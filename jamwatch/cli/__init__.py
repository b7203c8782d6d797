"""The command line: parse, call, print."""

import logging
import signal
import sys

import typer

from common.errors import InputError, RunError
from jamwatch.cli.federation import bench, deploy, export, network, report, run, service, simulate, sweep
from jamwatch.cli.station import classify, evaluate, events, inspect, monitor, review, rollback

app = typer.Typer(
    help="GNSS monitoring stations that learn to find jammers together.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
STATION, FEDERATION = "At a station", "Learning together"
for command in (
    classify.classify,
    inspect.inspect,
    monitor.monitor,
    events.events,
    review.review,
    evaluate.evaluate,
    rollback.rollback,
):
    app.command(rich_help_panel=STATION)(command)
for command in (run.run, sweep.sweep, report.report, export.export, simulate.simulate, deploy.deploy, network.network):
    app.command(rich_help_panel=FEDERATION)(command)
app.add_typer(service.app, name="service", rich_help_panel=FEDERATION)
app.add_typer(bench.app, name="bench", rich_help_panel=FEDERATION)


def main() -> None:
    logging.basicConfig(format="jamwatch: %(message)s")
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # Unwind, so that children are ended.
    try:
        app()
    except (InputError, RunError, OSError) as error:
        print(f"jamwatch: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
    except ModuleNotFoundError as error:
        mend = "run `make install` in the checkout, or `pip install` its path"
        print(f"jamwatch: this command needs {error.name}, which the light install leaves out: {mend}", file=sys.stderr)
        sys.exit(1)
