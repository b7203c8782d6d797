"""`jamwatch bench robustness`: the default with many rounds, a wrong label, and very rare jammers."""

from collections.abc import Sequence

import numpy as np

from common.classes import NONE
from common.metrics import Score
from common.settings.method import LabelsOnly
from scenarios.benchmarks.bench import Bench, Settings, slug, spread
from scenarios.benchmarks.learning.quality import DEFAULT, arms, compare
from scenarios.benchmarks.trial import Rows, Trial, final_score
from station.data.folder import read_station
from station.events.detection import answers
from station.inference.classifier import Classifier

RARE = {"unlabelled_jammed_share": 1 / 800}
LABELS_ONLY = {
    "federate": False,
    "averaging.indoor": False,
    "rounds": 1,
    "vote.rule": "off",
    "training": LabelsOnly().model_dump(),
}
FALSE_ALARM_RATES = (0.001, 0.005)


def robustness(bench: Bench, seeds: Sequence[int]) -> str:
    table = DEFAULT | arms({"20 rounds": {"rounds": 20}}) | {"one wrong label of five": _wrong_label}
    rows = []
    for name, settings in {"labels-only": LABELS_ONLY, "tuned, federated": {}}.items():
        recalls = np.array([_rare_recalls(Trial(bench, seed), f"rare, {name}", settings) for seed in seeds])
        rows.append([name, *(spread(column, scale=100) for column in recalls.T)])
    headings = ["One jammer in 800", *(f"Recall at {100 * rate:g} % false alarms, %" for rate in FALSE_ALARM_RATES)]
    return f"{compare(bench, 'robustness', table, seeds)}\n{bench.publish('rare', headings, rows)}"


def _wrong_label(trial: Trial) -> Score:
    """At every station, one of the five jammed labels is moved onto a clean snapshot."""

    def spoil(labels: Rows, _: Rows) -> Rows:
        clean = next(row for row in labels if row["label"] == NONE)
        jammed = next(row for row in labels if row["label"] != NONE)
        clean["label"], jammed["label"] = jammed["label"], ""
        return labels

    return final_score(trial.run("wrong label", {}, trial.relabelled("mislabelled", spoil)))


def _rare_recalls(trial: Trial, name: str, settings: Settings) -> list[float]:
    """Jammers are rare in what is learned from. The test keeps its usual share, or it would hold too few to count."""
    highways = trial.highways("rare", unlabelled=800, **RARE)
    trial.run(name, settings, highways)
    found = []
    for station in highways:
        test = [entry for entry in read_station(station["data"]).entries if entry.test]
        said = answers(Classifier(trial.path / slug(name), station["name"]), [test[0].recording])
        scores, clean = np.array([a.interference for a in said]), np.array([e.label == NONE for e in test])
        limits = np.quantile(scores[clean], 1 - np.array(FALSE_ALARM_RATES), method="higher")
        found.append(scores[~clean, None] > limits)
    return np.concatenate(found).mean(axis=0).tolist()
