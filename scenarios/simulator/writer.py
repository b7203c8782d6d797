"""A simulated station on disk: SigMF recordings, `labels.csv`, and `truth.csv` for the scorer."""

import csv
import json
from pathlib import Path
from tempfile import TemporaryDirectory

from common.errors import InputError
from common.parallel import in_threads
from common.scenario import Simulated, StationKind
from common.seeds import generator
from scenarios.simulator.jammers import L1_HZ
from scenarios.simulator.world import Session, highway, indoor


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
    in_threads(lambda session: _write_recording(folder, session, seed), sessions)

    labels: list[tuple[object, ...]] = [("file", "label", "start_s", "end_s", "split")]
    truth: list[tuple[object, ...]] = [("file", "label", "start_s", "end_s", "jnr_db")]
    for session in sessions:
        duration_s = session.receiver.count / session.receiver.rate_hz
        for index, moment in enumerate(session.moments):
            span = f"{index * duration_s:.7f}", f"{(index + 1) * duration_s:.7f}"
            row = f"{session.name}.sigmf-meta", moment.label, *span
            truth.append((*row, "" if moment.jnr_db is None else f"{moment.jnr_db:.2f}"))
            if session.split != "unlabelled":
                labels.append((*row, session.split))
    for name, rows in (("labels.csv", labels), ("truth.csv", truth)):
        with (folder / name).open("w", newline="") as file:
            csv.writer(file).writerows(rows)


def _write_recording(folder: Path, session: Session, seed: int) -> None:
    """One capture for each snapshot, since time passes between them."""
    receiver, rng = session.receiver, generator(seed, "samples", folder.name, session.name)
    with (folder / f"{session.name}.sigmf-data").open("wb") as file:
        for moment in session.moments:
            file.write(session.record(moment, rng).tobytes())
    meta = {
        "global": {
            "core:version": "1.2.0",
            "core:datatype": "ci8" if receiver.bits <= 8 else "ci16_le",
            "core:sample_rate": receiver.rate_hz,
            "core:hw": f"{folder.name} {receiver.name}, {receiver.bits} bits",
            "core:description": "Simulated by jamwatch",
        },
        "captures": [
            {"core:sample_start": index * receiver.count, "core:frequency": L1_HZ}
            for index in range(len(session.moments))
        ],
        "annotations": [],
    }
    (folder / f"{session.name}.sigmf-meta").write_text(json.dumps(meta))
