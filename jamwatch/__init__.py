"""GNSS monitoring stations that learn to find jammers together.

import jamwatch

run = jamwatch.run("indoor-to-highway", width=0.25)
for event in jamwatch.find_events(run.path, "drive.sigmf-meta"):
    print(event.start_utc, event.label)
"""

from common.errors import InputError, RunError
from jamwatch.api import Run, classify, compare, find_events, open_run, run, simulate, sweep

__all__ = [
    "InputError",
    "Run",
    "RunError",
    "classify",
    "compare",
    "find_events",
    "open_run",
    "run",
    "simulate",
    "sweep",
]
