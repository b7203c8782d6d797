"""A simulated station on disk: SigMF recordings, `labels.csv`, and `truth.csv` for the scorer."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from common.errors import InputError
from common.parallel import in_threads
from common.seeds import generator
from common.settings.scenario import Simulated, StationKind
from scenarios.simulator.jammers import L1_HZ
from scenarios.simulator.world import Session, highway, indoor
from station.data.folder import LABELS_FILE, TRUTH_FILE
from station.data.table import write_table
from station.recordings.formats.sigmf import DATA, META
from station.recordings.formats.sigmf_writer import capture_keys, metadata


def simulate_station(folder: Path, kind: StationKind, size: Simulated, seed: int) -> None:
    """Write a station whose world follows from `seed` and the folder's name."""
    if folder.exists():
        raise InputError(f"{folder} exists already: choose another folder")
    folder.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".", dir=folder.parent) as scratch:  # The folder appears whole, or not at all.
        _write_station(Path(scratch) / folder.name, kind, size, seed)
        (Path(scratch) / folder.name).rename(folder)


def _write_station(folder: Path, kind: StationKind, size: Simulated, seed: int) -> None:
    folder.mkdir()
    if size.new_type and kind == "highway":
        (folder / "station.toml").write_text(f'new_classes = ["{size.new_type}"]\n')
    world = indoor if kind == "indoor" else highway
    sessions = [session for session in world(size, generator(seed, "world", folder.name)) if session.moments]
    in_threads(
        lambda each: write_recording(
            folder, folder.name, each, generator(seed, "samples", folder.name, each.name), each.first_utc_s
        ),
        sessions,
    )

    rows = [row for session in sessions for row in _rows(session) if row["label"]]
    write_table(folder / LABELS_FILE, (row for row in rows if row["split"] != "unlabelled"), "split")
    write_table(folder / TRUTH_FILE, rows, "jnr_db")


def _rows(session: Session) -> Iterator[dict[str, str]]:
    duration_s = session.receiver.count / session.receiver.rate_hz
    for index, moment in enumerate(session.moments):
        yield {
            "file": session.name + META,
            "label": moment.label,
            "start_s": f"{index * duration_s:.7f}",
            "end_s": f"{(index + 1) * duration_s:.7f}",
            "split": "train" if moment.labelled else session.split,
            "jnr_db": "" if moment.jnr_db is None else f"{moment.jnr_db:.2f}",
        }


def write_recording(
    folder: Path, station: str, session: Session, rng: np.random.Generator, first_utc_s: float | None = None
) -> None:
    """One capture for each snapshot, since time passes between them: a second, where there is a clock."""
    receiver, captures = session.receiver, []
    with (folder / (session.name + DATA)).open("wb") as file:
        for index, moment in enumerate(session.moments):
            file.write(session.record(moment, rng).tobytes())
            captures.append(capture_keys(index * receiver.count, L1_HZ, first_utc_s and first_utc_s + index))
    format, hardware = "ci8" if receiver.bits <= 8 else "ci16_le", f"{station} {receiver.name}, {receiver.bits} bits"
    text = metadata(format, receiver.rate_hz, hardware, captures, recorder="jamwatch simulator")
    (folder / (session.name + META)).write_text(text)
