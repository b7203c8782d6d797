"""Reports made up on the spot."""

import time

from common.protocol.status_report import Cursor, ReportedEvent, Status, StatusReport

MONDAY_S = 1_740_960_000  # 2025-03-03T00:00:00Z
POSITIONS = {"north": (49.10, 11.0), "middle": (49.05, 11.0), "south": (49.00, 11.0)}  # 5.56 km apart


def event(id=1, after_s=0, period_us=10.0, **other):
    """A sweeper from 1574.42 to 1578.42 MHz, so many seconds into the Monday."""
    values = {
        **{"id": id, "start_utc_s": MONDAY_S + after_s, "duration_s": 10, "label": "chirp", "confidence": 1},
        **{"peak_jnr_db": 10, "center_hz": None, "offset_hz": 1e6, "bandwidth_hz": 4e6, "ongoing": False},
        **{"sweep_period_s": period_us and period_us * 1e-6, "receiver": "20 MS/s, 1575.42 MHz", "model": "abc"},
    }
    return ReportedEvent(**values | other)


def status(state="ok", **other):
    now_s = time.time()
    receiver = {"state": state, "heard_utc_s": now_s, "answered": 1, "skipped": 0, "level_db": -20}
    values = {"sent_utc_s": now_s, "updated_utc_s": now_s, "monitor": "found", "receivers": {"20 MS/s": receiver}}
    return Status(**values | other)


def report(*events, **other):
    return StatusReport(**{"status": status(), "after": Cursor(store="a"), "revision": 1, "events": events} | other)
