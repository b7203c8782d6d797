"""GNSS monitoring stations that learn to find jammers together.

import jamwatch

run = jamwatch.run("indoor-to-highway", width=0.25)
for answer in jamwatch.classify(run.path, "drive.sigmf-meta"):
    print(answer.start_s, answer.label)
"""

from common.errors import InputError, RunError
from jamwatch.api import Run, classify, open_run, run, simulate

__all__ = ["InputError", "Run", "RunError", "classify", "open_run", "run", "simulate"]
