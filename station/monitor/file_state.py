"""What a recording that is still being written holds so far, and whether it is one that has been read before."""

from bisect import bisect_left
from hashlib import sha256

from station.recordings import BadSnapshot, Recording
from station.recordings.clip import Clip
from station.recordings.iq import MIN_SNAPSHOT_SAMPLES, IqRecording

PROBES = 1024
TAIL_SAMPLES = 64


def whole_snapshots(recording: Recording, whole: bool) -> int:
    """A short capture is one short snapshot, but only once it is known to stay short."""
    count = len(recording.snapshots)
    if whole or not isinstance(recording, IqRecording):
        return count
    last = recording.captures[-1]
    return count - (MIN_SNAPSHOT_SAMPLES <= last.samples < last.stream.snapshot_samples)


def written_snapshots(recording: Recording, done: int, count: int, whole: bool) -> int:
    """Where the zeros begin that end the first `count` snapshots: a file may be made first, and filled later.

    Zeros may lie in the middle too, so the search steps back from the end before it bisects.
    """

    def is_blank(index: int) -> bool:
        return _is_blank(recording, index, whole)

    step = max((count - done) // PROBES, 1)
    low = next((index + 1 for index in range(count - 1, done - 1, -step) if not is_blank(index)), done)
    return bisect_left(range(count), True, min(low, count), min(low + step, count), key=is_blank)


def _is_blank(recording: Recording, index: int, whole: bool) -> bool:
    """While a file changes, a snapshot is not written until its end is."""
    if not isinstance(recording, IqRecording):
        try:
            return not recording.read(recording.snapshots[index]).size
        except BadSnapshot:
            return True
    number, first_sample = recording.cuts.locate(index)
    length = recording.captures[number].snapshot_samples
    count = length if whole else TAIL_SAMPLES
    return not recording.stored(number, first_sample + length - count, count).any()


def fingerprint(recording: Recording) -> str:
    """Stays the same while a file grows or is renamed, and changes when another takes its place."""
    first = recording.snapshots[0]
    if isinstance(recording, IqRecording):
        return digest(recording.stored(first.capture, 0, MIN_SNAPSHOT_SAMPLES).tobytes())
    return digest(Clip.of(recording, first).data)


def layout(recording: Recording) -> str:
    """Changes when the same bytes are read as other snapshots."""
    if not isinstance(recording, IqRecording):
        return recording.format
    stream = recording.captures[0].stream
    facts = stream.sample_rate_hz, stream.snapshot_samples, stream.if_hz, stream.channel
    return digest(repr((stream.format, stream.datatype.q_first, *facts)).encode())


def digest(data: bytes) -> str:
    return sha256(data).hexdigest()[:16]
