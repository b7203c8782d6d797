"""`jamwatch bench coverage`: which jammers a model finds and names, by kind, parameter, JNR and receiver.

Each case is one recording: clean sky, the jammer, and clean sky again. It is tried with and without a station's floor.
"""

from collections.abc import Callable, Sequence
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

from common.classes import NONE
from common.parallel import in_threads
from common.seeds import generator
from common.signals import from_db
from scenarios.benchmarks.bench import Bench, check_only
from scenarios.benchmarks.waveforms import FRONT_ENDS, FULL_BAND, KINDS, FrontEnd
from station.data.cache import compute
from station.events.detection import usable_chunks
from station.events.pipeline import Pipeline
from station.events.source import Item, Source
from station.floor import learn_floor
from station.inference.calibration import Calibration
from station.inference.classifier import Classifier
from station.inference.threshold import DEFAULT_THRESHOLD
from station.recordings import Facts, Recording, open_recording

JNRS_DB, PLAIN_DB = (-5, 0, 10, 20, 30), 10
CLEAN, JAMMED, LABELLED = 6, 8, 32  # snapshots: on either side, between, and for the station's floor


class Outcome(NamedTuple):
    kind: str
    value: float
    jnr_db: int
    receiver: FrontEnd
    station: bool
    found: bool  # It gave an event.
    named: bool  # It gave one event, of the right class.
    detected: float  # the share of its snapshots
    false_alarms: float  # the share of the clean ones


def coverage(bench: Bench, run: Path, seed: int, only: Sequence[str] = ()) -> str:
    check_only(only, KINDS, "kind")
    bench.out.mkdir(parents=True, exist_ok=True)
    outcomes = [each for receiver in FRONT_ENDS for each in outcomes_of(run, receiver, only or list(KINDS), seed)]
    _plot(outcomes).savefig(bench.out / "coverage.png", dpi=80)
    plain = [each for each in outcomes if each.jnr_db >= PLAIN_DB]
    groups = {kind: [each for each in plain if each.kind == kind] for kind in only or KINDS}
    groups[f"**All, from {PLAIN_DB} dB**"] = plain
    groups |= {f"All, at {jnr_db} dB": [each for each in outcomes if each.jnr_db == jnr_db] for jnr_db in JNRS_DB[:2]}
    rows = [
        [name, *(_both(group, figure) for figure in ("found", "named", "detected", "false_alarms"))]
        for name, group in groups.items()
    ]
    headings = ["Without; with a station, %", "Found", "Named", "Snapshots detected", "False alarms"]
    return bench.publish("coverage", headings, rows)


def outcomes_of(run: Path, receiver: FrontEnd, kinds: Sequence[str], seed: int) -> list[Outcome]:
    """Gain control hides noise that fills the band, so that is tried on receivers without."""
    unknown, known = Classifier(run), Classifier(run)
    with TemporaryDirectory() as scratch:

        def recorded(name: str, jammer: np.ndarray, rng: np.random.Generator) -> Recording:
            receiver.record(jammer, rng).tofile(path := Path(scratch) / f"{name}.cs16")
            facts = Facts(sample_rate_hz=receiver.rate_hz, snapshot_s=receiver.samples / receiver.rate_hz)
            return open_recording(path, facts)

        def passes(case: tuple[str, float]) -> list[Recording]:
            rng = generator(seed, "coverage", receiver, *case)
            jammer = np.pad(receiver.receive(KINDS[case[0]], case[1], JAMMED, rng), [(CLEAN, CLEAN), (0, 0)])
            return [recorded(f"{case[1]} {jnr_db}", jammer * from_db(jnr_db) ** 0.5, rng) for jnr_db in JNRS_DB]

        sky = recorded("sky", np.zeros((LABELLED, receiver.samples), complex), generator(seed, "sky", receiver))
        views = compute([(sky, snapshot) for snapshot in sky.snapshots])[0]["views"]
        floor = learn_floor(views[:0], views).level_db.tolist(), unknown.floor("").grain
        known.calibration = Calibration(threshold=DEFAULT_THRESHOLD, floors={sky.snapshots[0].receiver: floor})

        outcomes = []
        for kind in (kind for kind in kinds if not (kind == FULL_BAND and receiver.agc)):
            cases = [(kind, value) for value in KINDS[kind].values]
            for (_, value), recordings in zip(cases, in_threads(passes, cases), strict=True):
                for jnr_db, recording in zip(JNRS_DB, recordings, strict=True):
                    [(items, records)] = usable_chunks([Source.of(recording, "")])
                    for classifier in (unknown, known):
                        figures = _judged(items, records, classifier, KINDS[kind].names)
                        outcomes.append(Outcome(kind, value, jnr_db, receiver, classifier is known, *figures))
    return outcomes


