"""What a run found, and what went wrong in it, as sentences that can be quoted."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from math import sqrt

from common.classes import NONE
from common.metrics import Metrics, VoteCount
from common.settings.scenario import Scenario
from server.report.scores import (
    FIRST_MODELS,
    LABELS_ONLY,
    NO_FEDERATION,
    NO_VOTE,
    OURS,
    PLAIN_FEDAVG,
    Scores,
    last_round,
    origin,
)


def findings(scores: Scores, scenario: Scenario) -> Iterator[str]:
    """The result first."""
    if not scores.metrics.finished:
        done = last_round(scores.metrics)
        yield f"This run has not finished: its log ends with round {done} of {scenario.rounds}."
    if OURS not in scores.totals:
        yield "No round has been scored." if scores.totals else "No station has test labels, so nothing was scored."
    else:
        yield _result(scores)
        for model in filter(lambda name: scores.scoring(OURS, name), (*FIRST_MODELS, LABELS_ONLY)):
            subject = "Trained on each station's labels alone" if model == LABELS_ONLY else "Before round 1"
            yield f"{subject} ({model}), a model makes {_against(scores, model)}."
        yield _worth(scores, NO_VOTE, "the vote", "It was off." if scenario.vote.rule == "off" else None)
        yield _worth(scores, NO_FEDERATION, "federation", None if scenario.federate else "Each station learned alone.")
        if scores.scoring(OURS, PLAIN_FEDAVG):
            yield f"Plain FedAvg makes {_against(scores, PLAIN_FEDAVG)}."
    yield from _pseudo_labels(scores.metrics)


def incidents(metrics: Metrics) -> list[str]:
    """What the whole run should know comes first, then the rounds in order. Rounds with one cause are one line."""
    lines, rounds = [], dict[str, set[int]]()
    for name, log in metrics.stations.items():
        lines += [f"Step '{step}': {name} was left out, since {reason}" for step, reason in log.missed.items()]
        lines += [f"{name} is no longer in the scenario"] * log.left
        if log.rounds and (waiting := log.rounds[-1].contradicted):
            lines.append(f"{name} did not train on {counted(waiting, 'label')}, which its review page asks about")
        for entry in log.rounds:
            happened = {
                f"the update from {name} was left out, since {entry.refused}": entry.refused,
                f"{name} objected, since {entry.objection}": entry.objection,
                "the new model was held back, and the one before stays": entry.held_back,
                f"{name} keeps the model of round {entry.keeps}, and is scored by it": entry.keeps is not None,
            }
            for text in filter(happened.get, happened):
                rounds.setdefault(text, set()).add(entry.round)
    return lines + [f"{_rounds(rounds[text])}: {text}" for text in sorted(rounds, key=lambda text: max(rounds[text]))]


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def percent(share: float | None) -> str:
    return "-" if share is None else f"{100 * share:.1f} %"


def _result(scores: Scores) -> str:
    total, stations = scores.totals[OURS], scores.scoring(OURS)
    clean, wrong = total.snapshots - total.jammed, total.errors - total.misses - total.false_alarms
    data = origin(scores.metrics.stations[name] for name in stations)
    late = sum(scores.behind(name) is not None for name in stations)
    return (
        f"After round {scores.round}, jamwatch makes {counted(total.errors, 'error')} in "
        f"{counted(total.snapshots, 'test snapshot')} ({counted(len(stations), 'station')}, {data}). "
        f"It misses {total.misses:,} of {total.jammed:,} jammed ones, gives {wrong:,} the wrong class, "
        f"and alarms at {total.false_alarms:,} of {clean:,} clean ones."
    ) + f" For {counted(late, 'station')}, an earlier round's score counts." * bool(late)


def _errors(scores: Scores, model: str) -> tuple[int, int]:
    """Another model's and our own, at the stations that scored both."""
    stations = scores.scoring(OURS, model)
    return scores.total(model, stations).errors, scores.total(OURS, stations).errors


def _against(scores: Scores, model: str) -> str:
    theirs, ours = _errors(scores, model)
    stations = scores.scoring(OURS, model)
    where = f", at the {counted(len(stations), 'station')} that scored both" * (stations != scores.scoring(OURS))
    return f"{counted(theirs, 'error')}, against {ours:,}{where}"


def _worth(scores: Scores, without: str, part: str, unused: str | None) -> str:
    if not scores.scoring(OURS, without):
        return f"This run did not measure what {part} is worth. {unused or 'A simulation with compare = true does.'}"
    theirs, ours = _errors(scores, without)
    effect = f"{'saved' if theirs > ours else 'cost'} {abs(theirs - ours):,}" if theirs != ours else "changed nothing"
    # Twice the deviation of the difference of two Poisson counts. Other seeds may differ by more than that.
    doubt = ", which may be chance" * (0 < abs(theirs - ours) <= 2 * sqrt(theirs + ours))
    return f"Without {part}, the same run makes {_against(scores, without)}: {part} {effect}{doubt}."


def _pseudo_labels(metrics: Metrics) -> Iterator[str]:
    votes: dict[int, list[VoteCount]] = {}
    for entry in (entry for log in metrics.stations.values() for entry in log.rounds):
        if entry.vote:
            votes.setdefault(entry.round, []).append(entry.vote)
    if not votes:
        return
    last = votes[max(votes)]
    accepted = sum(sum(vote.accepted.values()) for vote in last)
    jammers = accepted - sum(vote.accepted.get(NONE, 0) for vote in last)
    right, checked = sum(vote.jammers_right for vote in last), sum(vote.jammers_checked for vote in last)
    known = f"Of the {checked:,} whose truth is known, {right:,} were right."
    verdict = known if checked else "How many of those were right is not known."
    yield (
        f"In round {max(votes)} the vote pseudo-labelled {accepted:,} of "
        f"{counted(sum(vote.voted for vote in last), 'snapshot')}, {jammers:,} of them as jammed."
    ) + f" {verdict}" * bool(jammers)


def _rounds(numbers: Iterable[int]) -> str:
    """Such as 'Rounds 1 to 3, 7'."""
    ordered = sorted(numbers)
    runs = [[number for _, number in run] for _, run in groupby(enumerate(ordered), lambda pair: pair[1] - pair[0])]
    spans = [f"{run[0]} to {run[-1]}" if len(run) > 1 else str(run[0]) for run in runs]
    return f"Round{'s' * (len(ordered) > 1)} {', '.join(spans)}"
