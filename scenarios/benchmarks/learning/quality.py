"""`jamwatch bench quality` and `ablation`: methods side by side, on the same data and start."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import partial

import numpy as np
from matplotlib.figure import Figure
from scipy import ndimage

from common.classes import NONE
from common.metrics import JNR_STEP_DB, Score
from scenarios.benchmarks.bench import Bench, Settings, check_only
from scenarios.benchmarks.trial import LONG, PAPER, Trial, all_labelled, baseline_score, final_score
from station.data.dataset import Dataset
from station.floor import spectra
from station.learning.scoring import score
from station.spectrogram import WHOLE

Arm = Callable[[Trial], Score]
NO_INJECTION = {"pretraining.inject": False, "training.inject": False}
BAND_ROWS = 8
PLOTTED_UP_TO_DB = 15
ON_TOP: Settings = {"color": "black", "linewidth": 2.5, "zorder": 3}


def _learned(name: str, settings: Settings, trial: Trial) -> Score:
    return final_score(trial.run(name, settings))


def arms(settings: Mapping[str, Settings]) -> dict[str, Arm]:
    return {name: partial(_learned, name, own) for name, own in settings.items()}


def _baseline(name: str, trial: Trial) -> Score:
    return baseline_score(trial.run("baselines", {"rounds": 0, "baselines": True}), name)


def _from_scratch(name: str, settings: Settings, trial: Trial) -> Score:
    """An arm that changes pre-training too."""
    stations = [trial.lab, *trial.highways()]
    return final_score(trial.bench.run(f"{trial.path.name}/{name}", stations, {"seed": trial.seed, **settings}))


def _ceiling(trial: Trial) -> Score:
    return final_score(trial.run("ceiling", LONG, trial.relabelled("all-labelled", all_labelled)))


def energy_detector(trial: Trial) -> Score:
    """The classical baseline: an alarm when some band holds too much energy."""
    return Score.total(_detect(trial.dataset(station)) for station in trial.highways())


def _detect(dataset: Dataset) -> Score:
    """The threshold makes the fewest errors on the station's labels. An alarm names their commonest jammer."""
    labels, energy = dataset.labels[dataset.labelled], _excess_db(dataset, dataset.labelled)
    threshold = min(np.sort(energy), key=lambda level: np.sum((energy > level) != (labels != NONE)))
    [(commonest, _)] = Counter(labels[labels != NONE].tolist()).most_common(1)
    return score(dataset, [commonest if level > threshold else NONE for level in _excess_db(dataset, dataset.test)])


def _excess_db(dataset: Dataset, rows: np.ndarray) -> np.ndarray:
    """The loudest band over the quietest, after the floor. Total energy would say nothing behind an AGC."""
    inputs = dataset.inputs
    over_floor = spectra(inputs.views(rows)[:, WHOLE]) - inputs.floors[inputs.receiver[rows], WHOLE]
    return np.ptp(ndimage.uniform_filter1d(over_floor, BAND_ROWS), axis=1)


DEFAULT = arms({"tuned, federated": {}})
QUALITY: dict[str, Arm] = {
    "always-none": partial(_baseline, "always-none"),
    "energy detector": energy_detector,
    "indoor-only": partial(_baseline, "earlier run"),
    "labels-only": partial(_baseline, "labels-only"),
    **arms({"paper, alone": PAPER | {"federate": False}, "paper, federated": PAPER}),
    **arms({"FixMatch": {"method": "fixmatch"}}),
    **arms({"tuned, alone": {"federate": False, "averaging.indoor": False}}),
    **DEFAULT,
    "everything labelled": _ceiling,
}
ABLATION = (
    DEFAULT
    | {"no injected jammers": partial(_from_scratch, "no-injection", NO_INJECTION)}
    | arms(
        {
            "no transplanted jammers": {"training.transplant": False},
            "no harmless effects": {"training.harmless": False},
            "no augmentation": {"training.augment": False},
            "no balanced batches": {"training.balanced": False},
            "no outliers": {"training.odd_share": 0},
            "AdamW in place of Muon": {"training.optimizer": "adamw"},
            "no learning-rate decay": {"training.cooling": 0},
            "no vote": {"vote.rule": "off"},
            "no guard on the vote": {"vote.guarded": False},
        }
    )
)


def compare(bench: Bench, name: str, table: Mapping[str, Arm], seeds: Sequence[int], only: Sequence[str] = ()) -> str:
    check_only(only, table, "row")
    wanted = [arm for arm in table if arm in only or not only]
    by_seed = bench.each(lambda seed: {arm: table[arm](Trial(bench, seed)) for arm in wanted}, seeds)
    scores = {arm: [found[arm] for found in by_seed] for arm in wanted}
    _plot_detection(scores).savefig(bench.out / f"{name}.png", dpi=120)
    return bench.tabulate(name, scores)


def _plot_detection(scores: Mapping[str, list[Score]]) -> Figure:
    figure = Figure(figsize=(8, 4), layout="constrained")
    axes = figure.add_subplot(xlabel="jammer-to-noise ratio, dB", ylabel="jammers found, %")
    for arm, found in scores.items():
        total = Score.total(found)
        if bins := {edge: counts for edge, counts in total.found_by_jnr.items() if edge <= PLOTTED_UP_TO_DB}:
            shares = [100 * hits / jammed for hits, jammed in bins.values()]
            label = f"{arm} ({total.false_alarm_rate or 0:.2%})"
            style = ON_TOP if arm in DEFAULT else {}
            axes.plot([edge + JNR_STEP_DB / 2 for edge in bins], shares, "o-", markersize=4, label=label, **style)
    if axes.lines:
        figure.legend(loc="outside right center", frameon=False, title="method (false alarms)")
    axes.spines[["top", "right"]].set_visible(False)
    return figure
