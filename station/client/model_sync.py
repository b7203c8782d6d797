"""A station's end of the link: it keeps the newest model, so that only changes need to travel."""

import logging
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file, save_file

from common.errors import InputError
from common.files import replacing
from common.model.file import Model, load_model, save_model
from common.protocol.compression import Feedback, changed, digest
from common.protocol.messages import Members, Payload, Reply, Task, to_members, to_payload
from common.run_folder import RunFolder, StationHome
from station.client.gate import judge

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Identity:
    """Who a deployed station is and where it keeps things. Its operator says so, never the server."""

    name: str
    data: Path
    state: Path

    def localised(self, task: Task) -> Task:
        station = task.station.model_copy(update={"data": self.data, "dataset": None, "split_list": None})
        scenario = task.scenario.model_copy(update={"cache": None, "start_from": None, "stations": (station,)})
        scenario = scenario.with_code_from(self.state.parent / "code")
        return task.model_copy(update={"station": station, "scenario": scenario, "run": self.state})


def serve(task: Task, payload: Payload, identity: Identity | None = None) -> tuple[Reply, Payload]:
    """Carry out a task as a deployed station or, without an `identity`, as whichever simulated one it names.

    A mistake of the user's comes back as a reply, so that it reaches them as one message.
    """
    if identity and task.station.name != identity.name:
        return Reply(failure=f"its key is in use at station {identity.name}"), []
    try:
        task = identity.localised(task) if identity else task
    except InputError as error:
        return Reply(failure=str(error)), []
    run = RunFolder(task.run)
    path = run.model if identity else run.stations_model
    try:
        if task.step == "prepare":
            kept = _kept(path)
            return _perform(task, [])[0].model_copy(update={"holds": digest(kept) if kept else None}), []
        if task.step == "check":
            return _check(task, payload, _kept(path)), []
        if task.model:
            return _work_on_model(task, payload, path, deployed=bool(identity))
        reply, made = _perform(task, [])
        return reply, to_payload(made)
    except InputError as mistake:
        return Reply(mistake=str(mistake)), []


def _check(task: Task, changes: Payload, old: Model | None) -> Reply:
    """Judge a round's model before anyone uses it. The way to it is kept, for the case that the server takes it."""
    if not (old and task.base == digest(old) and (new := _changed(old, changes, task))):
        return Reply(failure="it no longer has the model that it trained")
    with replacing(RunFolder(task.run).offered) as scratch:
        save_file({str(index): np.frombuffer(data, np.uint8) for index, data in enumerate(changes)}, scratch)
    objection, slip = judge(task, old, str(task.base), new)
    if objection:
        log.info("Round %d: %s objects, since %s", task.round, task.station.name, objection)
        if task.scenario.federate and not _kept(own := _home(task).model):  # The others may outvote it.
            save_model(old, own)
    return Reply(objection=objection, slip=slip)


def _work_on_model(task: Task, payload: Payload, path: Path, deployed: bool) -> tuple[Reply, Payload]:
    """The station always trains the federation's model, whichever it uses itself."""
    kept = _kept(path) if deployed or task.base or not payload else None
    model, news = _received(task, payload, kept)
    if not model:
        return Reply(lacks_model=True), []
    unchecked = kept if deployed and payload and news else None
    own = _better_of_its_own(task, model, unchecked) if task.scenario.federate else None

    reply, trained = Reply(), Members()
    if task.step == "assess" or (deployed and news):  # A monitor may be reading, and needs a threshold to match.
        used = own or model
        reply, _ = _perform(task.model_copy(update={"step": "assess", "card": used.card}), used.members)
    if news:
        save_model(model, path)
    if task.scenario.federate and not own:
        _home(task).model.unlink(missing_ok=True)
    if task.step != "assess":
        reply, trained = _perform(task, model.members)
    reply = reply.model_copy(update={"keeps": own.card.round if own else None})
    if not trained:
        return reply, []
    for new, old in zip(trained, model.members, strict=True):
        new -= old
    feedback = Feedback(_home(task).residuals, model.card.architecture, task.scenario.link.bits)
    return reply, feedback.compress(trained, task.round, task.last_used)


def _better_of_its_own(task: Task, model: Model, unchecked: Model | None) -> Model | None:
    """The earlier model of this run that the station goes on using, for as long as the federation's is clearly worse.

    That is one for whose sake it has objected or, if it missed the check, the one that it had.
    """
    path = _home(task).model
    old = _kept(path) or unchecked
    if not (task.scenario.gate.models and old and old.card.round < model.card.round):
        return None
    if old.card.input != model.card.input or not (objection := judge(task, old, digest(old), model).objection):
        return None
    log.warning("%s keeps the model of round %d, since %s", task.station.name, old.card.round, objection)
    if old is unchecked:
        save_model(old, path)
    return old


def _received(task: Task, payload: Payload, kept: Model | None) -> tuple[Model | None, bool]:
    """The model that the task names, if it can be had, and whether it differs from the one that is `kept`."""
    assert task.card
    if payload and not task.base:
        return Model(task.card, to_members(payload)), True
    if not kept:
        return None, False
    if (held := digest(kept)) == task.model:
        return Model(task.card, kept.members), kept.card != task.card
    return (_changed(kept, payload or _offered(task), task) if held == task.base else None), True


def _changed(old: Model, changes: Payload, task: Task) -> Model | None:
    assert task.card
    with suppress(ValueError, IndexError):
        if digest(model := changed(old, changes, task.card)) == task.model:
            return model
    return None


def _offered(task: Task) -> Payload:
    with suppress(OSError, SafetensorError, KeyError):
        changes = load_file(RunFolder(task.run).offered)
        return [changes[str(index)].tobytes() for index in range(len(changes))]
    return []


def _kept(path: Path) -> Model | None:
    try:
        return load_model(path)
    except InputError:  # The server has a sound one.
        return None


def _home(task: Task) -> StationHome:
    return RunFolder(task.run).station(task.station.name)


def _perform(task: Task, members: Members) -> tuple[Reply, Members]:
    from station.client.tasks import perform  # A deployed task has a process of its own, and a check needs no torch.

    return perform(task, members)
