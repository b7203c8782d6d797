"""Whole commands: how soon the small ones answer, and how each grows with ten times the work."""

import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from common.errors import RunError
from common.offline import FLOWER, RAY, private_home
from common.run_folder import RunFolder
from scenarios.address import Address
from scenarios.benchmarks.speed.answering import FAST_FACTS, fast_snapshots, wide_run
from scenarios.benchmarks.speed.clock import BIN, REPEATS, Row, ratio, timed, watched
from scenarios.benchmarks.trial import Trial
from scenarios.processes import child

JAMWATCH = BIN / "jamwatch"
PROJECT = Path(__file__).parents[3]
SMALL_FILE_SNAPSHOTS = 10
SUPERLINK_START_S = 6
GROWTH_HEADINGS = ["Command", "Usual, s", "Ten times, s", "Usual, GB", "Ten times, GB"]
PLAN = """
width = 0.25
members = 1
rounds = 1
baselines = false
pretraining.steps = 20
stations = [{{ name = "road", data = "{data}" }}]
"""


def quick_commands(trial: Trial) -> list[Row]:
    """The baseline is the time that each should take at most."""
    run, file = wide_run(trial).path, trial.path / "small.bin"
    fast_snapshots(1, trial.seed)[:SMALL_FILE_SNAPSHOTS].tofile(file)
    commands: dict[str, tuple[float, list[object]]] = {
        "`--help`": (0.3, ["--help"]),
        "`inspect`, one small file": (1, ["inspect", file, *FAST_FACTS]),
        "`classify`, one small jammed file": (3, ["classify", run, file, *FAST_FACTS]),
    }
    return [
        ratio(work, limit_s, median(timed([JAMWATCH, *words]) for _ in range(REPEATS)))
        for work, (limit_s, words) in commands.items()
    ]


def demo(trial: Trial) -> list[Row]:
    shutil.rmtree(out := trial.path / "demo", ignore_errors=True)
    took, peak = watched([JAMWATCH, "run", "indoor-to-highway", "--out", out])
    return [ratio("The demo", 300, took, f"{peak / 1e9:.1f} GB")]


def growth(trial: Trial) -> list[Row]:
    """One highway station of the usual 1,666 snapshots, and one with ten times as many of each sort."""
    usual, large = (dict(_on_one_station(times, trial.seed)) for times in (1, 10))
    return [
        [
            name,
            *(f"{each[name][0]:.1f}" for each in (usual, large)),
            *(f"{each[name][1] / 1e9:.2f}" for each in (usual, large)),
        ]
        for name in usual
    ]


def _on_one_station(times: int, seed: int) -> Iterator[tuple[str, tuple[float, int]]]:
    with TemporaryDirectory(prefix="jamwatch-", dir="/tmp") as scratch:
        folder = Path(scratch)
        data, run, plan = folder / "road", folder / "run", folder / "plan.toml"
        size = {"clean_labels": 61, "jammed_labels": 5, "unlabelled": 600, "test": 1000}
        counts = "".join(f"simulated.{key} = {count * times}\n" for key, count in size.items())
        plan.write_text(f'seed = {seed}\n{counts}stations = [{{ name = "road" }}]')
        yield "`simulate`", watched([JAMWATCH, "simulate", plan, "--out", folder])
        plan.write_text(PLAN.format(data=data))
        commands = {
            "`inspect`": [JAMWATCH, "inspect", data],
            "`run`": [JAMWATCH, "run", plan, "--out", run],
            "`jamwatch.run`": [*_python("jamwatch.run(*sys.argv[1:], flower=False)"), plan, folder / "api"],
            "`report`": [JAMWATCH, "report", run],
            "`export`": [JAMWATCH, "export", run, "--out", folder / "model.onnx"],
            "`classify`": [JAMWATCH, "classify", run, data],
            "`jamwatch.classify`": [*_python("list(jamwatch.classify(*sys.argv[1:]))"), run, data],
            "`monitor --once`": [JAMWATCH, "monitor", run, data, "--once", "--into", folder / "events"],
            "`events`": [JAMWATCH, "events", folder / "events"],
        }
        yield from ((name, watched(command)) for name, command in commands.items())
        if (PROJECT / "pyproject.toml").exists():  # An installed jamwatch is no Flower app folder.
            yield "`flwr run`", _flwr_run(plan, folder)


def _python(line: str) -> list[str]:
    return [sys.executable, "-c", f"import sys, jamwatch; {line}"]


def _flwr_run(plan: Path, folder: Path) -> tuple[float, int]:
    """Against a SuperLink of our own, since the one that Flower would start stays behind."""
    address, home = Address.free(), folder / "flwr"
    environment = os.environ | FLOWER | RAY | private_home(home) | {"FLWR_HOME": str(home), "RAY_TMPDIR": str(folder)}
    environment["PATH"] = f"{BIN}{os.pathsep}{os.environ['PATH']}"
    (home / "config.toml").write_text(f'[superlink.own]\naddress = "{address}"\ninsecure = true\n')
    link = [BIN / "flower-superlink", "--insecure", "--simulation", "--host", address.host, "--port", address.port]
    config = f'scenario="{plan}" out="{folder / "flwr-run"}"'
    with child(link, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as superlink:
        time.sleep(SUPERLINK_START_S)
        measured = watched(
            [BIN / "flwr", "run", PROJECT, "own", "--stream", "-c", config], superlink.pid, env=environment
        )
    if not RunFolder(folder / "flwr-run").report.exists():
        raise RunError("`flwr run` did not finish")
    return measured
