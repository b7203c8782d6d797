"""`jamwatch bench real`: results on recordings made by other people."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from common.classes import NONE
from common.metrics import Score
from common.model.file import load_model
from common.run_folder import RunFolder
from common.seeds import generator
from common.settings.scenario import StationSpec
from scenarios.benchmarks.bench import Bench, Settings, spread
from scenarios.benchmarks.trial import Rows, baseline_score, final_score, read_rows
from station.data.dataset import open_dataset
from station.data.table import write_table
from station.events.detection import answers
from station.inference.classifier import Classifier
from station.inference.decision import interference
from station.inference.ensemble import Ensemble
from station.recordings import Facts, open_recording

IQ_FILES = {
    "jammer/JammerData.bin": Facts(format="ci8", sample_rate_hz=10e6),
    "sky/L1_20211202_084700_4MHz_IQ.bin": Facts(format="ci8", sample_rate_hz=4e6),
    "sky/L1_20211201_054600_24MHz_I.bin": Facts(format="ri8", sample_rate_hz=24e6, if_hz=6e6),
    "sky/L6_20211125_004000_12MHz_IQ.bin": Facts(format="ci8", sample_rate_hz=12e6),
}
STATIONS = 3
LABELS_PER_CLASS = 5
TEST_SHARE = 0.3
RECALL = 0.9


def real_iq(bench: Bench, recordings: Path, run: Path) -> str:
    """What a run's model, with no station given, says of each file."""
    classifier, rows = Classifier(run), []
    for name, facts in IQ_FILES.items():
        counts = Counter(answer.label for answer in answers(classifier, [open_recording(recordings / name, facts)]))
        rows.append([name, ", ".join(f"{count} {label}" for label, count in counts.most_common())])
    return bench.publish("real-iq", ["File", "Answers"], rows)


def waterfalls(bench: Bench, folder: Path, seeds: Sequence[int]) -> str:
    """Three stations dealt from one labelled folder, with no indoor station. Each seed is another split.

    Labels-only takes most of the time, and `--set baselines=false` leaves it out.
    """
    scores: dict[str, list[Score]] = {"always-none": [], "labels-only": [], "tuned, federated": []}
    if not (baselines := bench.overrides.get("baselines", True)):
        del scores["labels-only"]
    at_recall: list[float] = []
    for seed in seeds:
        stations = _deal(folder, bench.out / f"split-{seed}" / "stations", seed)
        metrics = bench.run(f"split-{seed}/run", stations, {"seed": seed, "baselines": baselines})
        for name, found in scores.items():
            found.append(final_score(metrics) if name.startswith("tuned") else baseline_score(metrics, name))
        at_recall.append(_false_alarms_at_recall(bench, f"split-{seed}/run", stations, seed))
    rows = [
        [
            name,
            spread([1 - score.errors / score.snapshots for score in found], scale=100),
            spread([score.recall for score in found], scale=100),
            spread([score.false_alarm_rate for score in found], scale=100),
            spread(at_recall, scale=100) if name.startswith("tuned") else "",
        ]
        for name, found in scores.items()
    ]
    headings = ["", "Right, %", "Recall, %", "False alarms, %", f"The same at {RECALL:.0%} recall"]
    return bench.publish("waterfalls", headings, rows)


def _false_alarms_at_recall(bench: Bench, place: str, stations: Sequence[Settings], seed: int) -> float:
    """One point of the ROC curve of all stations' test snapshots. No station uses its threshold."""
    ensemble, clean, jammed = Ensemble(load_model(RunFolder(bench.out / place).model)), list[float](), list[float]()
    for station in stations:
        dataset = open_dataset(StationSpec(**station), seed, bench.out / "cache")
        said = interference(ensemble.probabilities(dataset.inputs, dataset.test))
        for row, probability in zip(dataset.test, said, strict=True):
            (clean if dataset.entry(row).label == NONE else jammed).append(probability)
    return float(np.mean(np.array(clean) >= np.quantile(jammed, 1 - RECALL, method="lower")))


def _deal(source: Path, parent: Path, seed: int) -> list[dict[str, object]]:
    rows, rng = read_rows(source / "labels.csv"), generator(seed, "split")
    tables: list[Rows] = [[] for _ in range(STATIONS)]
    for label in sorted({row["label"] for row in rows}):
        files = rng.permutation([row["file"] for row in rows if row["label"] == label])
        for index, hand in enumerate(np.array_split(files, STATIONS)):
            tested = round(TEST_SHARE * len(hand))
            tables[index] += [{"file": file, "label": label, "split": "test"} for file in hand[:tested]]
            tables[index] += [{"file": file, "label": label} for file in hand[tested : tested + LABELS_PER_CLASS]]
            for file in (*hand, "station.toml"):
                if not (link := parent / f"station-{index + 1}" / file).exists():
                    link.parent.mkdir(parents=True, exist_ok=True)
                    link.symlink_to((source / file).resolve())
    for index, table in enumerate(tables):
        write_table(parent / f"station-{index + 1}" / "labels.csv", table, "split")
    return [{"name": folder.name, "data": folder} for folder in sorted(parent.iterdir())]
