"""The one path that every run takes, whatever started it, from its folder to its report."""

from collections import deque
from collections.abc import Iterator
from typing import Any

from rich.console import Console

from common.files import sweep
from common.metrics import Metrics
from common.model.file import load_model
from common.protocol.messages import Exchange, Request, Response
from common.run_folder import RunFolder
from common.settings.scenario import Scenario
from scenarios.runner.folder import resolved_scenario, save_scenario
from scenarios.runner.loading import build_scenario
from server.federation import Federation
from server.progress import Progress
from server.report.page import write_report
from server.transport.model_sync import Transport

# The simpler schemes that a new class is compared with, on the same stations and from the same start.
COMPARISONS: dict[str, dict[str, Any]] = {
    "plain FedAvg": {"averaging.weights": "examples"},
    "no federation": {"federate": False},
}


def compared(scenario: Scenario, run: RunFolder) -> Iterator[tuple[Scenario, RunFolder]]:
    """They start from the model in `run`, so they must begin while that is still the pre-trained one."""
    for name, settings in COMPARISONS.items():
        shared = {"compare": False, "baselines": False, "start_from": run.path, "cache": scenario.cache or run.cache}
        yield build_scenario(scenario.model_dump() | shared, settings, name), RunFolder(run.comparisons / name)


def conduct(run: RunFolder, exchange: Exchange, console: Console, scenario: Scenario | None = None) -> Metrics:
    scenario = scenario or resolved_scenario(run)
    sweep(run.path)
    if scenario.compare and not (run.model.exists() and load_model(run.model).card.round):
        with Progress(console) as progress:
            Federation(scenario, run, Transport(exchange, progress)).begin()
        for simpler, folder in compared(scenario, run):
            console.out(f"For comparison: {folder.path.name}", highlight=False)
            save_scenario(simpler, folder.scenario)
            conduct(folder, exchange, console, simpler)
        console.out("The scenario itself", highlight=False)
    with Progress(console) as progress:
        metrics = Federation(scenario, run, Transport(exchange, progress)).complete()
    write_report(run, scenario, metrics)
    return metrics


def in_process(outbox: deque[Request]) -> Iterator[Response]:
    """The exchange without Flower: a plain loop over the stations."""
    from station.client.model_sync import serve

    while outbox:
        task, payload = outbox.popleft()
        yield task, *serve(task, payload)
