"""Results as tidy rows: one for each station, model and round. `pandas.DataFrame` takes a list of them as it is."""

import csv
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from common.files import replacing
from common.metrics import RoundLog, StationLog
from common.pages.spreadsheet import inert
from server.report.scores import Scores, latest

FORMAT_VERSION = 1
OF_SCORE = ("snapshots", "jammed", "errors", "misses", "false_alarms", "recall", "false_alarm_rate", "f2")
OF_VOTE = ("voted", "checked", "right", "jammers_checked", "jammers_right")
OF_ROUND = ("threshold", "examples", "refused", "objection", "held_back", "keeps")
TidyRow = dict[str, Any]


def tidy_rows(scores: Scores) -> list[TidyRow]:
    baselines = (
        _row(name, log, model, RoundLog(round=0, score=score), final=True)
        for name, log in scores.metrics.stations.items()
        for model, score in log.baselines.items()
    )
    rounds = (
        row
        for model, metrics in scores.runs.items()
        for name, log in metrics.stations.items()
        for row in _rounds(name, log, model)
    )
    return [*baselines, *rounds]


def write_rows(path: Path, rows: Sequence[TidyRow]) -> None:
    with replacing(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        table = csv.DictWriter(file, ["format_version", *dict.fromkeys(column for row in rows for column in row)])
        table.writeheader()
        table.writerows({"format_version": FORMAT_VERSION} | {key: inert(row[key]) for key in row} for row in rows)


def _rounds(name: str, log: StationLog, model: str) -> Iterator[TidyRow]:
    final = latest(log)
    return (_row(name, log, model, entry, bool(final and entry.round == final.round)) for entry in log.rounds)


def _row(name: str, log: StationLog, model: str, entry: RoundLog, final: bool) -> TidyRow:
    return {
        **{"station": name, "simulated": log.simulated, "model": model, "round": entry.round, "final": final},
        **{column: entry.score and getattr(entry.score, column) for column in OF_SCORE},
        "accepted": entry.vote and sum(entry.vote.accepted.values()),
        **{column: entry.vote and getattr(entry.vote, column) for column in OF_VOTE},
        **{column: getattr(entry, column) if entry.round else None for column in OF_ROUND},
    }
