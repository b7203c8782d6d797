import shutil
import socket
import sqlite3
from collections import Counter
from contextlib import closing
from pathlib import Path

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

from common.errors import InputError
from station.monitor import schema
from station.monitor.alerting import Outlets
from station.monitor.database import open_database
from station.monitor.health import Health, Watchdog
from station.monitor.loop import monitor
from station.monitor.status import changes_since, observed_hours, read_health

NOON = 1_740_830_400 // 3600
RELEASED = Path(__file__).parents[2] / "released" / "0.2.0"


def news(good, until_s, bad=(), silence_s=None):
    """When what is said of a receiver that delivers in the seconds `good` and `bad`."""
    watchdog, said = Watchdog(Health(), 0, silence_s), []
    for now_s in range(until_s):
        came = {"sdr": 1} if now_s in good or now_s in bad else {}
        heard = watchdog.hear(came, Counter(came if now_s in good else {}), now_s, now_s)
        said += ((now_s, kind) for kind, *_ in (*heard, *watchdog.check(now_s)))
    return said


def test_every_stretch_of_zeros_and_of_silence_is_told_once():
    good, bad = {*range(50), *range(100, 150), *range(200, 250), *range(400, 500)}, {*range(50, 100), *range(150, 200)}
    expected = [(60, "dead"), (100, "recovered"), (160, "dead"), (200, "recovered"), (270, "silent")]
    assert news(good, 600, bad) == [*expected, (400, "recovered"), (520, "silent")]


def test_a_moment_of_zeros_is_no_news():
    assert news({*range(50), *range(55, 100)}, 100, range(50, 55)) == []


def test_silence_goes_by_the_recorders_pace():
    assert news(range(0, 3001, 600), 6000) == [(3000 + 1501, "silent")]
    assert news(range(0, 3001, 600), 6000, silence_s=700) == [(3701, "silent")]
    bursts = {start + second for start in range(0, 3001, 600) for second in range(10)}
    assert [at for at, kind in news(bursts, 6000) if kind == "silent"] == [30, 630, 3009 + 1478]


def test_a_receiver_that_never_comes_is_missed():
    assert news({100}, 110, silence_s=20) == [(21, "silent"), (100, "recovered")]


def test_health_and_the_minutes_observed_are_kept(watch, folder, record, samples):
    data = record("a", "." * 70).with_suffix(".sigmf-data")
    data.write_bytes(bytes(2 * 8000) + samples("." * 68))
    record("b", "...", first_s=3600 + 59 * 60)
    watch(station="west")
    health = read_health(folder)
    ((name, receiver),) = health.receivers.items()
    assert (health.station, health.model[:3], name[:6]) == ("west", "r2-", "4 MS/s")
    assert (receiver.state, receiver.answered, receiver.skipped) == ("ok", 71, 2)
    hours = changes_since(folder).hours
    assert hours == {NOON: 0b11, NOON + 1: 1 << 59}
    assert observed_hours(hours.values()) == 3 / 60


def test_a_cursor_gives_each_change_once(watch, folder, record):
    record("a", "+++" + "." * 12 + "+++")
    watch()
    first = changes_since(folder, most=1)
    rest = changes_since(folder, first.cursor)
    assert [(event.id, event.ongoing) for event in first.events + rest.events] == [(1, False), (2, True)]
    assert (first.hours, rest.hours) == ({}, {NOON: 1})
    nothing = changes_since(folder, rest.cursor)
    assert (nothing.cursor, nothing.events, nothing.hours) == (rest.cursor, [], {})

    record("b", "++" + "." * 12, first_s=18)
    watch()
    later = changes_since(folder, rest.cursor)
    assert [(event.id, event.detections, event.ongoing) for event in later.events] == [(2, 5, False)]
    assert (later.store, later.hours) == (first.store, {})
    shutil.rmtree(folder / ".jamwatch")
    watch()
    assert changes_since(folder).store != first.store


def test_a_store_of_version_1_is_migrated_whole(tmp_path):
    mast = shutil.copytree(RELEASED / "mast", tmp_path / "mast")

    def content():
        with open_database(mast) as database:
            exhibits = [database.exhibit(sighting.serial) for sighting, _ in database.evidence(99)]
            return schema.version_of(database.db), list(database.events()), exhibits, database.totals()

    version, *before = content()
    assert version == 1  # Reading changes nothing.
    assert changes_since(mast).events == before[0]
    assert content() == (2, *before)
    assert read_health(mast) == Health()
    list(monitor(RELEASED / "run", mast, mast, once=True))
    assert content()[-1] == before[-1] == (24, 0)  # No file is read again.


def test_a_migration_that_fails_leaves_version_1(tmp_path, monkeypatch):
    mast = shutil.copytree(RELEASED / "mast", tmp_path / "mast")
    with closing(sqlite3.connect(mast / ".jamwatch" / "events.sqlite")) as db:
        before = list(db.iterdump())
        monkeypatch.setattr(schema, "_STEPS", [*schema._STEPS, "DROP TABLE missing"])
        with pytest.raises(sqlite3.OperationalError):
            schema.migrate(db)
        assert (schema.version_of(db), list(db.iterdump())) == (1, before)


def test_metrics_are_served_on_loopback_while_the_monitor_runs(run, watch, folder, record):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        outlets = Outlets(metrics_port=taken.getsockname()[1])
        with pytest.raises(InputError, match="choose another port"):
            watch(outlets=outlets)
    record("a", "+++" + "." * 12 + "---")
    with closing(monitor(run, folder, folder, "west", outlets=outlets)) as running:
        event = next(running)
        page = httpx.get(f"http://127.0.0.1:{outlets.metrics_port}/metrics", trust_env=False).text
    families = text_string_to_metric_families(page)
    found = {(each.name, *each.labels.values()): each.value for family in families for each in family.samples}
    heard_utc_s = read_health(folder).receivers[event.receiver].heard_utc_s
    assert found["jamwatch_last_heard_timestamp_seconds", event.receiver] == heard_utc_s
    assert found["jamwatch_snapshots_answered_total", event.receiver] == 18
    assert found["jamwatch_snapshots_skipped_total", event.receiver] == 0
    assert [found["jamwatch_receiver_state", event.receiver, state] for state in ("ok", "dead")] == [1, 0]
    assert found["jamwatch_events_total", "multitone"] == found["jamwatch_events_ongoing",] == 1
    assert found["jamwatch_model_info", event.model, "west"] == 1
