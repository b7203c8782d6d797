"""Each strategy against its own formula, on changes that FedAvg would answer otherwise."""

import random
import tracemalloc
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

from common.classes import CLASSES
from common.errors import InputError, RunError
from common.metrics import Holdings, Metrics, StationLog
from common.model.file import Model, ModelCard
from common.protocol.compression import encode
from common.protocol.messages import Reply, Task
from common.settings.scenario import Scenario
from common.user_code import anchor_code
from server.strategy import ServerRound

CARD = ModelCard(classes=CLASSES, width=1 / 16, input="iq")
KERNEL, VARIANCE, FROZEN = (
    CARD.slots[name].place for name in ("conv1.weight", "bn1.running_var", "layer4.0.conv1.weight")
)
FOUR = {"a": 0.01, "b": 0.02, "c": 0.04, "d": 0.25}  # Their mean is 0.08.
SERVER_FIXED = "DifferentialPrivacyServerSideFixedClipping"
OWN = """
from flwr.app import Array, ArrayRecord
from flwr.serverapp.strategy import FedAvg
from server.strategies.fedavg import InformedFedAvg

class Informed(InformedFedAvg): pass

class Asks(FedAvg):
    def __init__(self, **config):
        super().__init__()
        self.config = config
    def configure_train(self, server_round, arrays, config, grid):
        config.update(self.config)
        return super().configure_train(server_round, arrays, config, grid)

class Gives(FedAvg):
    def __init__(self, value=0.0, key=None):
        super().__init__()
        self.value, self.key = float(value), key
    def aggregate_train(self, server_round, replies):
        arrays = replies[0].content["arrays"]
        return ArrayRecord({self.key or key: Array(0 * a.numpy() + self.value) for key, a in arrays.items()}), None

class Personal(FedAvg):
    def configure_train(self, server_round, arrays, config, grid):
        return super().configure_train(server_round, ArrayRecord(), config, grid)

class Forgetful(FedAvg):
    def aggregate_train(self, server_round, replies):
        self.last = replies[0]
        return None, None

def nothing(): pass
"""


@dataclass
class Server:
    """Two members whose weights all start at one. The second changes twice as much as the first."""

    folder: Path

    def round(self, strategy, stations=FOUR, number=1, after=None, card=CARD, **settings):
        (self.folder / "own.py").write_text(OWN)
        values = {"stations": [{"name": name} for name in stations], "strategy": strategy} | settings
        anchor_code(values, self.folder)
        model = Model(card.model_copy(update={"round": number - 1}), [np.ones(card.size, np.float32)] * 2)
        after = number - 1 if after is None else after
        return ServerRound(Scenario.parse(values, "plan"), model, list(stations), self.folder / "states", after)

    def changes(self, strategy, updates=FOUR, taught=None, **options):
        return aggregated(self.round(strategy, updates, **options), updates, taught)


@pytest.fixture
def server(tmp_path):
    return Server(tmp_path)


def tasks(round_):
    plan = round_.scenario
    return round_.configured(Task(step="learn", station=s, scenario=plan, run=Path()) for s in plan.stations)


def aggregated(round_, updates, taught=None):
    card, held = round_.model.card, Holdings(input="iq", labels={}, unlabelled=0, test={})
    logs = {name: StationLog(kind="highway", simulated=True, holdings=held) for name in updates}

    def response(task):
        change = np.zeros(card.size, np.float32) + np.float32(updates[name := task.station.name])
        change[card.slots["layer4.0.conv1.weight"].place.start : card.detail_weights.start] = 0
        reply = Reply(examples=ord(name[0]) - 90, new_classes=(taught or {}).get(name, ()))
        return task, reply, [encode(change * times, card.width, 32) for times in (1, 2)]

    return np.array(round_.aggregate(map(response, tasks(round_)), Metrics(classes=card.classes, stations=logs)))


def everywhere(values, expected, tolerance=1e-6):
    np.testing.assert_allclose(values, np.broadcast_to(np.reshape(expected, (-1, 1)), values.shape), atol=tolerance)


@pytest.mark.parametrize("weights", ["equal", "examples"])
def test_flowers_fedavg_equals_our_own_averaging(server, weights):
    updates = dict(zip("abc", np.random.default_rng(0).normal(0, 0.01, (3, CARD.size)), strict=True))
    ours, flowers = (server.changes(s, updates, averaging={"weights": weights}) for s in ("InformedFedAvg", "FedAvg"))
    assert np.abs(ours).max() > 0.01
    np.testing.assert_allclose(flowers, ours, atol=5e-7)


