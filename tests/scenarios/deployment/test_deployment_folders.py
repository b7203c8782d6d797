"""What `jamwatch deploy` writes, and how it ends its processes."""

import shutil
import signal
import subprocess
import sys
from contextlib import suppress

import psutil
import pytest
from rich.console import Console

from common.errors import InputError
from common.settings.scenario import Scenario
from scenarios.address import Address
from scenarios.deployment import reports
from scenarios.deployment.folders import Deployment
from scenarios.deployment.writing import commands, write_deployment
from scenarios.processes import child
from tests.waiting import wait_until

ADDRESS = Address("hub.example.org", 8443)


def deploy(path, *names, **station):
    scenario = Scenario(stations=[{"name": name, "data": f"/srv/{name}"} | station for name in names])
    write_deployment(scenario, Deployment(path), ADDRESS, Console(quiet=True))
    return Deployment(path), commands(scenario, Deployment(path))


def test_a_station_gets_its_own_secret_and_nothing_of_the_servers(tmp_path):
    deployment, _ = deploy(tmp_path, "west")
    node = deployment.station("west")
    assert {file.name for file in node.path.iterdir()} == {"README.txt", "ca.crt", "deployment.toml", "station.key"}
    assert (node.address, str(node.settings().data)) == (ADDRESS, "/srv/west")
    assert [key.stat().st_mode & 0o077 for key in tmp_path.rglob("*.key")] == [0, 0, 0]


def test_a_station_can_be_added_after_the_others_have_left(tmp_path):
    deployment, _ = deploy(tmp_path, "west")
    lasting = [deployment.server.authority, deployment.server.key, deployment.server.admitted / "west.pub"]
    before = [file.read_text() for file in lasting]
    shutil.rmtree(deployment.station("west").path)
    _, told = deploy(tmp_path, "west", "east side")
    assert [file.read_text() for file in lasting] == before
    assert f"jamwatch service station '{tmp_path}/stations/east side'" in told
    assert not deployment.station("west").path.exists()


def test_mistakes_are_named_and_nothing_is_written(tmp_path):
    with pytest.raises(InputError, match="has a `dataset`"):
        deploy(tmp_path, "west", dataset="highway-1")
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match="is no deployment"):
        deploy(tmp_path, "west")
    assert [file.name for file in tmp_path.iterdir()] == ["notes.txt"]


@pytest.mark.parametrize("text", ["hub", "hub:0", "hub:99999", "https://hub:1", "a;b:1"])
def test_an_address_is_a_host_and_a_port(text):
    with pytest.raises(InputError, match=r"--address: .* is not HOST:PORT"):
        Address.parse(text, "--address")


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_a_child_ends_with_its_parent(how):
    script = (
        "import signal, time; from scenarios.processes import child\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "with child(['sleep', 60]) as sleeper:\n"
        "    print(sleeper.pid, flush=True)\n"
        "    while True: time.sleep(0.1)"  # One long wait would miss a signal that comes just before it.
    )
    with child([sys.executable, "-c", script], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as parent:
        sleeper = psutil.Process(int(parent.stdout.readline()))
        parent.send_signal(how)
        assert parent.communicate(timeout=20) == (b"", None)  # The pipe closes only once both have ended.
    with suppress(psutil.NoSuchProcess):  # A process closes its files a moment before it is listed as ended.
        wait_until(lambda: sleeper.status() == psutil.STATUS_ZOMBIE, 20)


def test_only_a_new_station_sends_events_unasked(tmp_path, monkeypatch):
    deployment, _ = deploy(tmp_path, "old", "moved", "willing")
    old = deployment.station("old")
    old.settings_file.write_text('format_version = 1\naddress = "127.0.0.1:1"\nstation = "old"\ndata = "."\n')
    monkeypatch.setattr(reports, "Thread", lambda **_: pytest.fail("it sends"))
    reports.start_reporting(old)

    shutil.rmtree(deployment.station("moved").path)
    (deployment.server.admitted / "moved.pub").unlink()  # Its key is replaced.
    names = "old", "moved", "willing", "new"
    deploy(tmp_path, *names)
    assert [deployment.station(name).settings().send_events for name in names] == [False, False, True, True]
    assert "\nsend_events = true # With true, events" in deployment.station("new").settings_file.read_text()
