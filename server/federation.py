"""A run from start to finish: prepare, pre-train, measure the baselines, learn in rounds, score."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from common.builtin import named_run
from common.classes import NONE
from common.errors import InputError, RunError
from common.metrics import Holdings, InputKind, Metrics, StationLog
from common.model.file import Model, ModelCard, load_model, save_model
from common.model.front_end import DETAILS
from common.model.layout import Traced
from common.protocol.messages import Step, Task, to_members
from common.run_folder import RunFolder
from common.settings.scenario import Scenario, StationSpec
from server.rounds import Rounds, classes_of, tasks_for
from server.screening import check_quorum, fault, holdings_fault
from server.transport.model_sync import ModelVersion, Transport

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Federation:
    """Every stage leaves its result in the run folder and is skipped if that is there, so a run can resume."""

    scenario: Scenario
    run: RunFolder
    transport: Transport
    network: Traced | None = None  # the user's own

    @property
    def stations(self) -> list[StationSpec]:
        return sorted(self.scenario.stations, key=lambda station: station.name)

    def complete(self) -> Metrics:
        stations, metrics = self.stations, self.begin()
        try:
            if self.scenario.baselines:
                self._labels_only(stations, metrics)
            if self.scenario.federate:
                self._learn(stations, self.run.model, metrics)
            else:
                self._learn_alone(stations, metrics)
            metrics.finished = True
        finally:
            self._save(metrics)
        return metrics

    def begin(self) -> Metrics:
        """Up to the first model."""
        metrics = self._prepare(self.stations)
        if not self.run.model.exists():
            model = self._first_model(self.stations, metrics)
            self._save(metrics)
            save_model(model, self.run.model)
        return metrics

    def _prepare(self, stations: list[StationSpec]) -> Metrics:
        """A station that is not there yet holds nothing until it joins. One that has left keeps its log."""
        replies = {task.station.name: reply for task, reply, _ in self.transport.ask(self._tasks("prepare", stations))}
        held, absent = {}, {}
        for name, reply in sorted(replies.items()):
            if not reply.holdings:
                absent[name] = reply.failure or "it did not say what it holds"
            elif reason := holdings_fault(reply.holdings, reply.holdings.input):
                absent[name] = reason
            else:
                held[name] = reply.holdings
        check_quorum("a start", len(stations), absent, self.scenario.link.quorum)

        if resumed := self.run.metrics.exists():
            metrics = Metrics.load(self.run.metrics).model_copy(update={"finished": False})
        else:
            metrics = Metrics(classes=(), stations={})
        logs = metrics.stations
        kind = next(iter(logs.values())).holdings.input if resumed else _one_kind_of_input(held)
        for station in stations:
            if (name := station.name) not in logs:
                nothing = Holdings(input=kind, labels={}, unlabelled=0, test={})
                logs[name] = StationLog(kind=station.kind, simulated=bool(station.simulated), holdings=nothing)
                if name in held and held[name].input == kind:
                    logs[name].hold(held[name])
            elif name in held:
                logs[name].holdings = logs[name].holdings.model_copy(update={"new_classes": held[name].new_classes})
        for name, station_log in logs.items():
            station_log.left = name not in replies
        if not resumed:
            metrics.classes = classes_of(self.scenario, metrics, list(logs))
        for name in replies:
            _note(metrics, name, "prepare", absent.get(name))
        return metrics

    def _first_model(self, stations: list[StationSpec], metrics: Metrics) -> Model:
        """Taken from an earlier run, or pre-trained. The trainers share the members out, so nothing is averaged yet."""
        scenario, logs = self.scenario, metrics.stations
        kind, open_set = logs[stations[0].name].holdings.input, scenario.training.odd_share > 0
        card = ModelCard(
            classes=metrics.classes,
            listed=len(scenario.classes),
            width=scenario.width,
            network=self.network,
            input=kind,
            open_set=open_set,
            details=DETAILS if kind == "iq" and not self.network else 0,
        )
        if scenario.start_from:
            model = load_model(named_run(scenario.start_from).model)
            _check_fit(model.card, card)
            earlier = model.card.model_copy(update={"round": 0, "joined": 0, "open_set": open_set})
            return Model(earlier, model.members[: scenario.members]).with_classes(card.classes)

        for station in stations:
            reason = logs[station.name].missed.get("prepare") if station.kind == "indoor" else None
            _note(metrics, station.name, "pretrain", reason)
        made: dict[int, np.ndarray] = {}
        while due := [index for index in range(scenario.members) if index not in made]:
            trainers = _trainers(stations, metrics)
            tasks = [
                task.model_copy(update={"make": tuple(due[first :: len(trainers)])})
                for first, task in enumerate(self._tasks("pretrain", trainers[: len(due)], card))
            ]
            for task, reply, payload in self.transport.ask(tasks):
                members = to_members(payload)
                if reason := reply.failure or fault(members, len(task.make), card.size):
                    _note(metrics, task.station.name, "pretrain", reason)
                else:
                    made.update(zip(task.make, members, strict=True))
        return Model(card, [made[index] for index in sorted(made)])

    def _labels_only(self, stations: list[StationSpec], metrics: Metrics) -> None:
        logs = metrics.stations
        scored = [s for s in stations if logs[s.name].holdings.test and logs[s.name].holdings.labels]
        due = [station for station in scored if "labels-only" not in logs[station.name].baselines]
        if due and not (model := load_model(self.run.model)).card.round:
            start = ModelVersion(model) if self._first_name(metrics) != "first model" else None
            for task, reply, _ in self.transport.ask(self._tasks("labels-only", due, model.card), start):
                _note(metrics, task.station.name, "labels-only", reply.failure)
                if reply.score:
                    logs[task.station.name].baselines["labels-only"] = reply.score
            self._save(metrics)

    def _learn_alone(self, stations: list[StationSpec], metrics: Metrics) -> None:
        stopped = {}
        for station in stations:
            try:
                self._learn([station], self.run.station(station.name).model, metrics)
            except RunError as error:
                stopped[station.name] = str(error)
        check_quorum("the run", len(stations), stopped, self.scenario.link.quorum)

    def _learn(self, stations: list[StationSpec], path: Path, metrics: Metrics) -> None:
        """Take the model of one group of stations through the rounds, saving it at `path` after each."""
        scenario, model = self.scenario, load_model(path if path.exists() else self.run.model)
        rounds = Rounds(scenario, self.run, self.transport, metrics, stations, path, self._first_name(metrics))
        if model.card.round < scenario.rounds:  # A class that was declared while the run stood still joins at once.
            model = model.with_classes(rounds.classes)
        version = ModelVersion(model)
        del model
        while rounds.learners and version.model.card.round < scenario.rounds:
            version = rounds.next(version)
            self._save(metrics)  # First, so that a run killed between the two repeats the round and loses no log.
            save_model(version.model, path)
        metrics.classes = tuple(dict.fromkeys(version.model.card.classes + metrics.classes))
        assessed = rounds.scored(rounds.tasks("assess", stations, version.model.card), version)
        replies = {task.station.name: reply for task, reply, _ in assessed}
        for name, reply in sorted(replies.items()):
            _note(metrics, name, "assess", reply.failure)
        failed = {name: reply.failure for name, reply in replies.items() if reply.failure}
        check_quorum("the final score", len(stations), failed, scenario.link.quorum)

    def _first_name(self, metrics: Metrics) -> str:
        """What the model before round 1 is called among the baselines."""
        if self.scenario.start_from:
            return "earlier run"
        present = [station for station in metrics.stations.values() if "pretrain" not in station.missed]
        return "indoor-only" if any(s.kind == "indoor" and s.holdings.labels for s in present) else "first model"

    def _tasks(self, step: Step, stations: Sequence[StationSpec], card: ModelCard | None = None) -> list[Task]:
        return tasks_for(step, stations, self.scenario, self.run, card)

    def _save(self, metrics: Metrics) -> None:
        metrics.save(self.run.metrics)


def _note(metrics: Metrics, name: str, step: Step, reason: str | None) -> None:
    """Record why a station missed a step outside the rounds, or that it has now made up for it."""
    metrics.stations[name].missed.pop(step, None)
    if reason:
        metrics.stations[name].missed[step] = reason
        log.warning("Step '%s': %s is left out, since %s", step, name, reason)


def _trainers(stations: list[StationSpec], metrics: Metrics) -> list[StationSpec]:
    """The indoor stations that have labels and have not failed, or else any such station with a `none` label."""
    logs = metrics.stations
    failed = {name: reason for name, station in logs.items() if (reason := station.missed.get("pretrain"))}
    labelled = [station for station in stations if logs[station.name].holdings.labels and station.name not in failed]
    indoor = [station for station in labelled if station.kind == "indoor"]
    if trainers := indoor or [station for station in labelled if NONE in logs[station.name].holdings.labels]:
        return trainers
    if failed:
        raise RunError(f"pre-training failed ({'; '.join(f'{name}: {reason}' for name, reason in failed.items())})")
    raise InputError("no station has a `none` label to start from: add some, an indoor station or `start_from`")


def _check_fit(earlier: ModelCard, wanted: ModelCard) -> None:
    if earlier.input != wanted.input:
        raise InputError(f"start_from: that model reads {earlier.input}, but the stations hold {wanted.input}")
    if (listed := earlier.classes[: earlier.listed]) != wanted.classes[: wanted.listed]:
        raise InputError(f"start_from: that model has other `classes`: {', '.join(listed)}")
    if (earlier.network and earlier.network.shapes) != (wanted.network and wanted.network.shapes):
        raise InputError("start_from: that model has another `network`")


def _one_kind_of_input(holdings: dict[str, Holdings]) -> InputKind:
    example = {held.input: name for name, held in holdings.items()}
    if len(example) > 1:
        raise InputError(
            f"station {example['iq']} holds IQ and station {example['spectrogram']} holds spectrograms: "
            "one model cannot read both, so give each kind its own scenario"
        )
    return next(iter(example))
