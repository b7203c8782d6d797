"""What a recording or a station folder holds, as plain data and as text."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from common.errors import InputError
from station.data.folder import LABELS_FILE, TRUTH_FILE, Entry, Survey
from station.data.labels import SPLITS
from station.recordings import BadSnapshot, Recording, Snapshot
from station.recordings.facts import SETTINGS_FILE
from station.recordings.finding import recordings_among, walk
from station.recordings.formats.npy import SpectrogramRecording
from station.recordings.formats.sigmf import DATA
from station.recordings.iq import MIN_SNAPSHOT_SAMPLES, IqRecording
from station.recordings.spectrum import peaks, spread

UNLABELLED = "unlabelled"
_OWN = (LABELS_FILE, TRUTH_FILE, SETTINGS_FILE)
CHECKED_SAMPLES = 2**26  # Of a single recording, so that the answer comes at once. A folder is checked in full.


def describe_recording(recording: Recording) -> dict[str, Any]:
    """Raises InputError if the samples that it checks cannot be used."""
    iq = recording if isinstance(recording, IqRecording) else None
    snapshots = iq.cuts if iq else recording.snapshots
    most = max(len(snapshots) * CHECKED_SAMPLES // recording.samples, 1)
    checked = [snapshots[i] for i in spread(len(snapshots), most)]
    problems, left_out = _unreadable(recording, checked, verify=len(checked) == len(snapshots))
    if problems:
        raise InputError("\n".join(problems))
    counts: Counter[str] = Counter()
    counts.update(snapshot.receiver for snapshot in (() if iq else snapshots))
    for capture in iq.captures if iq else ():
        counts[capture.stream.receiver] += capture.snapshot_count
    found = peaks(recording)
    strongest = max(found.values(), key=lambda peak: peak.above_median_db, default=None)
    too_short = [] if snapshots else [f"too short to classify: a snapshot needs {MIN_SNAPSHOT_SAMPLES:,} samples"]
    return {
        "file": str(recording.path),
        "format": recording.format,
        "kind": recording.kind,
        "samples": recording.samples,
        "shape": recording.array.shape if isinstance(recording, SpectrogramRecording) else None,
        "sample_rate_hz": recording.sample_rate_hz,
        "center_hz": recording.center_hz,
        "duration_s": round(iq.cuts.starts_s[-1] if iq else snapshots[-1].start_s + snapshots[-1].duration_s, 12),
        "captures": len(iq.captures) if iq else None,
        "snapshots": len(snapshots),
        "snapshots_checked": len(checked),
        "peak_offset_hz": strongest and strongest.offset_hz,
        "receivers": [
            {
                "receiver": receiver,
                "snapshots": counts[receiver],
                "peak_offset_hz": peak.offset_hz,
                "peak_above_median_db": peak.above_median_db,
            }
            for receiver, peak in found.items()
        ],
        "annotations": Counter(annotation.text for annotation in recording.annotations),
        "notes": [*recording.notes, *recording.doubts, *left_out, *too_short],
    }


def check_samples(found: Survey) -> Survey:
    """`found`, with what only reading every snapshot shows, and the doubts about formats."""
    problems, notes = list(found.problems), list(found.notes)
    for recording in found.station.recordings:
        faults, left_out = _unreadable(recording, recording.snapshots, verify=True)
        problems += faults
        notes += (f"{recording.path}: {note}" for note in (*recording.doubts, *left_out))
    return replace(found, problems=problems, notes=notes)


def _unreadable(recording: Recording, snapshots: Sequence[Snapshot], verify: bool) -> tuple[list[str], list[str]]:
    """Problems, and notes. A bad snapshot costs only itself, unless all are bad."""
    first, count = "", 0
    try:
        for snapshot in snapshots:
            try:
                recording.read(snapshot)
            except BadSnapshot as error:
                first, count = first or str(error), count + 1
        if verify:
            recording.verify()
    except InputError as error:
        return [str(error)], []
    if count and count == len(snapshots):
        return [f"{first} (none of its snapshots can be used)"], []
    cause = first.removeprefix(f"{recording.path}: ")
    return [], [f"{count:,} of {len(snapshots):,} snapshots cannot be used, and are left out: {cause}"] * bool(count)


def describe_folder(found: Survey) -> dict[str, Any]:
    station = found.station
    files = list(walk(station.path))
    read = {*recordings_among(files), *(file for recording in station.recordings for file in recording.files)}
    others = [file for file in files if file not in read and file.suffix != DATA]
    return {
        "folder": str(station.path),
        "kind": station.kind if station.recordings else None,
        "recordings": len(station.recordings),
        "formats": Counter(recording.format for recording in station.recordings),
        "snapshots": len(station.entries),
        "receivers": Counter(entry.snapshot.receiver for entry in station.entries),
        "counts": _counts(station.entries, station.settings.labels),
        "other_files": [str(file.relative_to(station.path)) for file in others if file.name.lower() not in _OWN],
        "notes": found.notes,
        "problems": found.problems,
    }


def _counts(entries: Sequence[Entry], labels: Sequence[str]) -> dict[str, dict[str, int]]:
    counts = Counter((entry.label, entry.test) for entry in entries)
    return {
        label or UNLABELLED: dict(zip(SPLITS, (counts[label, False], counts[label, True]), strict=True))
        for label in (*labels, None)
        if counts[label, False] or counts[label, True]
    }


def recording_text(summary: dict[str, Any]) -> str:
    rate_hz, center_hz, shape = summary["sample_rate_hz"], summary["center_hz"], summary["shape"]
    checked = f" ({summary['snapshots_checked']:,} checked)" * (summary["snapshots_checked"] < summary["snapshots"])
    rows = [
        ("format", summary["format"]),
        ("shape", " x ".join(map(str, shape))) if shape else ("samples", f"{summary['samples']:,}"),
        ("sample rate", f"{rate_hz / 1e6:.9g} MS/s" if rate_hz else "not stated"),
        ("centre", f"{center_hz / 1e6:.9g} MHz" if center_hz else "not stated"),
        ("duration", f"{summary['duration_s']:.6g} s"),
        ("captures", summary["captures"] and f"{summary['captures']:,}"),
        ("snapshots", f"{summary['snapshots']:,}{checked}"),
        *(
            ("peak", _peak_text(receiver))
            for receiver in summary["receivers"]
            if receiver["peak_offset_hz"] is not None
        ),
        ("annotations", _tally(summary["annotations"])),
        *(("note", note) for note in summary["notes"]),
    ]
    return _block(summary["file"], rows)


def _peak_text(receiver: dict[str, Any]) -> str:
    offset_mhz, height_db = receiver["peak_offset_hz"] / 1e6, receiver["peak_above_median_db"]
    return f"{offset_mhz:+.4f} MHz, {height_db:.1f} dB above the median ({receiver['receiver']})"


def folder_text(summary: dict[str, Any]) -> str:
    others = summary["other_files"]
    rows = [
        ("recordings", _tally(summary["formats"]) or "0"),
        ("snapshots", f"{summary['snapshots']:,}"),
        *(("receiver", f"{receiver}: {count:,}") for receiver, count in summary["receivers"].items()),
        ("not read", ", ".join(others[:8]) + f" and {len(others) - 8:,} more" * (len(others) > 8)),
        *(("note", note) for note in summary["notes"]),
    ]
    width = max(map(len, [*summary["counts"], UNLABELLED]))
    table = [
        f"  {'class':{width}}{'train':>11}{'test':>11}",
        *(f"  {label:{width}}{count['train']:11,}{count['test']:11,}" for label, count in summary["counts"].items()),
    ]
    return "\n".join([_block(summary["folder"], rows), *(["", *table] if summary["counts"] else [])])


def _tally(counts: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in counts.items())


def _block(title: str, rows: Iterable[tuple[str, Any]]) -> str:
    return "\n".join([title, *(f"  {name:13}{value}" for name, value in rows if value)])
