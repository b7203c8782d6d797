"""The scores of a run, by station and model: the one source of the report's figures."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Self

from common.metrics import Metrics, RoundLog, Score, StationLog
from common.run_folder import RunFolder

OURS, ALWAYS_NONE, LABELS_ONLY = "jamwatch", "always-none", "labels-only"
NO_VOTE, PLAIN_FEDAVG, NO_FEDERATION = "no vote", "plain FedAvg", "no federation"
FIRST_MODELS = ("indoor-only", "earlier run", "first model")
COMPARED = (NO_VOTE, NO_FEDERATION, PLAIN_FEDAVG)
MEANINGS = {
    ALWAYS_NONE: "Never alarms, so it misses every jammer.",
    "indoor-only": "The model before round 1, pre-trained at the indoor stations.",
    "earlier run": "The model before round 1, taken from an earlier run.",
    "first model": "The model before round 1, pre-trained on the stations' own labels.",
    LABELS_ONLY: "Trained at each station on its labels and nothing more: no made jammers, no vote, no federation. "
    "It differs in all three, so it does not show what federation is worth.",
    NO_VOTE: "This scenario with the vote off, so without pseudo-labels.",
    NO_FEDERATION: "This scenario with every station learning alone, from the same start.",
    PLAIN_FEDAVG: "This scenario with updates weighted only by their numbers of examples.",
    OURS: "This scenario.",
}


@dataclass(frozen=True)
class Scores:
    metrics: Metrics
    comparisons: Mapping[str, Metrics]

    @classmethod
    def of(cls, run: RunFolder, metrics: Metrics) -> Self:
        files = {name: RunFolder(run.comparisons / name).metrics for name in COMPARED}
        return cls(metrics, {name: Metrics.load(file) for name, file in files.items() if file.exists()})

    @cached_property
    def by_station(self) -> dict[str, dict[str, Score]]:
        """Each scored station's baselines, comparisons and own latest model. All the last are of one round."""
        found = {}
        for name, log in self.metrics.stations.items():
            scores = dict(log.baselines)
            if entry := latest(log):
                scores[OURS] = entry.score
                for model, other in self.comparisons.items():
                    if name in other.stations and (score := score_in(other.stations[name], entry.round)):
                        scores[model] = score
            if scores:
                found[name] = {model: scores[model] for model in MEANINGS if model in scores}
        return found

    @cached_property
    def totals(self) -> dict[str, Score]:
        """Each model over all the stations that scored it."""
        return {model: self.total(model, stations) for model in MEANINGS if (stations := self.scoring(model))}

    def scoring(self, *models: str) -> list[str]:
        """The stations that scored all of these."""
        return [name for name, scores in self.by_station.items() if scores.keys() >= set(models)]

    def total(self, model: str, stations: Iterable[str]) -> Score:
        return Score.total(self.by_station[name][model] for name in stations)

    @cached_property
    def round(self) -> int:
        """The latest whose model was scored."""
        return max((entry.round for log in self.metrics.stations.values() if (entry := latest(log))), default=0)

    def behind(self, station: str) -> int | None:
        """The round of a station's latest score, where others have a later one."""
        entry = latest(self.metrics.stations[station])
        return entry.round if entry and entry.round < self.round else None

    @property
    def runs(self) -> dict[str, Metrics]:
        return {**self.comparisons, OURS: self.metrics}


@dataclass(frozen=True)
class RoundScore:
    round: int
    score: Score


def latest(log: StationLog) -> RoundScore | None:
    """In an unfinished run, or at a station that missed the last score, this is not of the last round."""
    return next((RoundScore(entry.round, entry.score) for entry in reversed(log.rounds) if entry.score), None)


def score_in(log: StationLog, round_: int) -> Score | None:
    return next((entry.score for entry in log.rounds if entry.round == round_), None)


def by_round(logs: Iterable[StationLog]) -> dict[int, Score]:
    """The total of the stations that scored each round's model. Round 0 is the first model."""
    found: dict[int, list[Score]] = {}
    for log in logs:
        first = [RoundLog(round=0, score=log.baselines[name]) for name in FIRST_MODELS if name in log.baselines]
        for entry in (*first[:1], *log.rounds):
            if entry.score:
                found.setdefault(entry.round, []).append(entry.score)
    return {round_: Score.total(found[round_]) for round_ in sorted(found)}


def last_round(metrics: Metrics) -> int:
    return max((log.rounds[-1].round for log in metrics.stations.values() if log.rounds), default=0)


def per_thousand(score: Score) -> float | None:
    return 1000 * score.errors / score.snapshots if score.snapshots else None


def origin(logs: Iterable[StationLog]) -> str:
    simulated = [log.simulated for log in logs]
    return "simulated" if all(simulated) else "partly simulated" if any(simulated) else "from station folders"
