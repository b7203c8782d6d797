"""How well a station's test snapshots were answered, and what a run records about it."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Final, Literal, Self

from pydantic import BaseModel, ConfigDict, NonNegativeInt, ValidationError, computed_field

from common.classes import INTERFERENCE, NONE
from common.errors import InputError
from common.files import write_text
from common.settings.scenario import StationKind

InputKind = Literal["iq", "spectrogram"]
FORMAT_VERSION: Final = 2  # Version 1 held every round, and nothing about the gate.
JNR_STEP_DB = 5  # the width of the bins of `Score.found_by_jnr`
LATEST_ROUNDS, EARLIER_ROUNDS = 200, 100  # that a station's log holds at most


class Record(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)


class Score(Record):
    """Counts by true label, then by answer. A ratio is None where there is nothing to take it over."""

    confusion: dict[str, dict[str, NonNegativeInt]]
    found_by_jnr: dict[int, tuple[int, int]] = {}  # lower edge in dB: (found, jammed), where the JNR is known

    @classmethod
    def of(cls, truths: Iterable[str], answers: Iterable[str]) -> Self:
        confusion: dict[str, dict[str, int]] = {}
        for (truth, answer), count in sorted(Counter(zip(truths, answers, strict=True)).items()):
            confusion.setdefault(truth, {})[answer] = count
        return cls(confusion=confusion)

    @classmethod
    def total(cls, scores: Iterable[Score]) -> Self:
        confusion: dict[str, Counter[str]] = defaultdict(Counter)
        found_by_jnr: dict[int, tuple[int, int]] = defaultdict(lambda: (0, 0))
        for score in scores:
            for truth, row in score.confusion.items():
                confusion[truth].update(row)
            for edge, (found, jammed) in score.found_by_jnr.items():
                found_by_jnr[edge] = found_by_jnr[edge][0] + found, found_by_jnr[edge][1] + jammed
        return cls(confusion=confusion, found_by_jnr=dict(sorted(found_by_jnr.items())))

    def count(self, where: Callable[[str, str], bool]) -> int:
        return sum(n for truth, row in self.confusion.items() for answer, n in row.items() if where(truth, answer))

    @computed_field  # type: ignore[prop-decorator]
    @property
    def snapshots(self) -> int:
        return self.count(lambda truth, answer: True)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def errors(self) -> int:
        """Misses, false alarms and jammers given the wrong class."""
        return self.count(lambda truth, answer: not is_right(truth, answer))

    @computed_field  # type: ignore[prop-decorator]
    @property
    def jammed(self) -> int:
        return self.count(lambda truth, answer: truth != NONE)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def misses(self) -> int:
        return self.count(lambda truth, answer: truth != NONE and answer == NONE)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def false_alarms(self) -> int:
        return self.count(lambda truth, answer: truth == NONE and answer != NONE)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def recall(self) -> float | None:
        return 1 - self.misses / self.jammed if self.jammed else None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def false_alarm_rate(self) -> float | None:
        return self.false_alarms / (self.snapshots - self.jammed) if self.snapshots > self.jammed else None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def f2(self) -> float | None:
        """F2 = 5 found / (5 found + 4 misses + false alarms)."""
        found = self.jammed - self.misses
        return 5 * found / (5 * found + 4 * self.misses + self.false_alarms) if self.jammed else None


def is_right(truth: str, answer: str) -> bool:
    return answer == truth or (truth == INTERFERENCE and answer != NONE)


class VoteCount(Record):
    voted: NonNegativeInt
    accepted: dict[str, NonNegativeInt]  # by pseudo-label
    checked: NonNegativeInt  # accepted snapshots whose truth is known
    right: NonNegativeInt
    disagreement: float
    jammers_checked: int = 0  # of `checked`, those that are not `none`
    jammers_right: int = 0
    passes: int = 0  # found among the snapshots


class Holdings(Record):
    """What a station has, in counts."""

    input: InputKind
    labels: dict[str, NonNegativeInt]
    unlabelled: NonNegativeInt
    test: dict[str, NonNegativeInt]
    new_classes: tuple[str, ...] = ()


class RoundLog(Record):
    round: int
    vote: VoteCount | None = None
    examples: int = 0
    refused: str | None = None  # why the update was left out of the average
    score: Score | None = None  # of the model that came out of this round
    threshold: float | None = None
    contradicted: int = 0  # labels that it did not train on, and that wait on its review page
    objection: str | None = None  # why the station found this round's model clearly worse than the one before
    held_back: bool = False  # The round changed no weight, since stations objected.
    slip: float = 0  # the share of its made jammers that the latest rounds have lost
    keeps: int | None = None  # the round of an earlier model that the station uses, since this round's is worse

    @property
    def is_used(self) -> bool:
        return bool(self.examples) and not (self.refused or self.held_back)


class Suspension(Record):
    """A station's updates are left out for some rounds, while it has the labels with which it harmed the others."""

    round: int
    labels: dict[str, int]


class StationLog(Record):
    kind: StationKind
    simulated: bool
    holdings: Holdings
    baselines: dict[str, Score] = {}
    rounds: list[RoundLog] = []
    missed: dict[str, str] = {}  # the steps outside the rounds that it was left out of, and why
    left: bool = False  # It is no longer in the scenario.
    suspension: Suspension | None = None

    def hold(self, holdings: Holdings) -> None:
        """Take the station's word for what it has. The always-none baseline follows from that alone."""
        self.holdings = holdings
        if holdings.test:
            confusion = {truth: {NONE: count} for truth, count in sorted(holdings.test.items())}
            self.baselines["always-none"] = Score(confusion=confusion)

    def last_used(self, before: int) -> int:
        """The latest earlier round in which its update was averaged, or 0."""
        return max((entry.round for entry in self.rounds if entry.round < before and entry.is_used), default=0)

    def at(self, round_: int) -> RoundLog:
        """The log of a round, counted from 1."""
        last = self.rounds[-1].round if self.rounds else 0
        self.rounds += [RoundLog(round=number + 1) for number in range(max(last, round_ - LATEST_ROUNDS), round_)]
        return next((entry for entry in reversed(self.rounds) if entry.round == round_), RoundLog(round=round_))

    def thin(self) -> None:
        """Keep the latest rounds, and every 2nd, 4th, 8th, ... of the earlier ones, so that the log stops growing."""
        earlier = self.rounds[-1].round - LATEST_ROUNDS if self.rounds else 0
        step = 2 ** (max(earlier - 1, 0) // EARLIER_ROUNDS).bit_length()
        self.rounds = [entry for entry in self.rounds if entry.round > earlier or entry.round % step == 0]

    @property
    def final(self) -> Score | None:
        return self.rounds[-1].score if self.rounds else None


class Metrics(Record):
    """The content of `metrics.json`."""

    format_version: Literal[1, 2] = FORMAT_VERSION
    classes: tuple[str, ...]
    stations: dict[str, StationLog]
    finished: bool = False

    def save(self, path: Path) -> None:
        for station in self.stations.values():
            station.thin()
        self.format_version = FORMAT_VERSION
        write_text(path, self.model_dump_json(indent=1))

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            return cls.model_validate_json(path.read_bytes())
        except OSError, ValidationError:
            raise InputError(f"{path} is missing, damaged or from a newer jamwatch") from None
