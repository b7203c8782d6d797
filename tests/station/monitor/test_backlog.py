"""A monitor that cannot keep up, on a clock of the test's own."""

from pathlib import Path

import numpy as np
import pytest

from station.events.pipeline import Pipeline
from station.events.source import Source
from station.inference.classifier import Classifier
from station.monitor import backlog
from station.monitor.backlog import TURN_S, Backlog
from station.monitor.stream_source import BLOCK_S, Block
from station.recordings import Facts
from station.recordings.iq import Capture, bare_stream

STREAM = bare_stream(Path(), Facts(format="ci8", sample_rate_hz=4e6))


@pytest.fixture
def turns(samples, monkeypatch):
    """When each turn ends, and the turn, for a stream with a jammer from 10 s to 13 s."""
    monkeypatch.setattr(backlog, "GATHER_S", 0)
    clean, jammed = (Block.of(Capture(STREAM, 0, 28_000), np.frombuffer(samples(7 * each), np.uint8)) for each in ".+")

    def at(answers_per_s, stream_s=30):
        waiting, free_at_s, taken = Backlog(5000), 0.25, []
        for time_s in np.arange(0, stream_s, BLOCK_S).tolist():
            waiting.put(Source(jammed if 10 <= time_s < 13 else clean, "-", 1e9 + time_s, "arrival", time_s), 0)
            if time_s >= free_at_s:
                turn = waiting.take()
                waiting.fit(turn.held, took_s := turn.held / answers_per_s)
                taken.append((free_at_s := time_s + took_s, turn))
        return taken

    return at


def test_a_monitor_that_keeps_up_skips_nothing(turns):
    assert not any(turn.skipped for _, turn in turns(1100))


@pytest.mark.parametrize("answers_per_s", [80, 300, 800])
def test_a_slow_monitor_looks_at_every_second_soon_and_counts_the_rest(turns, answers_per_s):
    taken = turns(answers_per_s)
    times_s = [block.first_s for _, turn in taken for block in turn.blocks]
    assert np.diff(times_s).max() < 0.3
    assert max(end_s - turn.blocks[0].first_s for end_s, turn in taken) < 5 * TURN_S
    assert sum(turn.held for _, turn in taken) > 0.85 * answers_per_s * times_s[-1]
    assert all(turn.held + turn.skipped == 7 * turn.offered for _, turn in taken)


def test_a_pass_keeps_its_length_when_most_is_skipped(turns, run):
    pipeline, classifier = Pipeline(None), Classifier(run)
    for _, turn in turns(80, stream_s=18):
        pipeline.look(classifier, [(block, each) for block in turn.blocks for each in block.recording.snapshots])
    [finding] = pipeline.take(ongoing=True)
    assert (finding.event.start_s, finding.event.duration_s) == pytest.approx((10, 3), abs=0.3)


def test_what_can_wait_is_never_thinned(samples):
    block = Block.of(Capture(STREAM, 0, 28_000), np.frombuffer(samples("." * 7), np.uint8))
    waiting = Backlog(5000)
    for _ in range(700):
        waiting.put(Source(block, "-"), None)
    waiting.fit(200, 60)
    assert waiting.take().held == 4900
