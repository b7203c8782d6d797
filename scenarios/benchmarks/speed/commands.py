"""Whole commands: how soon they answer, and how their time and memory grow with ten times the work."""

import os
import shutil
import subprocess
import time
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np

from common.errors import RunError
from common.offline import private_environment
from common.run_folder import RunFolder
from common.seeds import generator
from scenarios.address import Address
from scenarios.benchmarks.speed.answering import FAST_FACTS, FAST_RATE_HZ, roadside_snapshots, wide_run
from scenarios.benchmarks.speed.clock import (
    BIN,
    JAMWATCH,
    REPEATS,
    Cells,
    Costs,
    python,
    ratio,
    tenfold,
    timed,
    watched,
)
from scenarios.benchmarks.trial import Trial
from scenarios.processes import child

PROJECT = Path(__file__).parents[3]
SUPERLINK_START_S = 6
DISTINCT_FILES = 100
SMALL_FILE_SNAPSHOTS = 10
PLAN = """
width = 0.25
members = 1
rounds = 1
baselines = false
pretraining.steps = 20
stations = [{{ name = "road", data = "{data}" }}]
"""
RUN = "jamwatch.run(*sys.argv[1:], flower=False)"


def quick_commands(trial: Trial) -> list[Cells]:
    """The baseline is the time that each should take at most."""
    run, file = wide_run(trial).path, trial.path / "small.bin"
    roadside_snapshots(1, trial.seed)[:SMALL_FILE_SNAPSHOTS].tofile(file)
    commands: dict[str, tuple[float, list[object]]] = {
        "`--help`": (0.3, ["--help"]),
        "`inspect`, one small file": (1, ["inspect", file, *FAST_FACTS]),
        "`classify`, one small jammed file": (3, ["classify", run, file, *FAST_FACTS]),
    }
    return [
        ratio(work, limit_s, median(timed([JAMWATCH, *words]) for _ in range(REPEATS)))
        for work, (limit_s, words) in commands.items()
    ]


def demo(trial: Trial) -> list[Cells]:
    shutil.rmtree(out := trial.path / "demo", ignore_errors=True)
    took, peak = watched([JAMWATCH, "run", "indoor-to-highway", "--out", out])
    return [ratio("The demo", 120, took, f"{peak / 1e9:.1f} GB")]


def growth(trial: Trial) -> list[Cells]:
    """One highway station of the usual 1,666 snapshots, and one with ten times as many of each sort."""
    return tenfold(partial(_on_one_station, trial.seed))


def large_inputs(trial: Trial) -> list[Cells]:
    """Noise, up to the size of a long recording and of the paper's highway 1."""
    return tenfold(partial(_on_noise, wide_run(trial).path))


def _on_noise(run: Path, folder: Path, times: int) -> Costs:
    noise = generator(0).standard_normal(25_000_000, np.float32)
    _repeated(noise, 10 * times, file := folder / "noise.cf32")
    yield "`classify`, 1 GB", watched([JAMWATCH, "classify", run, file, "--sample-rate", FAST_RATE_HZ])
    file.unlink()

    (data := folder / "road").mkdir()
    _repeated((20 * noise[:20_000_000]).astype(np.int8), 4 * times, data / "noise.cs8")
    (data / "station.toml").write_text("sample_rate_hz = 2e6")
    (data / "labels.csv").write_text("file,label,start_s,end_s\nnoise.cs8,none,0,0.061\n")
    (plan := folder / "plan.toml").write_text(PLAN.format(data=data))
    yield "`jamwatch.run`, 20,000 snapshots", watched([*python(RUN), plan, folder / "run"])

    _highway_1(data := folder / "highway-1", 20_000 * times)
    plan.write_text(PLAN.format(data=data))
    yield "The same, in highway 1's layout", watched([*python(RUN), plan, folder / "listed"])


def _highway_1(folder: Path, count: int) -> None:
    """One file for each snapshot. Most are links to the first few, since 200,000 of their own would take 200 GB."""
    (folder / "data").mkdir(parents=True)
    rng, names = generator(0), [f"data/{number}.npy" for number in range(count)]
    for number, name in enumerate(names):
        if number < DISTINCT_FILES:
            np.save(folder / name, 10 * np.log10(rng.exponential(size=(512, 243))))
        else:
            (folder / name).hardlink_to(folder / names[number % DISTINCT_FILES])
    for split, listed in {"test": names[: count // 5], "train": names[count // 5 :]}.items():
        (folder / f"{split}.txt").write_text("".join(f"{name} 0\n" for name in listed))
    (folder / "station.toml").write_text('dataset = "highway-1"')


def _repeated(samples: np.ndarray, times: int, path: Path) -> None:
    with path.open("wb") as file:
        file.writelines([samples.tobytes()] * times)


def _on_one_station(seed: int, folder: Path, times: int) -> Costs:
    data, run, plan = folder / "road", folder / "run", folder / "plan.toml"
    size = {"clean_labels": 61, "jammed_labels": 5, "unlabelled": 600, "test": 1000}
    counts = "".join(f"simulated.{key} = {count * times}\n" for key, count in size.items())
    plan.write_text(f'seed = {seed}\n{counts}stations = [{{ name = "road" }}]')
    yield "`simulate`", watched([JAMWATCH, "simulate", plan, "--out", folder])
    plan.write_text("".join(f'[[stations]]\nname = "s{number}"\ndata = "{data}"\n' for number in range(4 * times)))
    deploy = [JAMWATCH, "deploy", plan, "--out", folder / "deployment", "--address", Address.free()]
    yield "`deploy`, 4 stations", watched(deploy)
    plan.write_text(PLAN.format(data=data))
    each = {
        "`run`": [JAMWATCH, "run", plan, "--out", run],
        "`jamwatch.run`": [*python(RUN), plan, folder / "api"],
        "`sweep`, two seeds": [JAMWATCH, "sweep", plan, "--vary", "seed=1,2", "--out", folder / "sweep"],
        "`report`": [JAMWATCH, "report", run],
        "`export`": [JAMWATCH, "export", run, "--out", folder / "model.onnx"],
    }
    yield from ((name, watched(command)) for name, command in each.items())
    if (PROJECT / "pyproject.toml").exists():  # An installed jamwatch is no Flower app folder.
        yield "`flwr run`", _flwr_run(plan, folder)


def _flwr_run(plan: Path, folder: Path) -> tuple[float, int]:
    """Against a SuperLink of our own, since the one that Flower would start stays behind."""
    address, home = Address.free(), folder / "flwr"
    environment = private_environment(home)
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
