"""`jamwatch service run --wait`."""

from types import SimpleNamespace

import pytest

from common.errors import RunError
from scenarios.deployment import control


@pytest.fixture
def server(monkeypatch):
    """It is down for the next `down` health checks."""
    server = SimpleNamespace(inner_address=0, down=0)

    def healthy(_):
        server.down -= 1
        return server.down < 0

    monkeypatch.setattr(control, "healthy", healthy)
    monkeypatch.setattr(control, "WATCH_S", 0)
    return server


@pytest.mark.parametrize("down", [0, 3])
def test_a_run_outlasts_any_number_of_restarts(server, monkeypatch, down):
    def run(*_):
        if server.inner_address == 10:
            return "finished"
        server.inner_address, server.down = server.inner_address + 1, down
        raise RunError("the server has stopped")

    monkeypatch.setattr(control, "run_deployed", run)
    server.down = down
    assert control.run_through_restarts(server, None, None, 60) == "finished"


def test_a_run_that_fails_by_itself_is_not_repeated(server, monkeypatch):
    def run(*_):
        raise RunError("no quorum")

    monkeypatch.setattr(control, "run_deployed", run)
    with pytest.raises(RunError, match="no quorum"):
        control.run_through_restarts(server, None, None, 60)


def test_a_server_that_stays_down_is_given_up(server):
    server.down = float("inf")
    with pytest.raises(RunError, match=r"has been down for 0\.01 s"):
        control.run_through_restarts(server, None, None, 0.01)
