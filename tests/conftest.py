import os
import subprocess
import sys
from pathlib import Path

import pytest

import jamwatch
from common.offline import FLOWER

os.environ.update(FLOWER)

TINY = """
width = 0.125
members = 2
rounds = 2
simulated = { indoor = 160, receivers = 4, clean_labels = 12, unlabelled = 40, test = 40, jammed_share = 0.2 }
pretraining.steps = 20
gate.models = false  # A model this raw would be held back at random.
training = { steps = 3, batch = 16 }
stations = [{ name = "lab", kind = "indoor" }, { name = "west" }, { name = "east" }]
"""


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """A scenario file that runs in seconds. It shows that things work, not that they work well."""
    path = tmp_path_factory.mktemp("scenario") / "tiny.toml"
    path.write_text(TINY)
    return path


@pytest.fixture(scope="session")
def tiny_run(tiny, tmp_path_factory):
    """That scenario, as a plain loop. Tests must not change it."""
    return jamwatch.run(tiny, tmp_path_factory.mktemp("plain") / "run", flower=False, quiet=True)


@pytest.fixture(scope="session")
def cli():
    def call(*arguments, **options):
        command = [Path(sys.executable).with_name("jamwatch"), *map(str, arguments)]
        return subprocess.run(command, capture_output=True, text=True, timeout=240, **options)

    return call
