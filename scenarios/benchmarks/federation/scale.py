"""`jamwatch bench scale`: memory and time of `jamwatch run` by the number of stations.

Data and training are tiny, so that what is left is the federation's own cost.
"""

import shutil
from collections.abc import Sequence

from common.run_folder import RunFolder
from scenarios.benchmarks.bench import Bench
from scenarios.benchmarks.speed.clock import JAMWATCH, between_writes
from scenarios.runner.folder import save_scenario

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
        shutil.rmtree(run.path, ignore_errors=True)
        peak, rounds = between_writes(run.model, [JAMWATCH, "run", plan, "--out", run.path])
        wall_s, cpu_s = rounds[-1]
        rows.append(
            [str(width), str(count), *(f"{x:.1f}" for x in (peak / 1e9, wall_s, cpu_s)), f"{cpu_s / count:.2f}"]
        )
        shutil.rmtree(run.path)
    return bench.publish("scale", HEADINGS, rows)
