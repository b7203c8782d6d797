"""A station's commands on a small input, and on ten times as much. They use `builtin`, so nothing is trained."""

import subprocess
import time
from contextlib import closing
from functools import partial
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import psutil

from common.builtin import BUILTIN
from common.errors import RunError
from scenarios.benchmarks.speed.answering import roadside_snapshots
from scenarios.benchmarks.speed.clock import JAMWATCH, Cells, Costs, memory, python, tenfold, watched
from scenarios.benchmarks.trial import Trial
from scenarios.processes import child

RATE_HZ = 10e6
PASSES, PERIOD, JAMMED = 40, 40, 8  # In every so many snapshots, so many are jammed.
GAP = ["--gap", 0.01]
RECORDING = "20250301T120000Z.cs8"


def station_commands(trial: Trial) -> list[Cells]:
    """1,600 snapshots with 40 passes, and a label for each stretch."""
    clean, jammed = (roadside_snapshots(share, trial.seed, RATE_HZ) for share in (0, 1))
    return tenfold(partial(_costs, clean, jammed))


def _costs(clean: np.ndarray, jammed: np.ndarray, folder: Path, times: int) -> Costs:
    (data := folder / "mast").mkdir()
    (data / "station.toml").write_text(f"sample_rate_hz = {RATE_HZ}")
    labels, rng = ["file,label,start_s,end_s"], np.random.default_rng(0)
    with (data / RECORDING).open("wb") as file:
        for number in range(PASSES * times):
            rng.choice(clean, PERIOD - JAMMED).tofile(file)
            file.write(jammed[number % len(jammed)].tobytes() * JAMMED)
            start_s, middle_s, end_s = (number * PERIOD + np.array([0, PERIOD - JAMMED, PERIOD])) / 1000
            labels += [f"{RECORDING},none,{start_s},{middle_s}", f"{RECORDING},interference,{middle_s},{end_s}"]
    (data / "labels.csv").write_text("\n".join(labels[: len(labels) // 4]))
    each = {
        "`inspect`": [JAMWATCH, "inspect", data],
        "`classify`": [JAMWATCH, "classify", BUILTIN, data, *GAP],
        "`jamwatch.classify`": [*python("list(jamwatch.classify(*sys.argv[1:]))"), BUILTIN, data],
        "`evaluate`": [JAMWATCH, "evaluate", BUILTIN, data],
        "`monitor --once --alerts`": [JAMWATCH, "monitor", BUILTIN, data, "--once", "--alerts", folder / "log", *GAP],
        "`events`": [JAMWATCH, "events", data],
        "`network --html`": [JAMWATCH, "network", data, "--html", folder / "network.html"],
    }
    yield from ((name, watched(command)) for name, command in each.items())
    yield "`review`, to its first questions", _review(data)


def _review(data: Path) -> tuple[float, int]:
    began, command = time.perf_counter(), [JAMWATCH, "review", BUILTIN, data, "--port", 0]
    with child(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as review:
        assert review.stdout
        address = urlsplit(review.stdout.readline().decode().strip())
        with closing(HTTPConnection(address.netloc)) as page:
            page.request("GET", f"{address.path}api/questions")
            if page.getresponse().status != 200:
                raise RunError("`review` gave no questions")
        return time.perf_counter() - began, memory(psutil.Process(review.pid))
