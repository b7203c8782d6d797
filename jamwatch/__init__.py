"""GNSS monitoring stations that learn to find jammers together.

import jamwatch

run = jamwatch.run("indoor-to-highway", width=0.25)
for event in jamwatch.find_events(run.path, "drive.sigmf-meta"):
    print(event.start_utc, event.label)
"""

from common.errors import InputError, RunError
from jamwatch.api import Run, classify, find_events, open_run, run, simulate

__all__ = ["InputError", "Run", "RunError", "classify", "find_events", "open_run", "run", "simulate"]
