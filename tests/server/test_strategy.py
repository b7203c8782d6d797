from pathlib import Path

import numpy as np
import pytest

from common.classes import CLASSES
from common.errors import RunError
from common.metrics import Holdings, Metrics, StationLog
from common.model.file import Model, ModelCard
from common.model.layout import layers
from common.protocol.compression import encode
from common.protocol.messages import Reply, Task
from common.settings.scenario import Scenario
from server.strategy import ServerRound

CARD = ModelCard(classes=CLASSES, width=1 / 16, input="iq")


def changes(*values, size=CARD.size):
    return [encode(np.full(size, value, np.float32), CARD.width, 32) for value in values]


def one_round(updates, card=CARD, labels=None, **settings):
    """`updates` maps a station to its reply, or number of examples, and its changes. All weights start at one."""
    new = {name: (labels or {}).get(name, {}) for name in updates}
    scenario = Scenario(stations=[{"name": name} for name in updates], **settings)
    held = {
        name: Holdings(input="iq", labels=new[name], new_classes=tuple(new[name]), unlabelled=0, test={})
        for name in updates
    }
    logs = {name: StationLog(kind="highway", simulated=True, holdings=held[name]) for name in updates}
    metrics = Metrics(classes=card.classes, stations=logs)
    answers = [
        (
            Task(step="learn", station=station, scenario=scenario, run=Path()),
            said if isinstance(said, Reply) else Reply(examples=said, new_classes=tuple(new[station.name])),
            update,
        )
        for station, (said, update) in zip(scenario.stations, updates.values(), strict=True)
    ]
    round_ = ServerRound(scenario, Model(card, [np.ones(card.size, np.float32)] * 2), list(updates), Path(), after=0)
    return round_.aggregate(answers, metrics), metrics


def values(members):
    return [set(flat.tolist()) for flat in members]


def claiming(**holdings):
    return Reply(examples=1, holdings={"input": "iq", "labels": {}, "unlabelled": 0, "test": {}} | holdings)


def test_each_member_is_averaged_only_with_its_own_kind():
    updates = {"a": (10, changes(1, 10)), "b": (30, changes(5, 30))}
    assert values(one_round(updates)[0]) == [{3}, {20}]
    assert values(one_round(updates, method="paper")[0]) == [{4}, {25}]


def test_the_order_of_arrival_does_not_matter():
    updates = {name: (1, changes(value, value)) for name, value in zip("abc", (0.1, 1e-8, -0.1), strict=True)}
    assert values(one_round(updates)[0]) == values(one_round({name: updates[name] for name in "acb"})[0])


@pytest.mark.parametrize(
    ("said", "update", "reason"),
    [
        (1, changes(1, np.nan), "not all finite"),
        (1, changes(np.inf, 1), "not all finite"),
        (1, changes(1), "1 members, not 2"),
        (1, changes(1, 1, size=CARD.size + 1), "wrong shape"),
        (1, [b"junk"] * 2, "wrong shape"),
        (1, changes(-2, 0), "variance negative"),
        (1, changes(5, 10), "20 times the others'"),
        (1, changes(1000, 1000), "1,000 times the model's"),
        (1, changes(1e30, 0), "times the model's"),
        (10**9, changes(1, 1), "1,000,000,000 examples"),
        (claiming(unlabelled=10**12), changes(1, 1), "snapshots"),
        (claiming(new_classes=("none",)), changes(1, 1), "new class 'none'"),
        (claiming(input="spectrogram"), changes(1, 1), "holds spectrogram"),
        (Reply(failure="it is not connected"), [], "not connected"),
    ],
)
def test_an_unsound_update_is_left_out_and_named(said, update, reason, caplog):
    mean, metrics = one_round({"good": (1, changes(0.25, 0.5)), "bad": (said, update)})
    assert values(mean) == [{0.25}, {0.5}]
    assert reason in metrics.stations["bad"].rounds[0].refused
    assert metrics.stations["bad"].holdings == metrics.stations["good"].holdings
    assert "bad is left out" in caplog.text


def test_an_absurd_batch_norm_is_refused_beside_modest_kernels():
    change = np.full(CARD.size, 0.1, np.float32)
    change[layers(CARD.width)[0].variances] = 1e4
    _, metrics = one_round({"good": (1, changes(0.1, 0.1)), "bad": (1, [encode(change, CARD.width, 4)] * 2)})
    assert "its norm" in metrics.stations["bad"].rounds[0].refused


def test_a_modest_update_stands_even_where_the_others_hardly_move():
    assert values(one_round({"a": (1, changes(0.25, 0.25)), "b": (1, changes(1e-12, 1e-12))})[0]) == [{0.125}] * 2


def test_a_station_with_nothing_to_learn_from_does_not_dilute_the_rest():
    assert values(one_round({"a": (5, changes(2, 4)), "idle": (0, [])})[0]) == [{2}, {4}]
    assert values(one_round({"idle": (0, [])})[0]) == [{0}, {0}]


def test_a_round_needs_its_quorum_and_a_usable_update():
    updates = {"good": (1, changes(1, 1)), "bad": (1, changes(np.nan, 0))}
    with pytest.raises(RunError, match=r"too few stations for round 1: 1 of 2.*bad: its weights"):
        one_round(updates, link={"quorum": 0.6})
    with pytest.raises(RunError, match=r"no usable update.*bad: its weights"):
        one_round(updates | {"good": (0, [])})


def test_a_new_class_is_shaped_only_by_stations_that_have_seen_it():
    card = CARD.model_copy(update={"classes": (*CLASSES, "spoofer")})
    updates = {name: (1, changes(value, value, size=card.size)) for name, value in zip("abc", (8, 2, 2), strict=True)}
    mean, _ = one_round(updates, card, labels={"a": {"spoofer": 5}})
    assert set(mean[0][card.output("spoofer")]) == {8}
    assert set(np.delete(mean[0], card.output("spoofer"))) == {5}


def test_stations_weigh_the_same_again_once_most_teach_the_new_class():
    card = CARD.model_copy(update={"classes": (*CLASSES, "spoofer")})
    updates = {name: (1, changes(value, value, size=card.size)) for name, value in zip("abc", (8, 2, 2), strict=True)}
    mean, _ = one_round(updates, card, labels={"a": {"spoofer": 5}, "b": {"spoofer": 1}})
    assert set(np.delete(mean[0], card.output("spoofer"))) == {4}


@pytest.mark.parametrize(
    ("stations", "disputed", "rule", "share"),
    [(25, 3, "informed", 1 / 3), (2, 3, "informed", 1 / 2), (25, 2, "informed", 1 / 25), (25, 3, "equal", 1 / 25)],
)
def test_a_station_whose_clean_labels_alarm_has_a_third_of_the_say_however_many_others_there_are(
    stations, disputed, rule, share
):
    others = {f"other-{index}": (1, changes(1, 1)) for index in range(stations - 1)}
    site = Reply(examples=1, disputed=disputed), changes(2, 2)
    mean, _ = one_round(others | {"site": site}, averaging={"weights": rule})
    np.testing.assert_allclose(mean, 1 + share, rtol=1e-5)
