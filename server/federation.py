"""A run from start to finish: prepare, pre-train, measure the baselines, learn in rounds, report."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from common.classes import CLASSES, NONE
from common.errors import InputError, RunError
from common.files import write_text
from common.messages import Exchange, Members, Reply, Step, Task
from common.metrics import Holdings, Metrics, Score, StationLog
from common.model_file import Model, ModelCard, load_model, save_model
from common.run_folder import RunFolder
from common.scenario import Scenario, StationSpec
from server.averaging import fault
from server.progress import Progress
from server.strategy import fedavg_round


@dataclass(frozen=True)
class Federation:
    """Every stage leaves its result in the run folder and is skipped if that is there, so a run can resume."""

    scenario: Scenario
    run: RunFolder
    exchange: Exchange
    progress: Progress

    def complete(self) -> Metrics:
        stations = sorted(self.scenario.stations, key=lambda station: station.name)
        metrics = self._prepare(stations)
        if not self.run.model.exists():
            save_model(self._first_model(stations, metrics), self.run.model)
        if self.scenario.baselines:
            self._labels_only(stations, metrics)
        if self.scenario.federate:
            self._learn(stations, self.run.model, metrics)
        else:
            for station in stations:
                self._learn([station], self.run.station(station.name).model, metrics)
        metrics.finished = True
        self._save(metrics)
        return metrics

    def _prepare(self, stations: list[StationSpec]) -> Metrics:
        logs = {}
        for task, reply, _ in self._ask(self._tasks("prepare", stations), []):
            if not (holdings := reply.holdings):
                raise RunError(f"station {task.station.name} did not say what it holds")
            truths = [label for label, count in holdings.test.items() for _ in range(count)]
            logs[task.station.name] = StationLog(
                kind=task.station.kind,
                simulated=task.station.simulated is not None,
                holdings=holdings,
                baselines={"always-none": Score.of(truths, [NONE] * len(truths))} if truths else {},
            )
        _one_kind_of_input({name: log.holdings for name, log in logs.items()})
        if self.run.metrics.exists():
            return Metrics.load(self.run.metrics).model_copy(update={"finished": False})
        return Metrics(classes=_classes(logs.values()), stations=logs)

    def _first_model(self, stations: list[StationSpec], metrics: Metrics) -> Model:
        """Taken from an earlier run, or pre-trained. The teachers share the members out, so nothing is averaged yet."""
        scenario, logs = self.scenario, metrics.stations
        card = ModelCard(classes=metrics.classes, width=scenario.width, input=logs[stations[0].name].holdings.input)
        if scenario.start_from:
            model = load_model(RunFolder(scenario.start_from).model)
            if model.card.input != card.input:
                raise InputError(f"start_from: that model reads {model.card.input}, but the stations hold {card.input}")
            return Model(model.card, model.members[: scenario.members]).with_classes(card.classes).at_round(0)

        labelled = [station for station in stations if logs[station.name].holdings.labels]
        indoor = [station for station in labelled if station.kind == "indoor"]
        teachers = indoor or [station for station in labelled if NONE in logs[station.name].holdings.labels]
        if not teachers:
            raise InputError("no station has a `none` label to start from: add some, an indoor station or `start_from`")
        tasks = [
            task.model_copy(update={"make": tuple(range(first, scenario.members, len(teachers)))})
            for first, task in enumerate(self._tasks("pretrain", teachers[: scenario.members], card))
        ]
        made: dict[int, np.ndarray] = {}
        for task, _, members in self._ask(tasks, []):
            if reason := fault(members, len(task.make), card.size):
                raise RunError(f"pre-training at {task.station.name} failed: {reason}")
            made.update(zip(task.make, members, strict=True))
        return Model(card, [made[index] for index in sorted(made)])

    def _labels_only(self, stations: list[StationSpec], metrics: Metrics) -> None:
        logs = metrics.stations
        scored = [s for s in stations if logs[s.name].holdings.test and logs[s.name].holdings.labels]
        if due := [station for station in scored if "labels-only" not in logs[station.name].baselines]:
            model = load_model(self.run.model)
            start = model.members if self._first_name(metrics) != "first model" else []
            for task, reply, _ in self._ask(self._tasks("labels-only", due, model.card), start):
                if reply.score:
                    logs[task.station.name].baselines["labels-only"] = reply.score
            self._save(metrics)

    def _learn(self, stations: list[StationSpec], path: Path, metrics: Metrics) -> None:
        """Take the model of one group of stations through the rounds, saving it at `path` after each."""
        model = load_model(path if path.exists() else self.run.model)
        learners = [station for station in stations if station.kind != "indoor" or self.scenario.averaging.indoor]
        while learners and model.card.round < self.scenario.rounds:
            model = fedavg_round(model, self._scored("learn", learners, model, metrics), metrics)
            model = model.with_classes(_classes(metrics.stations[station.name] for station in stations))
            self._save(metrics)  # First, so that a run killed between the two repeats the round and loses no log.
            save_model(model, path)
        metrics.classes = tuple(dict.fromkeys(model.card.classes + metrics.classes))
        for _ in self._scored("assess", stations, model, metrics):
            pass

    def _scored(
        self, step: Step, stations: list[StationSpec], model: Model, metrics: Metrics
    ) -> Iterator[tuple[Task, Reply, Members]]:
        """Send `model`, and note how each station scores it."""
        for task, reply, members in self._ask(self._tasks(step, stations, model.card), model.members):
            log = metrics.stations[task.station.name]
            if model.card.round:
                entry = log.at(model.card.round)
                entry.score, entry.threshold = reply.score, reply.threshold
            elif reply.score:
                log.baselines[self._first_name(metrics)] = reply.score
            yield task, reply, members

    def _first_name(self, metrics: Metrics) -> str:
        """What the model before round 1 is called among the baselines."""
        if self.scenario.start_from:
            return "earlier run"
        indoor = any(log.kind == "indoor" and log.holdings.labels for log in metrics.stations.values())
        return "indoor-only" if indoor else "first model"

    def _tasks(self, step: Step, stations: Sequence[StationSpec], card: ModelCard | None = None) -> list[Task]:
        round_ = card.round + 1 if card else 0
        return [
            Task(step=step, station=station, scenario=self.scenario, run=self.run.path, card=card, round=round_)
            for station in stations
        ]

    def _ask(self, tasks: list[Task], members: Members) -> Iterator[tuple[Task, Reply, Members]]:
        self.progress.begin(tasks)
        for task, (reply, returned) in zip(tasks, self.exchange(tasks, members), strict=True):
            if reply.mistake:
                raise InputError(f"station {task.station.name}: {reply.mistake}")
            self.progress.finish(task)
            yield task, reply, returned

    def _save(self, metrics: Metrics) -> None:
        write_text(self.run.metrics, metrics.model_dump_json(indent=1))


def _classes(logs: Iterable[StationLog]) -> tuple[str, ...]:
    """New classes join by name, also between two rounds."""
    return (*CLASSES, *sorted({name for log in logs for name in log.holdings.new_classes}))


def _one_kind_of_input(holdings: dict[str, Holdings]) -> None:
    example = {held.input: name for name, held in holdings.items()}
    if len(example) > 1:
        raise InputError(
            f"station {example['iq']} holds IQ and station {example['spectrogram']} holds spectrograms: "
            "one model cannot read both, so give each kind its own scenario"
        )
