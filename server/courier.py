"""The server's end of the link: each station gets the least that brings it to the model at hand."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from common.compression import changed, digest
from common.errors import InputError
from common.messages import Answer, Exchange, Letter, Payload, Reply, Task, to_payload
from common.model_file import Model, ModelCard
from server.progress import Progress


@dataclass(frozen=True)
class Edition:
    """A global model and, if a round has just made it, the way there from the one before."""

    model: Model
    base: str | None = None
    changes: Payload = field(default_factory=list)

    @cached_property
    def digest(self) -> str:
        return digest(self.model)

    def after(self, changes: Payload, card: ModelCard) -> "Edition":
        return Edition(changed(self.model, changes, card), self.digest, changes)


@dataclass(frozen=True)
class Courier:
    exchange: Exchange
    progress: Progress
    held: dict[str, str | None] = field(default_factory=dict)  # by station: the model that it should have by now

    def ask(self, tasks: Sequence[Task], edition: Edition | None = None) -> Iterator[Answer]:
        """One answer for each task, as they come."""
        whole: Payload = []

        def letter(task: Task) -> Letter:
            if not edition:
                return task, []
            held, self.held[task.station.name] = self.held.get(task.station.name), edition.digest
            task = task.model_copy(update={"model": edition.digest, "base": None})
            if held == edition.digest:
                return task, []
            if held and held == edition.base:
                return task.model_copy(update={"base": held}), edition.changes
            whole[:] = whole or to_payload(edition.model.members)
            return task, whole

        self.progress.begin(tasks)
        outbox, asked_again = deque(map(letter, tasks)), set()
        for task, reply, payload in self.exchange(outbox):
            name = task.station.name
            if reply.mistake:
                raise InputError(f"station {name}: {reply.mistake}")
            if task.step == "prepare" or reply.lacks_model:
                self.held[name] = None if reply.lacks_model else reply.holds
            if reply.lacks_model and name not in asked_again:
                asked_again.add(name)
                outbox.append(letter(task))
                continue
            if reply.lacks_model:
                reply = Reply(failure="it did not take the model")
            self.progress.finish(task, failed=bool(reply.failure))
            yield task, reply, payload
