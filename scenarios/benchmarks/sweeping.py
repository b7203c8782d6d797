"""`jamwatch bench sweep`: three seeds by two settings as one sweep, and as six runs one after another."""

from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from common.model.file import load_model
from common.run_folder import RunFolder
from scenarios.benchmarks.bench import Bench
from scenarios.benchmarks.speed.clock import HEADINGS, JAMWATCH, ratio, timed
from scenarios.sweep.grid import folder_name

SCENARIO = ["indoor-to-highway", "--set", "width=0.25"]
VARIED: dict[str, list[float]] = {"seed": [1, 2, 3], "vote.gamma": [0.8, 0.9]}


def sweeping(bench: Bench, settings: list[str]) -> str:
    """Both begin with nothing, and are timed as whole commands. `settings` are KEY=VALUE texts."""
    scenario, one_by_one_s, alike = [*SCENARIO, *(f"--set={each}" for each in settings)], 0.0, []
    bench.out.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=bench.out) as scratch:
        vary = [f"--vary={key}={','.join(map(str, values))}" for key, values in VARIED.items()]
        sweep_s = timed([JAMWATCH, "sweep", *scenario, *vary, "--out", Path(scratch, "sweep")])
        for values in product(*VARIED.values()):
            point = dict(zip(VARIED, values, strict=True))
            alone, swept = (RunFolder(Path(scratch, place, folder_name(point))) for place in ("alone", "sweep"))
            stated = [f"--set={key}={value}" for key, value in point.items()]
            one_by_one_s += timed([JAMWATCH, "run", *scenario, *stated, "--out", alone.path])
            alike.append(np.array_equal(load_model(alone.model).members, load_model(swept.model).members))
    remark = f"{sum(alike)} of {len(alike)} runs end with the same weights both ways"
    return bench.publish("sweep", HEADINGS, [ratio("Three seeds by two settings", one_by_one_s, sweep_s, remark)])
