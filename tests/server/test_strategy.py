from pathlib import Path

import numpy as np
import pytest

from common.classes import CLASSES
from common.errors import RunError
from common.messages import Reply, Task
from common.metrics import Holdings, Metrics, StationLog
from common.model_file import Model, ModelCard
from common.scenario import Scenario
from server.strategy import fedavg_round

CARD = ModelCard(classes=CLASSES, width=1 / 16, input="iq")


def members(*values):
    return [np.full(CARD.size, value, np.float32) for value in values]


def one_round(updates, card=CARD, labels=None, **settings):
    """`updates` maps a station to its number of examples and its members. The model starts at zero."""
    new = {name: (labels or {}).get(name, {}) for name in updates}
    scenario = Scenario(stations=[{"name": name} for name in updates], **settings)
    held = {
        name: Holdings(input="iq", labels=new[name], new_classes=tuple(new[name]), unlabelled=0, test={})
        for name in updates
    }
    logs = {name: StationLog(kind="highway", simulated=True, holdings=held[name]) for name in updates}
    metrics = Metrics(classes=card.classes, stations=logs)
    replies = [
        (
            Task(step="learn", station=station, scenario=scenario, run=Path()),
            Reply(examples=count, taught=tuple(new[station.name])),
            update,
        )
        for station, (count, update) in zip(scenario.stations, updates.values(), strict=True)
    ]
    return fedavg_round(Model(card, [np.zeros(card.size, np.float32)] * 2), replies, metrics), metrics


def values(model):
    return [set(flat.tolist()) for flat in model.members]


def test_each_member_is_averaged_only_with_its_own_kind():
    updates = {"a": (10, members(1, 10)), "b": (30, members(5, 30))}
    assert values(one_round(updates)[0]) == [{3}, {20}]
    assert values(one_round(updates, method="paper")[0]) == [{4}, {25}]


@pytest.mark.parametrize(
    ("update", "reason"),
    [
        (members(1, np.nan), "not all finite"),
        (members(np.inf, 1), "not all finite"),
        (members(1), "1 members, not 2"),
        ([np.ones(1, np.float32)] * 2, "wrong shape"),
    ],
)
def test_an_unsound_update_is_left_out_and_named(update, reason):
    model, metrics = one_round({"good": (1, members(2, 4)), "bad": (1, update)})
    assert values(model) == [{2}, {4}]
    assert reason in metrics.stations["bad"].rounds[0].refused


def test_a_station_with_nothing_to_learn_from_does_not_dilute_the_rest():
    assert values(one_round({"a": (5, members(2, 4)), "idle": (0, [])})[0]) == [{2}, {4}]
    assert values(one_round({"idle": (0, [])})[0]) == [{0}, {0}]


def test_a_round_of_nothing_but_refusals_fails():
    with pytest.raises(RunError, match="bad: its weights"):
        one_round({"bad": (1, members(np.nan, 0))})


def test_a_new_class_is_shaped_only_by_stations_that_have_seen_it():
    card = CARD.model_copy(update={"classes": (*CLASSES, "spoofer")})
    updates = {
        name: (1, [np.full(card.size, value, np.float32)] * 2) for name, value in zip("abc", (8, 0, 0), strict=True)
    }
    model, _ = one_round(updates, card, labels={"a": {"spoofer": 5}})
    assert set(model.members[0][card.output("spoofer")]) == {8}
    assert set(np.delete(model.members[0], card.output("spoofer"))) == {4}
