import pytest

from common.metrics import Holdings, Metrics, Score, StationLog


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


def station():
    return StationLog(kind="highway", simulated=True, holdings=Holdings(input="iq", labels={}, unlabelled=0, test={}))


def test_the_log_of_a_thousand_rounds_keeps_the_latest_and_an_even_sample_of_the_rest(tmp_path):
    log = station()
    for round_ in range(1, 1001):
        log.at(round_).examples = round_
        log.thin()
        assert len(log.rounds) == round_ or 250 <= len(log.rounds) <= 300
    Metrics(classes=(), stations={"west": log}).save(tmp_path / "metrics.json")
    log = Metrics.load(tmp_path / "metrics.json").stations["west"]
    assert [entry.examples for entry in log.rounds] == [*range(8, 801, 8), *range(801, 1001)]
    assert (log.at(1000).examples, log.at(16).examples, log.last_used(before=1000)) == (1000, 16, 999)


def test_a_station_that_joins_in_round_5000_gets_no_log_of_all_before():
    log = station()
    assert log.at(5000).round == 5000
    assert len(log.rounds) == 200
