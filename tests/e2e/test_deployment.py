"""The services of docker-compose.yml as local processes, with real TLS and the real proxy."""

import http.client
import json
import os
import re
import shlex
import shutil
import ssl
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import psutil
import pytest
import yaml

import jamwatch
from common.errors import InputError
from common.model.file import load_model
from common.protocol.flower_internals import PIECE_BYTES
from scenarios.address import Address
from scenarios.deployment.folders import Deployment
from scenarios.deployment.keys import new_station_key
from scenarios.deployment.proxy import find_nginx
from scenarios.deployment.relay import Relay
from scenarios.deployment.services import healthy
from scenarios.processes import child
from scenarios.runner.loading import parse_overrides
from tests.waiting import wait_until

PROJECT = Path(__file__).parents[2]
SERVICES = yaml.safe_load((PROJECT / "docker-compose.yml").read_text())["services"]
STATIONS = ["lab", "a6-west", "a2-north", "a9-south"]
PATIENCE_S = 240
LATE, MOBILE = "a9-south", "a2-north"
SMALL = [
    *("width=0.125", "members=1", "rounds=1", "baselines=false", "averaging.indoor=false", "link.patience_s=25"),
    *("pretraining.steps=10", "training.steps=2"),
    "simulated={indoor=80,receivers=2,clean_labels=12,unlabelled=20,test=20,jammed_share=0.2}",
]


class Compose(ExitStack):
    """Does with each service's command what Docker would, in a folder that stands for the volumes."""

    def __init__(self, folder):
        super().__init__()
        self.folder, self.deployment, self.address = folder, Deployment(folder / "deployment"), Address.free()
        self.environment = os.environ | {
            "JAMWATCH_ADDRESS": str(self.address),
            "JAMWATCH_OPTIONS": " ".join(f"--set {setting}" for setting in SMALL),
            "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
        }

    def start(self, service):
        command = re.sub(r"\$\{(\w+):-.*?\}", lambda found: self.environment[found[1]], SERVICES[service]["command"])
        with (self.folder / f"{service}.log").open("a") as log:
            options = {"cwd": self.folder, "env": self.environment, "stdout": log, "stderr": log}
            return self.enter_context(child(shlex.split(command), **options))

    def log(self, service):
        return (self.folder / f"{service}.log").read_text()

    def check(self, service):
        _, *command = SERVICES[service]["healthcheck"]["test"]
        return subprocess.run(command, cwd=self.folder, env=self.environment).returncode

    def post(self, address, path):
        """The path goes out as written, which a higher-level client would not allow."""
        trust = ssl.create_default_context(cafile=self.deployment.server.authority)
        connection = http.client.HTTPSConnection(*address, context=trust, timeout=30)
        self.callback(connection.close)
        connection.request("POST", path, b"", {"content-type": "application/protobuf"})
        return connection.getresponse().status


@pytest.fixture(scope="module")
def compose(tmp_path_factory):
    try:
        find_nginx()
    except InputError:
        pytest.skip("nginx is not installed")
    folder = tmp_path_factory.mktemp("compose")
    with Compose(folder) as compose:
        assert compose.start("setup").wait(120) == 0, compose.log("setup")
        compose.server = compose.start("server")
        wait_until(lambda: healthy(compose.deployment.server), PATIENCE_S)
        yield compose
    wait_until(lambda: not [p for p in psutil.process_iter(["cwd"]) if str(folder) in (p.info["cwd"] or "")], 20)