def test_our_own_strategy_gives_the_same_through_flowers_messages(server):
    card = CARD.model_copy(update={"classes": (*CLASSES, "spoofer", "untaught")})
    direct, own = (server.changes(s, taught={"d": ("spoofer",)}, card=card) for s in ("InformedFedAvg", "own:Informed"))
    everywhere(own[:, card.output("spoofer")], [0.25, 0.5])
    everywhere(own[:, card.output("untaught")], 0)
    np.testing.assert_allclose(own, direct, atol=5e-7)


@pytest.mark.parametrize(
    ("strategy", "expected"),
    [
        ("FedAvg", 0.08),
        ("FedMedian", 0.03),
        ({"name": "FedTrimmedAvg", "beta": 0.2}, (0.02 + 0.04 + 0.09) / 3),
        ("Krum", 0.02),
        ({"name": "MultiKrum", "num_nodes_to_select": 3}, (0.01 + 0.02 + 0.04) / 3),
    ],
)
def test_robust_strategies_pass_over_the_odd_station_and_keep_the_members_apart(server, strategy, expected):
    changes = server.changes(strategy, FOUR | {"e": 0.09} if "beta" in strategy else FOUR)
    everywhere(changes[:, np.r_[KERNEL, VARIANCE]], [expected, 2 * expected])


def test_fedavgm_gathers_momentum_over_rounds_but_not_in_batch_norms_statistics(server):
    first, second, third = (server.changes("FedAvgM", number=number) for number in (1, 2, 3))
    for changes, times in ((first, 1), (second, 1.5), (third, 1.75)):
        everywhere(changes[:, KERNEL], times * np.array([0.08, 0.16]))
        everywhere(changes[:, VARIANCE], [0.08, 0.16])
    assert len(list((server.folder / "states").iterdir())) == 2


def test_fedadam_follows_its_formula_over_two_rounds(server):
    mean, first, second = np.array([0.08, 0.16]), 0, 0
    for number in (1, 2):
        first, second = 0.9 * first + 0.1 * mean, 0.99 * second + 0.01 * mean**2
        rate = 0.02 * np.sqrt(1 - 0.99 ** (number + 1)) / (1 - 0.9 ** (number + 1))
        changes = server.changes({"name": "FedAdam", "eta": 0.02}, number=number)
        everywhere(changes[:, KERNEL], rate * first / (np.sqrt(second) + 1e-3))


@pytest.mark.parametrize("strategy", ["FedYogi", "FedAdagrad"])
def test_the_other_adaptive_optimisers_take_steps_of_about_their_rate(server, strategy):
    everywhere(server.changes({"name": strategy, "eta": 0.01})[:, KERNEL], 0.01, tolerance=2e-3)


def test_a_round_that_is_done_again_or_held_back_leaves_no_trace_in_the_state(server):
    server.changes("FedAvgM")
    second = server.round("FedAvgM", number=2)
    aggregated(second, dict.fromkeys(FOUR, 0.2))
    everywhere(aggregated(second, FOUR)[0, KERNEL][None], 0.12)
    everywhere(server.changes("FedAvgM", number=3, after=1)[0, KERNEL][None], 0.12)


def test_a_strategy_starts_afresh_when_a_class_joins(server):
    server.changes("FedAvgM")
    grown = CARD.model_copy(update={"classes": (*CLASSES, "spoofer")})
    everywhere(server.changes("FedAvgM", number=2, card=grown)[:, KERNEL], [0.08, 0.16])


def test_fedprox_and_any_config_of_a_strategy_reach_the_stations_training(server):
    assert {task.scenario.training.proximal_mu for task in tasks(server.round("FedProx"))} == {0.01}
    assert {task.scenario.training.steps for task in tasks(server.round({"name": "own:Asks", "steps": 7}))} == {7}


def test_a_share_of_the_stations_is_drawn_from_the_seed_alone(server):
    def chosen(number, stations="abcdefgh"):
        return [task.station.name for task in tasks(server.round({"fraction_train": 0.5}, stations, number))]

    before = random.getstate()
    assert len(chosen(1)) == 4
    assert chosen(1) == sorted(chosen(1, "hgfedcba")) != chosen(2)
    assert random.getstate() == before


def test_privacy_clips_all_members_together_and_leaves_statistics_and_frozen_stages_alone(server):
    round_ = server.round({"name": SERVER_FIXED, "noise_multiplier": 0, "clipping_norm": 0.5})
    changes = aggregated(round_, FOUR)
    assert np.linalg.norm(changes) == pytest.approx(0.5, rel=1e-3)
    assert not changes[:, np.r_[VARIANCE, FROZEN]].any()
    assert all(task.scenario.training.fixed_statistics for task in tasks(round_))


