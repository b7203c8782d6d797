"""The rounds of one group of stations: train, average, check, and take the new model or hold it back."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile

import numpy as np

from common.metrics import Metrics
from common.model.file import ModelCard
from common.protocol.compression import Feedback, encode
from common.protocol.messages import Payload, Reply, Response, Step, Task
from common.run_folder import RunFolder, server_residuals, strategy_states
from common.settings.scenario import Scenario, StationSpec
from server import gate
from server.strategy import ServerRound
from server.transport.model_sync import ModelVersion, Transport

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Rounds:
    scenario: Scenario
    run: RunFolder
    transport: Transport
    metrics: Metrics
    stations: Sequence[StationSpec]
    path: Path  # of the group's model
    first_name: str  # what the model before round 1 is called among the baselines

    @property
    def learners(self) -> list[StationSpec]:
        return [station for station in self.stations if station.kind != "indoor" or self.scenario.averaging.indoor]

    @property
    def classes(self) -> tuple[str, ...]:
        return classes_of(self.scenario, self.metrics, [station.name for station in self.stations])

    def next(self, version: ModelVersion) -> ModelVersion:
        """The model after one more round. That of a round which is held back has the weights of the one before."""
        card, logs = version.model.card, self.metrics.stations
        round_, names = card.round + 1, [station.name for station in self.learners]
        after = self._last_taken(before=round_)
        averaging = ServerRound(self.scenario, version.model, names, strategy_states(self.path), after)
        feedback = Feedback(server_residuals(self.path), card.architecture, self.scenario.link.bits)
        with TemporaryFile() as file:
            spool = gate.Spool(file)
            spool.fill(self.scored(averaging.configured(self.tasks("learn", self.learners, card)), version))
            replies = spool.replies
            suspended = gate.suspended(logs, replies, round_) if self.scenario.gate.models else {}

            def without(left_out: set[str]) -> ModelVersion:
                changes = averaging.aggregate(spool.without({*suspended, *left_out}), self.metrics)
                return self._after(version, feedback.compress(changes, round_, after))

            new = without(set())
            verdicts, voteless = self._checked(new, replies, after), {*suspended, *gate.disputing(replies)}
            self._note(round_, replies, verdicts)
            used = {name: reply for name, reply in replies.items() if logs[name].at(round_).is_used}
            rejected, sources = gate.is_rejected(verdicts, voteless), set[str]()
            for left_out in gate.suspects(used, round_) if rejected else ():
                verdicts = self._checked(new := without(left_out), replies, after)
                if not gate.is_rejected(verdicts, voteless):
                    rejected, sources = False, left_out
                    break

        for name, reply in sorted(replies.items()):
            entry = logs[name].at(round_)
            entry.held_back, entry.examples = rejected, reply.examples
            entry.slip = verdicts[name].slip if name in verdicts else 0
            if reason := gate.LIKELY_SOURCE if name in sources else suspended.get(name):
                log.warning("Round %d: %s is left out, since %s", round_, name, reason)
                entry.refused = reason
            if name in sources:
                gate.suspend(logs[name], reply, round_)
        if not rejected:
            return new
        log.warning("Round %d is held back: stations reject its model, whichever suspect is left out", round_)
        nothing = encode(np.zeros(card.size, np.float32), card.architecture, self.scenario.link.bits)
        return self._after(version, [nothing] * len(version.model.members))

    def tasks(self, step: Step, stations: Sequence[StationSpec], card: ModelCard) -> list[Task]:
        logs = self.metrics.stations
        return [
            task.model_copy(update={"last_used": logs[task.station.name].last_used(before=task.round)})
            for task in tasks_for(step, stations, self.scenario, self.run, card)
        ]

    def scored(self, tasks: Sequence[Task], version: ModelVersion) -> Iterator[Response]:
        """Send the model, and note how each station scores it."""
        round_ = version.model.card.round
        for task, reply, payload in self.transport.ask(tasks, version):
            station = self.metrics.stations[task.station.name]
            if round_ and not reply.failure:
                entry = station.at(round_)
                entry.score, entry.threshold, entry.keeps = reply.score, reply.threshold, reply.keeps
            elif reply.score:
                station.baselines[self.first_name] = reply.score
            yield task, reply, payload

    def _last_taken(self, before: int) -> int:
        """The latest earlier round that was not held back, or 0."""
        logs = (self.metrics.stations[station.name] for station in self.learners)
        held_back = {entry.round for station in logs for entry in station.rounds if entry.held_back}
        return next(round_ for round_ in reversed(range(before)) if round_ not in held_back)

    def _after(self, version: ModelVersion, changes: Payload) -> ModelVersion:
        card = version.model.card
        classes = tuple(dict.fromkeys(card.classes + self.classes))
        joined = card.round + 1 if len(classes) > len(card.classes) else card.joined
        later = card.model_copy(update={"round": card.round + 1, "classes": classes, "joined": joined})
        return version.after(changes, later)

    def _checked(self, new: ModelVersion, replies: dict[str, Reply], after: int) -> dict[str, Reply]:
        """What the stations that have just trained say of `new`. One that cannot say has no vote."""
        card, logs = new.model.card, self.metrics.stations
        present = [s for s in self.learners if s.name in replies and not replies[s.name].failure]
        if not self.scenario.gate.models or new.digest == new.base:
            return {}
        tasks = [
            task.model_copy(update={"round": card.round, "slip": logs[task.station.name].at(after).slip})
            for task in self.tasks("check", present, card)
        ]
        verdicts = {task.station.name: reply for task, reply, _ in self.transport.ask(tasks, new)}
        for name, reply in sorted(verdicts.items()):
            if reply.failure:
                log.warning("Round %d: %s has not checked the model, since %s", card.round, name, reply.failure)
        return {name: reply for name, reply in verdicts.items() if not reply.failure}

    def _note(self, round_: int, replies: dict[str, Reply], verdicts: dict[str, Reply]) -> None:
        for name, reply in sorted(replies.items()):
            entry = self.metrics.stations[name].at(round_)
            entry.objection = verdicts[name].objection if name in verdicts else None
            if entry.objection:
                log.warning("Round %d: %s objects, since %s", round_, name, entry.objection)
            if reply.contradicted and not self.metrics.stations[name].at(round_ - 1).contradicted:
                log.warning("Round %d: %s has labels to review, which the ensemble contradicts", round_, name)
            entry.contradicted, entry.held_back = reply.contradicted, False


def tasks_for(
    step: Step, stations: Sequence[StationSpec], scenario: Scenario, run: RunFolder, card: ModelCard | None = None
) -> list[Task]:
    """No station is told of the others."""
    round_ = card.round + 1 if card else 0
    views = {station: scenario.model_copy(update={"stations": (station,)}) for station in stations}
    return [Task(step=step, station=s, scenario=v, run=run.path, card=card, round=round_) for s, v in views.items()]


def classes_of(scenario: Scenario, metrics: Metrics, names: Sequence[str]) -> tuple[str, ...]:
    """New classes join by name, also between two rounds."""
    declared = {new for name in names for new in metrics.stations[name].holdings.new_classes}
    return (*scenario.classes, *sorted(declared - set(scenario.classes)))
