"""From samples to a webhook and a broker of the test's own."""

import json
import logging
import os
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from io import FileIO
from queue import Queue
from threading import Event, Thread

import pytest
from paho.mqtt.client import CallbackAPIVersion, Client
from typer.testing import CliRunner

from common.classes import CHANGE
from common.errors import InputError
from jamwatch.cli import app
from station.alerts import sender
from station.alerts.addresses import open_addresses
from station.alerts.sender import RateLimit
from station.monitor import alerting, health, loop
from station.monitor.alerting import Alerting, Outlets
from station.monitor.loop import monitor
from tests.waiting import wait_until

PASS, SECRET, WAIT_S = "..+++" + "." * 12, "hunter2", 60


@pytest.fixture(autouse=True)
def patient_and_direct(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(alerting, "FAREWELL_S", WAIT_S)
    monkeypatch.setattr(sender, "FIRST_RETRY_S", 0.01)


@pytest.fixture
def webhook():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body, status = self.rfile.read(int(self.headers["Content-Length"])), server.status
            server.paths.append(self.path)
            server.awake.wait(WAIT_S)
            if status == 200:
                server.bodies.append(body)
            self.send_response(status)
            self.send_header("Location", "/elsewhere")
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.status, server.bodies, server.paths, server.awake = 200, [], [], Event()
        server.awake.set()
        server.url = f"json://me:{SECRET}@127.0.0.1:{server.server_port}/{SECRET}"
        server.alerts = lambda: [
            json.loads(line) for body in server.bodies for line in json.loads(body)["message"].splitlines()
        ]
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def broker(tmp_path):
    """Its URL, and the alerts that a subscriber gets."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    (settings := tmp_path / "mosquitto.conf").write_text(f"listener {port} 127.0.0.1\nallow_anonymous true\n")
    client, subscribed, got = Client(CallbackAPIVersion.VERSION2), Event(), Queue()
    client.on_connect = lambda *_: client.subscribe("masts/#")
    client.on_subscribe = lambda *_: subscribed.set()
    client.on_message = lambda _, __, message: [got.put(json.loads(line)) for line in message.payload.splitlines()]
    path = {"PATH": f"{os.environ['PATH']}:/usr/sbin"}
    with subprocess.Popen(["mosquitto", "-c", settings], stderr=subprocess.DEVNULL, env=path) as process:
        try:
            client.connect_async("127.0.0.1", port)
            client.loop_start()
            assert subscribed.wait(WAIT_S)
            yield f"mqtt://127.0.0.1:{port}/masts/west", got
        finally:
            client.disconnect()
            process.terminate()


def kinds(alerts):
    return [alert["kind"] for alert in alerts]


def test_a_parked_jammer_and_a_failing_receiver_reach_a_webhook_and_a_broker(
    run, folder, samples, webhook, broker, monkeypatch, caplog
):
    monkeypatch.setattr(health, "DEAD_S", 0)
    monkeypatch.setattr(loop, "REPORT_S", 0)
    (url, published), (out, into), heard = broker, os.pipe(), []
    outlets = Outlets(open_addresses([webhook.url, url]))
    with ThreadPoolExecutor() as pool, FileIO(out) as stream:
        events = pool.submit(list, monitor(run, stream, folder, "west", outlets=outlets, silence_s=WAIT_S))
        with FileIO(into, "w") as receiver:
            for block in (samples("+" * 64), bytes(63 * 8000), samples("+" * 63), bytes(63 * 8000)):  # whole blocks
                receiver.write(block)
                heard.append(published.get(timeout=WAIT_S))
                while heard[-1]["event"] and len(heard) > 1:  # On a slow machine, the pauses cut the event.
                    heard[-1] = published.get(timeout=WAIT_S)
        assert events.result()
    assert kinds(heard) == ["began", "dead", "recovered", "dead"]
    assert (heard[0]["station"], heard[0]["event"]["label"], heard[0]["event"]["ongoing"]) == (
        "west",
        "multitone",
        True,
    )
    assert all(alert in webhook.alerts() for alert in heard)
    assert kinds(webhook.alerts())[-2:] == ["ended", "silent"]
    assert caplog.text.count("are all zero") == 2


def test_a_stalled_stream_is_told(run, folder):
    (out, into), alerts = os.pipe(), Queue()
    with ThreadPoolExecutor() as pool, FileIO(out) as stream, FileIO(into, "w") as receiver:
        watching = pool.submit(list, monitor(run, stream, folder, outlets=Outlets(on_alert=alerts.put), silence_s=0.1))
        alert = alerts.get(timeout=WAIT_S)
        receiver.close()
        watching.exception()
    assert (alert.kind, alert.receiver, alert.station) == ("silent", None, "station")
    assert alerts.empty()


def test_a_recorder_that_writes_files_of_zeros_is_dead(watch, folder, monkeypatch):
    monkeypatch.setattr(health, "DEAD_S", 0)
    (folder / "zeros.bin").write_bytes(bytes(5 * 8000))
    watch(outlets=Outlets(on_alert=(alerts := []).append))
    assert [(alert.kind, alert.receiver) for alert in alerts] == [("dead", "4 MS/s")]


@pytest.mark.parametrize("status", [503, 307])
def test_alerts_wait_through_an_outage_and_a_restart_and_no_secret_is_shown(
    watch, folder, record, webhook, caplog, status
):
    caplog.set_level(logging.DEBUG)
    outlets, webhook.status = Outlets(open_addresses([webhook.url])), status
    record("a", PASS)
    watch(outlets=outlets)
    assert "--notify 1 (JSON): 2 alerts wait for the next start" in caplog.text
    webhook.status = 200
    watch(outlets=outlets)
    watch(outlets=outlets)
    assert kinds(webhook.alerts()) == ["began", "ended"]
    assert set(webhook.paths) == {f"/{SECRET}"}
    assert SECRET not in caplog.text + repr(outlets)
    assert SECRET.encode() not in (folder / ".jamwatch" / "events.sqlite").read_bytes()


def test_an_address_that_hangs_or_refuses_does_not_hold_up_the_monitor(run, folder, record, webhook):
    webhook.status = 503
    webhook.awake.clear()
    record("a", PASS)
    with closing(monitor(run, folder, folder, outlets=Outlets(open_addresses([webhook.url])))) as running:
        next(running)
        wait_until(lambda: webhook.paths)
        record("b", PASS, first_s=17)
        assert next(running).id == 2
        webhook.status = 200
        webhook.awake.set()
        wait_until(lambda: webhook.bodies)
    assert [alert["id"] for alert in webhook.alerts()] == [1, 2, 3, 4]


def test_ten_messages_go_at_once_and_then_one_a_minute():
    limit, now_s, sent = RateLimit(60), 1000, []
    for _ in range(12):
        now_s += limit.wait_s(now_s)
        limit.spend(now_s)
        sent.append(now_s - 1000)
    assert sent == [0] * 10 + [60, 120]


def test_a_person_gets_a_flood_as_one_short_message(watch, record, webhook):
    record("a", PASS * 15)
    watch(outlets=Outlets(open_addresses([webhook.url.replace("json", "xml", 1)])))
    (body,) = webhook.bodies
    assert body.count(b" station: ") == 20
    assert b"ended: event 15: " in body
    assert b"and 10 earlier alerts" in body


@pytest.mark.parametrize("had_begun", [None, True])
def test_a_change_is_told_once(watch, record, had_begun):
    record("a", PASS)
    (event,) = watch()
    told, change = Alerting("west", None, [], 0, 0), event.model_copy(update={"label": CHANGE})
    for was_ongoing in (had_begun, False):
        told.add_event(change, was_ongoing)
    assert [(alert.kind, alert.event) for alert in told.unsaved] == [("changed", change)]


def invoke(run, folder, *options):
    return CliRunner().invoke(app, ["monitor", *map(str, (run, folder, "--once", *options))], catch_exceptions=False)


def test_json_stays_one_event_a_line_and_alerts_go_where_they_are_asked_for(run, folder, record, tmp_path):
    record("a", PASS)
    event = json.loads(invoke(run, folder, "--json", "--alerts", file := tmp_path / "alerts.jsonl").stdout)
    assert [json.loads(line)["event"] for line in file.read_text().splitlines()] == [event, event]
    record("b", "+++", first_s=17)
    assert kinds(map(json.loads, invoke(run, folder, "--alerts", "-").stdout.splitlines())) == ["began"]
    with pytest.raises(InputError, match="both want standard output"):
        invoke(run, folder, "--json", "--alerts", "-")
    with pytest.raises(InputError, match="exists already"):
        invoke(run, folder, "--alerts", folder / "station.toml")


def test_the_addresses_of_a_station_toml_are_used_only_when_it_is_named(run, folder, record, webhook, caplog):
    (settings := folder / "station.toml").write_text(f"notify = ['{webhook.url}']")
    record("a", PASS)
    invoke(run, folder)
    assert not webhook.paths
    assert f"give --notify {settings}" in caplog.text
    record("b", PASS, first_s=17)
    invoke(run, folder, "--notify", settings, "--notify", webhook.url)
    assert [alert["id"] for alert in webhook.alerts()] == [3, 4]
    assert SECRET not in caplog.text


@pytest.mark.parametrize(
    "url", [SECRET, f"nosuch://{SECRET}@127.0.0.1", "json://", f"mqtt://{SECRET}@127.0.0.1/t?qos=9"]
)
def test_a_bad_address_is_named_by_its_place(url, caplog, capfd):
    with pytest.raises(InputError, match="--notify 1 is not an address") as error:
        open_addresses([url])
    assert SECRET not in f"{error.value} {caplog.text} {capfd.readouterr()}"