@pytest.mark.skipif(not shutil.which("docker-compose"), reason="docker-compose is not installed")
def test_docker_compose_accepts_the_file():
    done = subprocess.run(["docker-compose", "config", "--format", "json"], cwd=PROJECT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert set(json.loads(done.stdout)["services"]) == {"setup", "folder", "network", "server", "run", *STATIONS}


def test_a_station_mounts_only_its_own_volumes_and_the_image_owns_every_mount_point():
    dockerfile = (PROJECT / "deploy" / "Dockerfile").read_text()
    for volume in SERVICES["setup"]["volumes"]:
        assert volume.split(":")[1].removeprefix("/home/jamwatch/") in dockerfile
    for name in STATIONS:
        assert [volume.split(":")[0] for volume in SERVICES[name]["volumes"]] == [f"{name}-state", f"{name}-data"]


def test_every_folder_of_the_host_is_labelled_for_selinux():
    mounts = [mount for service in SERVICES.values() for mount in service.get("volumes", []) if mount.startswith(".")]
    assert mounts
    assert all("z" in mount.split(":")[-1].split(",") for mount in mounts)


@pytest.mark.skipif(os.getuid() != 0, reason="only root can give files away")
def test_the_run_folder_is_lent_to_the_images_user_and_comes_back_to_the_hosts(tmp_path):
    report = tmp_path / "runs" / "demo" / "report.html"
    report.parent.mkdir(parents=True)
    report.touch()
    for name, user in {"deployment": 1000, "owner": 1234}.items():
        (tmp_path / name).touch()
        os.chown(tmp_path / name, user, user)
    with Compose(tmp_path) as compose:
        lender = compose.start("folder")
        wait_until(lambda: "sleep" in [process.name() for process in psutil.Process(lender.pid).children()], 20)
        assert report.stat().st_uid == 1000
    assert {path.stat().st_uid for path in (report, report.parent, tmp_path / "runs")} == {1234}


def test_the_superlink_listens_on_loopback_only(compose):
    processes = psutil.Process(compose.server.pid).children(recursive=True)
    sockets = [s for p in processes if p.name() != "nginx" for s in p.net_connections() if s.status == "LISTEN"]
    assert {tuple(s.laddr) for s in sockets} == {("127.0.0.1", compose.deployment.server.inner_address.port)}
    assert compose.check("server") == 0


@pytest.mark.parametrize("route", ["control/list-nodes", "control/start-run", "runtime/acquire-task"])
def test_control_and_runtime_routes_are_out_of_reach_through_the_stations_port(compose, route):
    assert compose.post(compose.deployment.server.inner_address, f"/v1/{route}") != 404
    for prefix in ("/v1/", "//v1/", "/v1/fleet/../", "/v1/fleet/%2e%2e/", "/v1/fleet/..%2f", "/v1/fleet/%252e%252e/"):
        assert compose.post(compose.address, prefix + route) == 404
    assert compose.post(compose.address, "/v1/fleet/pull-messages") == 401


def test_an_unregistered_key_is_refused(compose, tmp_path):
    key = compose.deployment.station("lab").key
    own = key.read_text()
    new_station_key(key, tmp_path / "stranger.pub")
    try:
        assert compose.start("lab").wait(120) != 0
    finally:
        key.write_text(own)
    assert "Failed to initialize the connection" in compose.log("lab")
    assert "SuperNode ID" not in compose.log("lab")


def test_the_services_finish_a_model_although_one_station_restarts_one_is_late_and_one_has_a_bad_link(
    compose, tmp_path
):
    fast, mobile = (compose.enter_context(Relay(compose.address, bit_s)) for bit_s in (1e9, 128_000))
    fast.carry(compose.deployment.station("lab"))
    mobile.carry(compose.deployment.station(MOBILE))
    mobile.break_next_upload()
    stations = {name: compose.start(name) for name in STATIONS if name != LATE}
    wait_until(lambda: all("SuperNode ID" in compose.log(name) for name in stations), PATIENCE_S)
    assert compose.check("a6-west") == 0
    run, out = compose.start("run"), compose.folder / "runs" / "demo"

    wait_until(lambda: f"{LATE} is left out" in compose.log("run") or run.poll() is not None, PATIENCE_S)
    compose.start(LATE)
    wait_until((compose.deployment.station("a6-west").state / "model.safetensors").exists, PATIENCE_S)
    stations["a6-west"].terminate()
    stations["a6-west"].wait(30)
    compose.start("a6-west")

    wait_until(lambda: "Failed to send message" in compose.log(MOBILE), PATIENCE_S)
    mobile.stall()
    time.sleep(5)
    mobile.cut()
    mobile.resume()

    def finished():
        if stations[MOBILE].poll() is not None:  # A cut in mid-handshake ends a SuperNode, and Docker restarts it.
            stations[MOBILE] = compose.start(MOBILE)
        return run.poll() is not None

    wait_until(finished, PATIENCE_S)
    assert run.returncode == 0, compose.log("run")
    assert f"Station {MOBILE}: the reply was lost on the way, and is sent again" in compose.log("run")
    assert PIECE_BYTES < fast.largest_upload_bytes < 1.1 * PIECE_BYTES  # of a pre-trained member of 700 kB

    plain = jamwatch.run("indoor-to-highway", tmp_path / "plain", flower=False, quiet=True, **parse_overrides(SMALL))
    model = load_model(out / "model.safetensors")
    np.testing.assert_array_equal(model.members, load_model(plain.model).members)
    assert (out / "report.html").exists()
    assert not (out / "stations").exists()  # Nothing of a station's is kept at the server.
    for name in STATIONS:
        state = compose.deployment.station(name).state
        np.testing.assert_array_equal(load_model(state / "model.safetensors").members, model.members)
        assert (state / "stations" / name / "calibration.json").read_text() == plain.station(
            name
        ).calibration.read_text()

    fast.target = compose.deployment.station("lab").inner_address  # It speaks no TLS, so the next poll fails.
    fast.cut()
    assert stations["lab"].wait(PATIENCE_S) != 0
    assert "The link to the server has failed" in compose.log("lab")
