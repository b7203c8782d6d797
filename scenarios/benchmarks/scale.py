"""`jamwatch bench scale`: memory and time of `jamwatch run` by the number of stations.

Data and training are tiny, so that what is left is the federation's own cost.
"""

import shutil
import subprocess
import time
from collections.abc import Sequence
from pathlib import Path

import psutil

from common.errors import RunError
from common.run_folder import RunFolder
from scenarios.benchmarks.bench import Bench
from scenarios.benchmarks.speed.clock import JAMWATCH, SAMPLE_S, family, memory
from scenarios.processes import child
from scenarios.running import save_scenario

SIZES = ((1.0, 4), (1.0, 32), (0.25, 25), (0.25, 100))  # width, stations
TINY = {
    "rounds": 2,
    "simulated": {"clean_labels": 8, "jammed_labels": 2, "unlabelled": 8, "test": 0},
    "pretraining.steps": 1,
    "training.steps": 1,
}
HEADINGS = ["Width", "Stations", "Peak memory, GB", "Last round, s", "Its CPU time, s", "For each station"]


def scale(bench: Bench, sizes: Sequence[tuple[float, int]] = SIZES) -> str:
    rows = []
    for width, count in sizes:
        run = RunFolder(bench.out / f"scale-{width}-{count}")
        stations = [{"name": f"s{number}"} for number in range(count)]
        scenario = bench.scenario(run.path.name, stations, TINY | dict(bench.overrides) | {"width": width})
        save_scenario(scenario.model_copy(update={"cache": None}), plan := bench.out / "scale.toml")
        peak, wall_s, cpu_s = _watch(plan, run)
        rows.append(
            [str(width), str(count), *(f"{x:.1f}" for x in (peak / 1e9, wall_s, cpu_s)), f"{cpu_s / count:.2f}"]
        )
        shutil.rmtree(run.path)
    return bench.publish("scale", HEADINGS, rows)


def _watch(plan: Path, run: RunFolder) -> tuple[int, float, float]:
    """The peak PSS of all the run's processes, and the wall and CPU time between its last two checkpoints."""
    shutil.rmtree(run.path, ignore_errors=True)
    peak = 0
    cpu_s: dict[int, float] = {}
    checkpoints: dict[int, tuple[float, float]] = {}
    command = [JAMWATCH, "run", plan, "--out", run.path]
    with child(command, stdout=subprocess.DEVNULL) as launcher:
        while launcher.poll() is None:
            root = psutil.Process(launcher.pid)
            peak = max(peak, memory(root))
            cpu_s |= family(root, lambda process: sum(process.cpu_times()[:2]))
            if run.model.exists():
                checkpoints.setdefault(run.model.stat().st_mtime_ns, (time.monotonic(), sum(cpu_s.values())))
            time.sleep(SAMPLE_S)
    if launcher.returncode or len(checkpoints) < 2:
        raise RunError(f"{run.path} did not finish a round")
    before, after = list(checkpoints.values())[-2:]
    return peak, after[0] - before[0], after[1] - before[1]
