"""Real runs through Flower on Ray."""

import json
import os
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path
from subprocess import PIPE
from tempfile import TemporaryDirectory
from uuid import uuid4

import numpy as np
import psutil
import pytest

import jamwatch
from common.model.file import load_model
from common.offline import FLOWER, RAY, private_home
from scenarios.processes import child
from tests.waiting import wait_until

BIN = Path(sys.executable).parent
PROJECT = Path(__file__).parents[2]
MINE = """
from flwr.serverapp.strategy import FedAvgM

def first(probabilities):
    return probabilities[0].argmax(axis=1)

class Heavy(FedAvgM):
    def __init__(self):
        super().__init__(server_momentum=0.5)
"""


@pytest.fixture
def marked():
    """An environment with a mark by which a test finds the processes that it started."""
    environment = os.environ | {"JAMWATCH_TEST_MARK": uuid4().hex, "SPT_NOENV": "1"}
    yield environment
    for process in started_with(environment):
        process.kill()


@pytest.fixture(scope="module")
def extended(tiny, tmp_path_factory):
    """The tiny scenario with a vote and a stateful strategy from a file beside it, and its run as a plain loop."""
    folder = tmp_path_factory.mktemp("extended")
    (folder / "mine.py").write_text(MINE)
    own = 'vote.rule = "mine:first"\nstrategy = "mine:Heavy"'
    (plan := folder / "plan.toml").write_text(own + tiny.read_text())
    return plan, jamwatch.run(plan, folder / "plain", flower=False, quiet=True)


def started_with(environment):
    mark = environment["JAMWATCH_TEST_MARK"]
    return [p for p in psutil.process_iter(["environ"]) if (p.info["environ"] or {}).get("JAMWATCH_TEST_MARK") == mark]


def assert_same_run(folder, plain):
    np.testing.assert_array_equal(load_model(folder / "model.safetensors").members, load_model(plain.model).members)
    assert (folder / "metrics.json").read_text() == plain.metrics.read_text()


def test_a_run_through_flower_equals_the_plain_loop(tiny, tiny_run, cli, marked, tmp_path):
    (tmp_path / "common.py").write_text("raise SystemExit('a stray file was imported')")
    done = cli("run", tiny, "--out", "run", env=marked, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert "labels-only" in done.stdout
    assert_same_run(tmp_path / "run", tiny_run)
    wait_until(lambda: not started_with(marked), 20)


@contextmanager
def two_ray_nodes(home):
    """A head and a second node on loopback, with one CPU each. Yields the address and their parent."""
    script = (
        "import sys; from ray.cluster_utils import Cluster; "
        "node = dict(num_cpus=1, object_store_memory=2**27, node_ip_address='127.0.0.1', include_dashboard=False); "
        "cluster = Cluster(); cluster.add_node(**node); cluster.add_node(**node); "
        "print(cluster.address, flush=True); sys.stdin.read()"
    )
    with TemporaryDirectory(dir="/tmp") as scratch:
        environment = os.environ | RAY | private_home(home) | {"RAY_TMPDIR": scratch}
        with child([sys.executable, "-c", script], env=environment, stdin=PIPE, stdout=PIPE) as cluster:
            yield cluster.stdout.readline().decode().strip(), psutil.Process(cluster.pid)


def nodes_at_work(cluster):
    """The raylets with a worker that has loaded torch."""
    found = set()
    for process in cluster.children(recursive=True):
        with suppress(psutil.Error, OSError):
            if "libtorch" in Path(f"/proc/{process.pid}/maps").read_text():
                found.add(process.ppid())
    return found


def test_a_killed_run_leaves_no_process_and_resumes_on_a_ray_cluster(extended, marked, tmp_path):
    (plan, plain), out = extended, tmp_path / "run"
    with subprocess.Popen([BIN / "jamwatch", "run", plan, "--out", out], env=marked) as process:
        wait_until((out / "metrics.json").exists)
        process.send_signal(signal.SIGKILL)
    wait_until(lambda: not started_with(marked), 20)
    assert not json.loads((out / "metrics.json").read_text())["finished"]
    resume = [BIN / "jamwatch", "run", plan, "--out", out, "--resume", "--ray-address"]
    with two_ray_nodes(tmp_path / "home") as (address, cluster), child([*resume, address]) as resumed:
        wait_until(lambda: len(nodes_at_work(cluster)) == 2 or resumed.poll() is not None)
        assert resumed.poll() is None
        assert resumed.wait(240) == 0
    assert_same_run(out, plain)


def test_a_recording_that_only_the_station_finds_bad_stops_the_run(cli, tmp_path):
    (tmp_path / "road").mkdir()
    np.full(8000, np.nan, np.complex64).tofile(tmp_path / "road" / "bad.cf32")
    (tmp_path / "road" / "station.toml").write_text("sample_rate_hz = 4e6")
    (tmp_path / "plan.toml").write_text('stations = [{name = "road", data = "road"}]')
    done = cli("run", tmp_path / "plan.toml", "--out", tmp_path / "run")
    assert (done.returncode, done.stdout) == (2, "")
    assert "bad.cf32" in done.stderr
    assert "Traceback" not in done.stderr
    assert not (tmp_path / "run").exists()


def test_flwr_run_serves_three_stations_with_its_default_two_nodes(extended, marked, tmp_path):
    plan, plain = extended
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    environment = marked | FLOWER | RAY | private_home(tmp_path / "home")
    environment |= {
        "FLWR_HOME": str(tmp_path / "flwr"),
        "FLWR_LOCAL_SUPERLINK_HTTP_API_PORT": str(port),
        "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}",
    }
    command = ["flwr", "run", PROJECT, "--stream", "-c", f'scenario="{plan}" out="{tmp_path / "run"}"']
    done = subprocess.run(command, env=environment, cwd=tmp_path, capture_output=True, text=True, timeout=240)
    assert (tmp_path / "run" / "report.html").exists(), done.stdout + done.stderr
    assert_same_run(tmp_path / "run", plain)
