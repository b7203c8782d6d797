import pytest

from common.metrics import Score


def test_figures_by_hand():
    truths = ["none"] * 6 + ["chirp"] * 3 + ["interference"]
    answers = ["none"] * 5 + ["pulsed", "chirp", "noise", "none", "hopper"]
    score = Score.of(truths, answers)
    assert (score.errors, score.misses, score.false_alarms) == (3, 1, 1)
    assert (score.recall, score.false_alarm_rate, score.f2) == pytest.approx((3 / 4, 1 / 6, 15 / 20))
    assert Score.total([score, score]) == Score.of(truths * 2, answers * 2)


def test_without_jammers_there_is_no_recall():
    score = Score.of(["none"], ["none"])
    assert (score.recall, score.f2, score.false_alarm_rate) == (None, None, 0)
