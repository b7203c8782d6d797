"""Train the built-in model on simulation alone, and put it in the package.

python scenarios/scripts/train_builtin.py [KEY=VALUE ...]
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

import jamwatch
from common.builtin import builtin_run
from common.model.file import Model, load_model, save_model
from scenarios.runner.loading import parse_overrides

MOST_BYTES = 6_000_000
SETTINGS: dict[str, Any] = {
    "stations": [{"name": "lab", "kind": "indoor"}],
    "rounds": 0,
    "width": 0.25,
    "members": 4,
    "seed": 0,
    "pretraining.steps": 2000,
}


def train_builtin(out: Path, **settings: Any) -> None:
    with TemporaryDirectory() as scratch:
        run = jamwatch.run("indoor-to-highway", Path(scratch, "run"), flower=False, **SETTINGS | settings)
        model = load_model(run.model)
    halved = [flat.astype(np.float16) for flat in model.members]
    if (size := sum(flat.nbytes for flat in halved)) > MOST_BYTES:
        sys.exit(f"the model takes {size:,} bytes, and the package has room for {MOST_BYTES:,}")
    if not np.isfinite(halved).all():
        sys.exit("some weights are too large for float16")
    save_model(Model(model.card, halved), out)


if __name__ == "__main__":
    train_builtin(builtin_run().model, **parse_overrides(sys.argv[1:]))
    print(builtin_run().model)
