"""From a scenario's `strategy` to a Flower strategy, or to the reason why it cannot work as its name promises."""

import inspect
from collections.abc import Callable
from typing import Any

import flwr.serverapp.strategy as flower
from flwr.serverapp.strategy import Bulyan, FedAvg, FedTrimmedAvg, Strategy

from common.classes import suggestion
from common.errors import InputError
from common.settings.scenario import EXACT, Scenario
from common.settings.strategy import DEFAULT, PRIVATE, SEEDED_NOISE, StrategySpec
from common.user_code import is_reference, load, short
from server.strategies.fedavg import WEIGHT, InformedFedAvg

Private = (
    flower.DifferentialPrivacyServerSideFixedClipping
    | flower.DifferentialPrivacyServerSideAdaptiveClipping
    | flower.DifferentialPrivacyClientSideFixedClipping
    | flower.DifferentialPrivacyClientSideAdaptiveClipping
)
ClipsAtStations = (
    flower.DifferentialPrivacyClientSideFixedClipping | flower.DifferentialPrivacyClientSideAdaptiveClipping
)
ServerOptimizer = flower.FedAvgM | flower.FedAdam | flower.FedYogi | flower.FedAdagrad


def build_strategy(scenario: Scenario, stations: int) -> Strategy:
    """A strategy that has seen no round yet, for so many learning stations."""
    try:
        strategy = _made(scenario.strategy, stations)
        reason = _misfit(strategy, scenario, stations)
    except (TypeError, ValueError) as error:
        reason = str(error)
    if reason:
        raise InputError(f"strategy {short(scenario.strategy.name)}: {reason}")
    return strategy


def _made(spec: StrategySpec, stations: int) -> Strategy:
    factory, arguments = _factory(spec.name), spec.arguments
    arguments.pop(SEEDED_NOISE, None)
    ours: dict[str, Any] = {"weighted_by_key": WEIGHT, "min_train_nodes": 1, "min_available_nodes": 1}
    if spec.name in PRIVATE or "strategy" in arguments:
        arguments["strategy"] = inner = _made(
            StrategySpec.model_validate(arguments.get("strategy", "FedAvg")), stations
        )
        ours["num_sampled_clients"] = _sample_size(inner, stations)
    parameters = inspect.signature(factory).parameters
    if not any(parameter.kind == parameter.VAR_KEYWORD for parameter in parameters.values()):
        for key in sorted(arguments.keys() - parameters.keys()):
            raise ValueError(f"it takes no `{key}`" + (f": {suggestion(key, parameters)}" if parameters else ""))
    made = factory(**{key: value for key, value in ours.items() if key in parameters} | arguments)
    if not isinstance(made, Strategy):
        raise TypeError(f"it gives a {type(made).__name__}, and not a flwr.serverapp.strategy.Strategy")
    return made


def _factory(name: str) -> Callable[..., Any]:
    return load(name) if is_reference(name) else InformedFedAvg if name == DEFAULT else getattr(flower, name)


def _misfit(strategy: Strategy, scenario: Scenario, stations: int) -> str | None:
    if isinstance(strategy, Private):
        inner = strategy.strategy
        if type(inner).aggregate_train is not FedAvg.aggregate_train:
            return f"its noise suits a plain mean, so it cannot wrap {type(inner).__name__}: use FedAvg or FedProx"
        if scenario.averaging.weights == "examples" or getattr(inner, "weighted_by_key", None) != WEIGHT:
            return 'its noise suits stations of equal weight: set `averaging.weights = "equal"`, and no other key'
        if isinstance(strategy, ClipsAtStations) and scenario.link.bits != EXACT:
            return f"compression would undo the stations' clipping: set `link.bits = {EXACT}`"
        return _misfit(inner, scenario, stations)
    sample = _sample_size(strategy, stations)
    if isinstance(strategy, FedAvg) and (needed := max(sample, strategy.min_available_nodes)) > stations:
        return f"it would wait for {needed} stations, and {stations} learn: lower `fraction_train` or `min_…_nodes`"
    if sample < 1:
        return "it would choose no station: raise `fraction_train`"
    if isinstance(strategy, FedTrimmedAvg) and not int(strategy.beta * sample):
        return f"`beta = {strategy.beta}` trims none of {sample} stations, which is FedAvg: raise it"
    if isinstance(strategy, Bulyan) and sample < (needed := 4 * strategy.num_malicious_nodes + 3):
        return f"it needs {needed} stations in a round, and has {sample}"
    return None


def _sample_size(strategy: Strategy, stations: int) -> int:
    if not isinstance(strategy, FedAvg):
        return stations
    return max(int(stations * strategy.fraction_train), strategy.min_train_nodes)
