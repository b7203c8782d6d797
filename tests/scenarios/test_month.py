"""The world and the scoring of `jamwatch bench month`."""

from types import SimpleNamespace

import numpy as np

from scenarios.benchmarks.day import MIDNIGHT_S, Pass
from scenarios.benchmarks.month.road import DAY_S, NEW_TYPE, sbf_block
from scenarios.benchmarks.month.table import column, tally
from scenarios.simulator.world import Moment
from station.recordings import open_recording
from station.recordings.clock import utc_text


def test_a_block_reads_back_with_its_samples_and_its_time(tmp_path):
    samples = np.random.default_rng(0).integers(-99, 99, 2 * 4001, np.int8)
    (path := tmp_path / "a.sbf").write_bytes(sbf_block(samples, 4.001e6, MIDNIGHT_S + 5))
    (snapshot,) = (recording := open_recording(path)).snapshots
    assert snapshot.utc_s == MIDNIGHT_S + 5
    np.testing.assert_array_equal(recording.read(snapshot).view(np.float32) * 128, samples)


def test_errors_by_hand():
    def event(second, label):
        return SimpleNamespace(start_utc=utc_text(MIDNIGHT_S + second), duration_s=2, label=label, detections=2)

    cars = [(0, "chirp", 5), (100, "chirp", 5), (200, "noise", 5), (300, NEW_TYPE, 5), (400, "chirp", -5)]
    passes = [Pass(second, [Moment(label, jnr_db=jnr_db)] * 4) for second, label, jnr_db in cars]
    events = [event(1, "chirp"), event(201, "chirp"), event(301, "unknown"), event(500, "chirp")]
    counts = tally(passes, [*events, event(600, "change"), event(DAY_S, "chirp")], range(1))
    assert list(column(counts).values()) == ["4, 1", "**100.0**", "1, 0", "1, 1", "1", "30.0%", "1"]