def _judged(
    items: list[Item], records: np.ndarray, classifier: Classifier, names: Sequence[str]
) -> tuple[bool, bool, float, float]:
    pipeline = Pipeline(None)
    alarms = np.array([decision.label != NONE for decision in pipeline.look(classifier, items, records)])
    pipeline.tracker.finish(pipeline.rule)
    labels = [event.label for event in pipeline.tracker.take()]
    named = len(labels) == 1 and labels[0] in names
    return bool(labels), named, alarms[CLEAN:-CLEAN].mean(), np.mean([alarms[:CLEAN], alarms[-CLEAN:]])


def _share(outcomes: Sequence[Outcome], figure: str) -> float:
    return 100 * float(np.mean([getattr(each, figure) for each in outcomes])) if outcomes else np.nan


def _both(outcomes: Sequence[Outcome], figure: str) -> str:
    shares = (_share([each for each in outcomes if each.station == station], figure) for station in (False, True))
    return "; ".join(f"{share:.1f}" for share in shares)


def _plot(outcomes: Sequence[Outcome]) -> Figure:
    kinds = list(dict.fromkeys(each.kind for each in outcomes))
    by: dict[str, tuple[Callable[[Outcome], object], Sequence[object]]] = {
        "JNR, dB": (lambda each: each.jnr_db, JNRS_DB),
        f"parameter, from {PLAIN_DB} dB": (lambda each: KINDS[each.kind].values.index(each.value), range(4)),
        f"receiver, from {PLAIN_DB} dB": (lambda each: each.receiver, FRONT_ENDS),
    }
    figure = Figure(figsize=(15, 2 * (0.27 * len(kinds) + 1.3)), layout="constrained")
    grid = figure.subplots(2, len(by), sharex="col", sharey=True, width_ratios=[4, 7, 11])
    for (figure_name, (title, (key, columns))), axes in zip(
        product(("found", "named"), by.items()), grid.flat, strict=True
    ):
        cells: dict[tuple[str, object], list[Outcome]] = {cell: [] for cell in product(kinds, columns)}
        for each in outcomes:
            cells[each.kind, key(each)] += [each] * (columns is JNRS_DB or each.jnr_db >= PLAIN_DB)
        shares = np.reshape([_share(cell, figure_name) for cell in cells.values()], (len(kinds), -1))
        image = axes.imshow(shares, cmap="RdYlBu", vmin=0, vmax=100, aspect="auto")
        for (row, column), share in np.ndenumerate(shares):
            value = f"{KINDS[kinds[row]].values[column]:g}: " if isinstance(columns, range) else ""
            colour = "black" if 15 < share < 85 else "white"
            axes.text(
                column, row, f"{value}{share:.0f}" * bool(share >= 0), ha="center", va="center", size=8, color=colour
            )
        ticks = [] if isinstance(columns, range) else [str(column).replace(", ", "\n") for column in columns]
        axes.set_xticks(range(len(ticks)), ticks, fontsize=8)
        axes.set_title(f"{figure_name.capitalize()} by {title}", fontsize=10)
    names = [f"{kind} ({KINDS[kind].parameter})" for kind in kinds]
    for axes in grid[:, 0]:
        axes.set_yticks(range(len(kinds)), names, fontsize=8)
    figure.colorbar(image, ax=grid, label="% of recordings", fraction=0.02)
    return figure
