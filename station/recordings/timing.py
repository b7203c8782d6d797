"""Whether a recording's snapshots follow one another without a break, and when it began."""

from station.recordings.clock import utc_in_name
from station.recordings.iq import IqRecording
from station.recordings.recording import Recording


def is_unbroken(recording: Recording) -> bool:
    return not isinstance(recording, IqRecording) or len(recording.captures) == 1


def began_utc_s(recording: Recording) -> float | None:
    """By its name, which dates every snapshot only if there is no break."""
    return utc_in_name(recording.path) if is_unbroken(recording) else None
