"""A new class spreading: how much of it each station names, round by round."""

from typing import NamedTuple

from common.metrics import Score
from server.report.charts import spaced
from server.report.scores import Scores, score_in

MOST_ROUNDS = 8


class Spreading(NamedTuple):
    rounds: list[int]
    labels: dict[str, int]  # by station
    percentages: dict[str, dict[str, list[float | None]]]  # by model, station and round


def spreading(scores: Scores, given: tuple[str, ...]) -> dict[str, Spreading]:
    """For each class that a station has added to the `given` ones, and that some station was tested on."""
    logs = scores.metrics.stations
    rounds = list(spaced(sorted({e.round for log in logs.values() for e in log.rounds if e.score}), MOST_ROUNDS))
    found = {}
    for name in (name for name in scores.metrics.classes if name not in given):
        stations = [station for station, log in logs.items() if name in log.holdings.test]
        percentages = {
            model: {
                station: [_named(score_in(metrics.stations[station], round_), name) for round_ in rounds]
                for station in stations
                if station in metrics.stations
            }
            for model, metrics in reversed(scores.runs.items())
        }
        if stations and rounds:
            labels = {station: logs[station].holdings.labels.get(name, 0) for station in stations}
            found[name] = Spreading(rounds, labels, percentages)
    return found


def _named(score: Score | None, name: str) -> float | None:
    answers = score.confusion.get(name) if score else None
    return 100 * answers.get(name, 0) / sum(answers.values()) if answers else None
