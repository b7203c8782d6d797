"""`jamwatch bench quality` and `jamwatch bench ablation`: methods side by side, on the same data and start."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

from matplotlib.figure import Figure

from common.metrics import Score
from scenarios.benchmarks.bench import Bench, Settings, check_only, spread
from scenarios.benchmarks.energy import energy_detector
from scenarios.benchmarks.trial import Rows, Trial, baseline_score, final_score
from station.scoring import JNR_STEP_DB

Arm = Callable[[Trial], Score]
PAPER = {"method": "paper", "rounds": 3}  # The paper finds three repetitions enough.
PLOTTED_UP_TO_DB = 15
ON_TOP: Settings = {"color": "black", "linewidth": 2.5, "zorder": 3}


def learned(name: str, settings: Settings, trial: Trial) -> Score:
    return final_score(trial.run(name, settings))


def arms(settings: Mapping[str, Settings]) -> dict[str, Arm]:
    return {name: partial(learned, name, own) for name, own in settings.items()}


def _baseline(name: str, trial: Trial) -> Score:
    return baseline_score(trial.run("baselines", {"rounds": 0, "baselines": True}), name)


def _all_labelled(labels: Rows, truth: Rows) -> Rows:
    return labels + [row for row in truth if row["file"].startswith("unlabelled")]


def _ceiling(trial: Trial) -> Score:
    return final_score(trial.run("ceiling", {}, trial.relabelled("all-labelled", _all_labelled)))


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
ABLATION = DEFAULT | arms(
    {
        "no injected jammers": {"training.inject": False},
        "no transplanted jammers": {"training.transplant": False},
        "no harmless effects": {"training.harmless": False},
        "no augmentation": {"training.augment": False},
        "no balanced batches": {"training.balanced": False},
        "no oddities": {"training.odd_share": 0},
        "AdamW in place of Muon": {"training.optimizer": "adamw"},
        "no cooling": {"training.cooling": 0},
        "no vote": {"vote.rule": "off"},
        "no guard on the vote": {"vote.guarded": False},
    }
)


def compare(bench: Bench, name: str, table: Mapping[str, Arm], seeds: Sequence[int], only: Sequence[str] = ()) -> str:
    check_only(only, table, "row")
    scores: dict[str, list[Score]] = {arm: [] for arm in table if arm in only or not only}
    for trial in (Trial(bench, seed) for seed in seeds):
        for arm, found in scores.items():
            found.append(table[arm](trial))
    _plot_detection(scores).savefig(bench.out / f"{name}.png", dpi=120)
    rows = [
        [
            arm,
            spread([1000 * score.errors / score.snapshots for score in found]),
            spread([score.recall for score in found], scale=100),
            spread([score.false_alarm_rate for score in found], 2, 100),
            spread([score.f2 for score in found], 3),
        ]
        for arm, found in scores.items()
    ]
    return bench.publish(name, ["", "Errors in 1,000", "Recall, %", "False alarms, %", "F2"], rows)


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
