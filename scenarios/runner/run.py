"""The one path that every run takes, whatever started it, from its folder to its report."""

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from rich.console import Console

from common.errors import RunError
from common.files import sweep
from common.metrics import Metrics
from common.model.file import load_model
from common.protocol.messages import Exchange, Request, Response
from common.run_folder import RunFolder
from common.settings.flat import flat
from common.settings.scenario import Scenario
from common.settings.strategy import StrategySpec
from scenarios.runner.extensions import checked_extensions
from scenarios.runner.folder import resolved_scenario, save_scenario
from scenarios.runner.loading import build_scenario
from server.federation import Federation
from server.progress import Progress
from server.report.page import write_report
from server.report.scores import NO_FEDERATION, NO_VOTE, PLAIN_FEDAVG, last_round
from server.transport.model_sync import Transport

# What `compare` runs beside a scenario, on the same stations and from the same start.
COMPARISONS: dict[str, dict[str, Any]] = {
    NO_VOTE: {"vote.rule": "off"},
    PLAIN_FEDAVG: {"averaging.weights": "examples", "strategy": StrategySpec()},
    NO_FEDERATION: {"federate": False, "strategy": StrategySpec()},
}


def conduct(run: RunFolder, exchange: Exchange, console: Console, scenario: Scenario | None = None) -> Metrics:
    scenario = scenario or resolved_scenario(run)
    sweep(run.path)
    if scenario.compare:
        _compare(scenario, run, exchange, console)
    try:
        with _federation(scenario, run, exchange, console) as federation:
            metrics = federation.complete()
    except RunError:
        if run.metrics.exists():
            write_report(run, scenario, Metrics.load(run.metrics))
        raise
    write_report(run, scenario, metrics)
    return metrics


def begin(scenario: Scenario, run: RunFolder, exchange: Exchange, console: Console) -> None:
    """Up to the first model."""
    with _federation(scenario, run, exchange, console) as federation:
        federation.begin()


@contextmanager
def _federation(scenario: Scenario, run: RunFolder, exchange: Exchange, console: Console) -> Iterator[Federation]:
    network = checked_extensions(scenario)
    with Progress(console) as progress:
        yield Federation(scenario, run, Transport(exchange, progress), network)


def _compare(scenario: Scenario, run: RunFolder, exchange: Exchange, console: Console) -> None:
    """They start from the model in `run`, so they begin only while that is the first one. Later they can go on."""
    if at_start := not (run.model.exists() and load_model(run.model).card.round):
        begin(scenario, run, exchange, console)
    shared = {"compare": False, "baselines": False, "start_from": run.path, "cache": scenario.cache or run.cache}
    itself = build_scenario(scenario.model_dump() | shared, {}, run.scenario)
    for name, settings in COMPARISONS.items():
        simpler, folder = build_scenario(itself.model_dump(), settings, name), RunFolder(run.comparisons / name)
        differs = simpler != itself and (scenario.federate or name == NO_VOTE)
        if differs and (at_start or _can_go_on(folder, simpler)):
            console.out(f"For comparison: {name}", highlight=False)
            save_scenario(simpler, folder.scenario)
            conduct(folder, exchange, console, simpler)
    console.out("The scenario itself", highlight=False)


def _can_go_on(comparison: RunFolder, scenario: Scenario) -> bool:
    """It has fewer rounds than are now asked for, and was begun as it would be today."""
    if not comparison.metrics.exists():
        return False
    begun, metrics = flat(resolved_scenario(comparison)), Metrics.load(comparison.metrics)
    alike = all(value == begun[key] for key, value in flat(scenario).items() if key.startswith(("vote.", "training.")))
    return alike and not (metrics.finished and last_round(metrics) >= scenario.rounds)


def in_process(outbox: deque[Request]) -> Iterator[Response]:
    """The exchange without Flower: a plain loop over the stations."""
    from station.client.model_sync import serve

    while outbox:
        task, payload = outbox.popleft()
        yield task, *serve(task, payload)
