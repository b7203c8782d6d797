import json
from urllib.parse import quote

import pytest
from cryptography.hazmat.primitives.serialization import load_ssh_private_key
from fastapi.testclient import TestClient

from common.protocol.status_report import MOST_BYTES, ROUTE, SIGNATURE_HEADER, STATION_HEADER, Cursor, sign
from scenarios.deployment.keys import new_station_key
from server.network import collector
from server.network.store import open_store
from tests.reports import event, report


@pytest.fixture
def post(tmp_path):
    for name in ("west", "Süd 2"):
        new_station_key(tmp_path / f"{name}.key", tmp_path / "admitted" / f"{name}.pub")
    new_station_key(tmp_path / "stranger.key", tmp_path / "stranger.pub")
    client = TestClient(collector.collector_app(collector.Collector(tmp_path / "admitted", tmp_path / "store")))

    def send(what, name="west", key=None, signed=None):
        body = what if isinstance(what, bytes) else what.model_dump_json().encode()
        private = load_ssh_private_key((tmp_path / f"{key or name}.key").read_bytes(), None)
        headers = {STATION_HEADER: quote(name), SIGNATURE_HEADER: sign(private, name, signed or body)}
        return client.post(ROUTE, content=body, headers=headers)

    return send


@pytest.fixture
def stored(tmp_path):
    def rows():
        with open_store(tmp_path / "store") as db:
            return db.execute("SELECT name, id, duration_s FROM events JOIN stations ON number = station").fetchall()

    return rows


def test_an_event_is_kept_once_under_its_station_and_grows(post, stored):
    for name, duration_s in ("west", 5), ("west", 5), ("Süd 2", 7), ("west", 9):
        assert post(report(event(duration_s=duration_s)), name).json() == {"store": "a", "revision": 1}
    assert stored() == [("west", 1, 9), ("Süd 2", 1, 7)]


def test_changes_that_would_leave_a_gap_are_asked_for_again(post, stored):
    post(report(event(1)))
    for after in Cursor(store="a", revision=5), Cursor(store="b", revision=1):
        assert post(report(event(9), after=after, revision=6)).json() == {"store": "a", "revision": 1}
    assert len(stored()) == 1


def test_only_the_key_that_is_admitted_under_a_name_speaks_for_it(post, stored, tmp_path):
    news = report(event())
    assert post(news, "stranger").status_code == 401
    assert post(news, "../stranger", key="stranger").status_code == 401
    assert post(news, "west", key="Süd 2").status_code == 401
    assert post(news, "west", signed=b"another report").status_code == 401
    assert post(report(), "west").status_code == 200
    (tmp_path / "admitted" / "west.pub").unlink()
    assert post(news, "west").status_code == 401
    assert stored() == []


@pytest.mark.parametrize(
    "fault",
    [
        {"label": "x" * 101},
        {"label": "\ud800"},
        {"duration_s": float("nan")},
        {"start_utc_s": 1e18},
        {"id": 2**63},
        {"sweep_period_s": 0},
        {"station": "Süd 2"},
    ],
    ids=ascii,
)
def test_a_report_with_a_bad_event_is_refused_whole(post, stored, fault):
    values = report(event(1), event(2)).model_dump()
    values["events"][1] |= fault
    assert post(json.dumps(values).encode()).status_code == 422
    assert stored() == []


def test_a_station_cannot_send_without_bound(post, stored, monkeypatch):
    assert post(b" " * (MOST_BYTES + 1)).status_code == 413
    assert post(report().model_copy(update={"events": [event()] * 251})).status_code == 422
    monkeypatch.setattr(collector, "MOST_A_DAY", 1)
    monkeypatch.setattr(collector.time, "time", lambda: 1e9)
    assert [post(report(event(id))).status_code for id in (1, 2)] == [200, 429]
    assert [post(report()).status_code, post(report(event()), "Süd 2").status_code] == [200, 200]
    monkeypatch.setattr(collector.time, "time", lambda: 1e9 + 86400)
    assert post(report(event(2))).status_code == 200
    assert len(stored()) == 3


def test_a_damaged_store_is_named_and_left_alone(post, tmp_path, caplog):
    (tmp_path / "store").write_text("my notes" * 100)
    assert post(report(event())).status_code == 503
    assert "store is damaged" in caplog.text
    assert (tmp_path / "store").read_text() == "my notes" * 100
