"""Recordings as recorders leave them, behind one opener."""

from station.recordings.facts import Facts, StationSettings
from station.recordings.finding import find_recordings
from station.recordings.opener import open_recording
from station.recordings.recording import BadSnapshot, Recording, Snapshot

__all__ = ["BadSnapshot", "Facts", "Recording", "Snapshot", "StationSettings", "find_recordings", "open_recording"]
