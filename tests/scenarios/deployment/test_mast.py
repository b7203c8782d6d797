"""`jamwatch service mast`, and the unit that keeps it running."""

import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from common.errors import InputError
from scenarios.deployment import mast, systemd
from scenarios.processes import child
from station.data.folder import read_station
from station.monitor.database import open_database
from tests.scenarios.deployment.test_deployment_folders import deploy


@pytest.fixture
def node(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "environ", os.environ.copy())
    return deploy(tmp_path / "deployment", "west", data=tmp_path / "data")[0].station("west")


def add(node, text):
    node.settings_file.write_text(f"{node.settings_file.read_text()}[monitor]\n{text}")


def test_a_new_mast_monitors_and_keeps_its_sky_while_its_node_fails(node, tiny_run, tmp_path, monkeypatch):
    np.random.default_rng(0).normal(0, 20, 8000 * 64).astype(np.int8).tofile(node.path / "sky")
    add(node, 'receiver = "cat sky"\noptions = ["--format", "ci8", "--sample-rate", "4e6"]')
    starts = {"node": [], "monitor": []}

    def monitor(*arguments, start=mast._monitor):
        if starts["monitor"]:
            raise KeyboardInterrupt
        starts["monitor"].append(start(*arguments))
        return starts["monitor"][0]

    def failing_node(_, stack):
        starts["node"].append(stack.enter_context(child(["false"])))
        return starts["node"][-1]

    monkeypatch.setattr(mast, "builtin_run", lambda: tiny_run)
    for name, value in {"_monitor": monitor, "_node": failing_node, "RESTART_S": 0, "WATCH_S": 0.2}.items():
        monkeypatch.setattr(mast, name, value)
    with pytest.raises(KeyboardInterrupt):
        mast.serve_mast(node)
    assert starts["monitor"][0].returncode == 0
    assert len(starts["node"]) > 1
    with open_database(tmp_path / "data") as database:
        assert (database.totals(), database.health().station) == ((64, 0), "west")
    assert read_station(tmp_path / "data").entries


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("receiver = 'no-such-sdr -'", "there is no program 'no-such-sdr'"),
        ("receiver = 'cat'\nfolder = 'a'", "one source"),
        ("receiver = '\"cat'", "No closing quotation"),
        ("", "no such folder"),
    ],
)
def test_mistakes_are_named_before_anything_starts(node, text, complaint):
    add(node, text)
    with pytest.raises(InputError, match=complaint):
        mast.serve_mast(node)


def test_deploying_again_keeps_a_masts_monitor(node, tmp_path):
    add(node, "folder = '/srv/recorder'")
    deploy(tmp_path / "deployment", "west", "east")
    assert node.settings().monitor.folder == Path("/srv/recorder")


def test_a_unit_keeps_its_arguments_as_they_are(tmp_path):
    text = systemd.unit(Path("/bin/true"), ["run", 'a "b" 100%', "--out", "$HOME"], tmp_path, "mast")
    assert '\nExecStart=/bin/true service run "a \\"b\\" 100%%" --out $$HOME\n' in text
    if shutil.which("systemd-analyze"):
        (path := tmp_path / "jamwatch.service").write_text(text)
        assert (
            "jamwatch" not in subprocess.run(["systemd-analyze", "verify", path], capture_output=True, text=True).stderr
        )


def test_the_unit_command_checks_what_it_is_given(cli, node):
    assert "jamwatch service mast .\n" in cli("service", "unit", "mast", ".", cwd=node.path).stdout
    assert "Missing option '--out'" in cli("service", "unit", "run", ".", "--every", "6h", cwd=node.path).stderr
