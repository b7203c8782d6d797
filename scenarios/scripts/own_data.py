"""Arrays and classes of your own: two stations, each with a stack of spectrograms of which some are labelled.

python scenarios/scripts/own_data.py FOLDER [KEY=VALUE ...]
"""

import sys
from pathlib import Path

import numpy as np

import jamwatch
from scenarios.runner.loading import parse_overrides

SHAPES = {"none": np.zeros((64, 64)), "tone": np.eye(64)[:, [20] * 64], "ramp": np.eye(64)}
STATION = """
format = "spectrogram-db"
snapshot_s = 0.001
new_classes = ["tone", "ramp"]
"""
SCENARIO = """
classes = ["none", "tone", "ramp"]
width = 0.25
rounds = 3
pretraining.steps = 200
stations = [{ name = "north", data = "north" }, { name = "south", data = "south" }]
"""


def write_station(folder: Path, rng: np.random.Generator) -> None:
    """Put your own arrays in place of `x`, (snapshots, frequencies, times) in dB, and their names in place of `y`."""
    y = rng.choice(list(SHAPES), 150)
    x = 10 * np.log10([rng.exponential(1, (64, 64)) + 100 * SHAPES[name] for name in y])
    folder.mkdir(parents=True)
    np.save(folder / "x.npy", x)
    (folder / "station.toml").write_text(STATION)
    rows = [f"x.npy,{index},{name},{'train' if index < 30 else 'test'}" for index, name in enumerate(y[:90])]
    (folder / "labels.csv").write_text("\n".join(["file,index,label,split", *rows]))


if __name__ == "__main__":
    root = Path(sys.argv[1])
    for seed, name in enumerate(("north", "south")):
        write_station(root / name, np.random.default_rng(seed))
    (root / "scenario.toml").write_text(SCENARIO)
    run = jamwatch.run(root / "scenario.toml", root / "run", flower=False, **parse_overrides(sys.argv[2:]))
    print({name: station.final.errors for name, station in run.results.stations.items() if station.final})
