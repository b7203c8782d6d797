"""The server's end of the link: each station gets the least that brings it to the model at hand."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from common.errors import InputError
from common.model.file import Model, ModelCard
from common.protocol.compression import changed, digest
from common.protocol.messages import Exchange, Payload, Reply, Request, Response, Task, to_payload
from server.progress import Progress


@dataclass(frozen=True)
class ModelVersion:
    """A global model and, if a round has just made it, the way there from the one before."""

    model: Model
    base: str | None = None
    changes: Payload = field(default_factory=list)

    @cached_property
    def digest(self) -> str:
        return digest(self.model)

    def after(self, changes: Payload, card: ModelCard) -> ModelVersion:
        return ModelVersion(changed(self.model, changes, card), self.digest, changes)


@dataclass(frozen=True)
class Transport:
    exchange: Exchange
    progress: Progress
    held: dict[str, str | None] = field(default_factory=dict)  # by station: the model that it should have by now
    checked: dict[str, str] = field(default_factory=dict)  # by station: the model to which it has kept the way

    def ask(self, tasks: Sequence[Task], version: ModelVersion | None = None) -> Iterator[Response]:
        """One answer for each task, as they come."""
        whole: Payload = []

        def request(task: Task) -> Request:
            if not version:
                return task, []
            if task.step == "check":
                return task.model_copy(update={"model": version.digest, "base": version.base}), version.changes
            held, self.held[task.station.name] = self.held.get(task.station.name), version.digest
            task = task.model_copy(update={"model": version.digest, "base": None})
            if held == version.digest:
                return task, []
            if held and held == version.base:
                knows_the_way = self.checked.get(task.station.name) == version.digest
                return task.model_copy(update={"base": held}), [] if knows_the_way else version.changes
            whole[:] = whole or to_payload(version.model.members)
            return task, whole

        self.progress.begin(tasks)
        outbox, asked_again = deque(map(request, tasks)), set()
        for task, reply, payload in self.exchange(outbox):
            name = task.station.name
            if reply.mistake:
                raise InputError(f"station {name}: {reply.mistake}")
            if task.step == "prepare" or reply.lacks_model:
                self.held[name] = None if reply.lacks_model else reply.holds
            if task.step == "check" and task.model and not reply.failure:
                self.checked[name] = task.model
            if reply.lacks_model and name not in asked_again:
                asked_again.add(name)
                outbox.append(request(task))
                continue
            if reply.lacks_model:
                reply = Reply(failure="it did not take the model")
            self.progress.finish(task, failed=bool(reply.failure))
            yield task, reply, payload
