"""A station's end of the link: it keeps the newest model, so that only changes need to travel."""

from dataclasses import dataclass
from pathlib import Path

from common.errors import InputError
from common.model.file import Model, load_model, save_model
from common.protocol.compression import Feedback, changed, digest
from common.protocol.messages import Payload, Reply, Task, to_members, to_payload
from common.run_folder import RunFolder
from station.client.tasks import perform


@dataclass(frozen=True)
class Identity:
    """Who a deployed station is and where it keeps things. Its operator says so, never the server."""

    name: str
    data: Path
    state: Path

    def localised(self, task: Task) -> Task:
        station = task.station.model_copy(update={"data": self.data, "dataset": None, "split_list": None})
        scenario = task.scenario.model_copy(update={"cache": None, "start_from": None, "stations": (station,)})
        return task.model_copy(update={"station": station, "scenario": scenario, "run": self.state})


def serve(task: Task, payload: Payload, identity: Identity | None = None) -> tuple[Reply, Payload]:
    """Carry out a task as a deployed station or, without an `identity`, as whichever simulated one it names."""
    if identity and task.station.name != identity.name:
        return Reply(failure=f"its key is in use at station {identity.name}"), []
    task = identity.localised(task) if identity else task
    run = RunFolder(task.run)
    path = run.model if identity else run.stations_model
    if task.step == "prepare":
        kept = _kept(path)
        return perform(task, [])[0].model_copy(update={"holds": digest(kept) if kept else None}), []

    members = []
    if task.model:
        model, news = _received(task, payload, path)
        if not model:
            return Reply(lacks_model=True), []
        members = model.members
        if news:
            if (
                identity and task.step != "assess"
            ):  # A monitor may be reading this folder, and needs a threshold to match.
                perform(task.model_copy(update={"step": "assess"}), members)
            save_model(model, path)

    reply, trained = perform(task, members)
    if task.step != "learn" or not trained:
        return reply, to_payload(trained)
    for new, old in zip(trained, members, strict=True):
        new -= old
    feedback = Feedback(run.station(task.station.name).residuals, task.scenario.width, task.scenario.link.bits)
    return reply, feedback.compress(trained, task.round, task.last_used)


def _received(task: Task, payload: Payload, path: Path) -> tuple[Model | None, bool]:
    """The model that the task names, if it can be had, and whether it differs from the one at `path`."""
    assert task.card
    if payload and not task.base:
        return Model(task.card, to_members(payload)), True
    if not (kept := _kept(path)):
        return None, False
    if (held := digest(kept)) == task.model:
        return Model(task.card, kept.members), kept.card != task.card
    if held == task.base and digest(model := changed(kept, payload, task.card)) == task.model:
        return model, True
    return None, False


def _kept(path: Path) -> Model | None:
    try:
        return load_model(path)
    except InputError:  # The server has a sound one.
        return None
