"""What a scenario takes from Flower or from its user, tried before any training has been paid for."""

from common.model.layout import Traced
from common.settings.scenario import Scenario
from common.user_code import is_reference, load
from server.strategies.building import build_strategy
from server.strategies.state import state_of


def checked_extensions(scenario: Scenario) -> Traced | None:
    """The user's own network, if there is one, as the server and the model file need it."""
    if is_reference(scenario.vote.rule):
        load(scenario.vote.rule)
    learners = [station for station in scenario.stations if station.kind != "indoor" or scenario.averaging.indoor]
    if learners and scenario.rounds:
        state_of(build_strategy(scenario, len(learners) if scenario.federate else 1))
    if not scenario.network:
        return None
    from station.training.own_network import trace

    return trace(scenario.network)
