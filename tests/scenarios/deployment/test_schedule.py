"""`jamwatch service run --every`, on a clock that only sleeping moves."""

from types import SimpleNamespace

import pytest

from common.errors import InputError, RunError
from common.run_folder import RunFolder
from common.settings.scenario import Scenario
from scenarios.deployment import schedule
from scenarios.runner.folder import save_scenario

HOUR_S = 3600


@pytest.fixture
def serve(tmp_path, monkeypatch):
    """The time and the last round of each attempt, given how each ends. An attempt takes 100 s."""
    clock, run = SimpleNamespace(now_s=1000), RunFolder(tmp_path)
    clock.time, clock.sleep = lambda: clock.now_s, lambda wait_s: setattr(clock, "now_s", clock.now_s + wait_s)
    monkeypatch.setattr(schedule, "time", clock)

    def serve(*endings):
        attempts, rest = [], iter(endings)

        def run_up_to(rounds):
            if (ending := next(rest, KeyboardInterrupt)) is KeyboardInterrupt:
                raise ending
            scenario = schedule.extended(Scenario(stations=[{"name": "west"}], rounds=2), run, rounds)
            save_scenario(scenario, run.scenario)
            attempts.append((clock.now_s, scenario.rounds))
            clock.sleep(100)
            if ending:
                raise ending

        with pytest.raises(KeyboardInterrupt):
            schedule.run_on_schedule(run_up_to, run, HOUR_S)
        return attempts

    return serve


def test_rounds_fall_on_the_hour_and_a_restart_adds_none(serve):
    assert serve(None, None, None) == [(1000, 2), (HOUR_S, 3), (2 * HOUR_S, 4)]
    assert serve(None, None) == [(3 * HOUR_S, 4), (4 * HOUR_S, 5)]


def test_a_round_that_fails_is_tried_again_ever_more_rarely(serve, caplog):
    attempts = serve(None, RunError("no quorum"), InputError("a bad edit"), None, None)
    assert attempts[1:] == [(HOUR_S, 3), (HOUR_S + 160, 3), (HOUR_S + 380, 3), (2 * HOUR_S, 4)]
    assert "no quorum. It is tried again in 60 s." in caplog.text


def test_a_mistake_at_the_start_ends_it(serve):
    with pytest.raises(InputError, match="exists already"):
        serve(InputError("exists already"))


@pytest.mark.parametrize("text", ["6", "0h", "1.5h", "-1d", "", "6 hours"])
def test_a_period_has_a_unit(text):
    assert schedule.parse_period_s("6h") == 6 * HOUR_S
    with pytest.raises(InputError, match="such as 30m"):
        schedule.parse_period_s(text)