def test_the_noise_suits_the_stations_that_count_and_is_secret_unless_it_is_seeded(server):
    strategy = {"name": SERVER_FIXED, "noise_multiplier": 2, "clipping_norm": 0.5}
    first, again = (server.changes(strategy, FOUR | {"e": np.nan}) for _ in "12")
    assert (first - again)[first != 0].std() == pytest.approx(np.sqrt(2) * 2 * 0.5 / 4, rel=0.03)
    assert not first[:, np.r_[VARIANCE, FROZEN]].any()
    np.testing.assert_array_equal(*(server.changes(strategy | {"seeded_noise": True}) for _ in "12"))


def test_adaptive_clipping_at_the_server_widens_its_norm_when_all_are_clipped(server):
    strategy = {"name": SERVER_FIXED.replace("Fixed", "Adaptive"), "noise_multiplier": 0, "initial_clipping_norm": 0.5}
    norms = [np.linalg.norm(server.changes(strategy, number=number)) for number in (1, 2)]
    assert norms[0] == pytest.approx(0.5, rel=1e-3)
    assert np.log(norms[1] / norms[0]) == pytest.approx(0.2 * 0.5, rel=0.02)


def test_clipping_at_the_stations_is_asked_of_them_and_adapts(server):
    fixed = {"name": "DifferentialPrivacyClientSideFixedClipping", "noise_multiplier": 1, "clipping_norm": 0.5}
    round_ = server.round(fixed, link={"bits": 32})
    assert {task.scenario.training.clipping_norm for task in tasks(round_)} == {0.5}
    assert aggregated(round_, FOUR)[0, KERNEL].std() == pytest.approx(0.5 / 4, rel=0.25)
    adaptive = {"name": "DifferentialPrivacyClientSideAdaptiveClipping", "noise_multiplier": 0}
    server.changes(adaptive, link={"bits": 32})
    limit = tasks(server.round(adaptive, number=2, link={"bits": 32}))[0].scenario.training.clipping_norm
    assert np.log(limit / 0.1) == pytest.approx(0.2 * 0.5)


def test_screening_comes_before_any_strategy(server):
    everywhere(server.changes("FedMedian", FOUR | {"d": np.nan})[:, KERNEL], [0.02, 0.04])


def test_no_strategy_makes_a_variance_negative(server):
    changes = server.changes({"name": "own:Gives", "value": -1})
    everywhere(changes[:, KERNEL], -2)
    everywhere(changes[:, VARIANCE], 0)


PRIVATE = {"name": SERVER_FIXED, "noise_multiplier": 1, "clipping_norm": 1}


@pytest.mark.parametrize(
    ("strategy", "settings", "reason"),
    [
        ({"name": "FedAdam", "etta": 1}, {}, "FedAdam: it takes no `etta`: did you mean 'eta'"),
        ({"name": "FedTrimmedAvg", "beta": 0.2}, {}, "trims none of 4 stations"),
        ({"name": "FedTrimmedAvg", "beta": 0.7}, {}, "must be in the range"),
        ({"name": "Bulyan", "num_malicious_nodes": 1}, {}, "needs 7 stations"),
        ({"min_available_nodes": 5}, {}, "would wait for 5 stations"),
        ({"fraction_train": 2}, {}, "would wait for 8 stations"),
        ({"fraction_train": 0}, {}, "would choose no station"),
        (SERVER_FIXED, {}, "noise_multiplier"),
        (PRIVATE | {"strategy": "FedAdam"}, {}, "cannot wrap FedAdam"),
        (PRIVATE, {"method": "paper"}, "equal weight"),
        (PRIVATE | {"name": SERVER_FIXED.replace("Server", "Client")}, {}, "link.bits = 32"),
        ("own:nothing", {}, "gives a NoneType"),
        ({"name": "own:Asks", "step": 7}, {}, "own:Asks: unknown key 'step'"),
        ({"name": "own:Asks", "frozen": ["conv1"]}, {}, "`frozen` is the scenario's"),
        ("own:Personal", {}, "must be sent the round's model"),
        ("own:Forgetful", {}, "its `last` holds a Message"),
        ({"name": "own:Gives", "value": "nan"}, {}, "own:Gives failed in round 1: its result for 0.conv1.weight"),
        ({"name": "own:Gives", "key": "other"}, {}, "other keys or shapes"),
    ],
)
def test_what_cannot_work_is_refused_by_name(server, strategy, settings, reason):
    with pytest.raises((InputError, RunError), match=reason):
        server.changes(strategy, **settings)


def test_the_default_needs_no_more_memory_for_more_stations(server):
    def peak(stations):
        tracemalloc.start()
        server.changes("InformedFedAvg", {f"a{number}": 0.01 for number in range(stations)}, card=card)
        return tracemalloc.get_traced_memory()[1], tracemalloc.stop()

    card = CARD.model_copy(update={"width": 0.125})
    assert peak(12)[0] < peak(3)[0] + 2 * 2 * card.size * 4
