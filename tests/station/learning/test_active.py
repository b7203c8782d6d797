import json

import numpy as np

from station.inference.ensemble import Opinions
from station.learning.active import worth_asking


def test_each_kind_of_unknown_is_asked_about_and_then_the_doubtful():
    kinds = np.repeat([0, 1, 2, 3, 3], [30, 8, 5, 1, 20])
    features = np.eye(4)[kinds] + np.random.default_rng(0).normal(0, 0.05, (len(kinds), 4))
    votes = np.tile([0.999, 0.001], (2, len(kinds), 1))
    votes[1, 43] = 0.001, 0.999  # The members differ on this one alone.
    questions = worth_asking(Opinions(votes, features, np.where(kinds < 2, "unknown", "none")), count=12)
    assert [(kinds[each.row], each.group) for each in questions[:10]] == [(0, 1)] * 5 + [(1, 2)] * 5
    assert questions[10].row == 43
    assert kinds[questions[11].row] == 2  # unlike the one before
    assert len({each.row for each in questions}) == 12


def test_nothing_to_ask_about():
    assert worth_asking(Opinions(np.empty((2, 0, 3)), np.empty((0, 4)), np.empty(0, str))) == []


def test_a_station_asks_only_about_its_unlabelled_snapshots(tiny_run):
    asked = json.loads((tiny_run.station("west").path / "questions.json").read_text())["snapshots"]
    assert {each["file"] for each in asked} == {"unlabelled.sigmf-meta"}
    assert len({each["start_s"] for each in asked}) == len(asked) <= 20
