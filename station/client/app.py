"""The Flower ClientApp: unpack, call, pack."""

import logging
from concurrent.futures import wait
from pathlib import Path

from flwr.app import Context, Message
from flwr.clientapp import ClientApp

from common.parallel import in_background
from common.protocol.messages import Payload, Receipt, Reply, Task
from common.protocol.records import pack, unpack
from station.client.kept_reply import KeptReply

log = logging.getLogger(__name__)
app = ClientApp()
MOST_TRIES = 2  # To the server, a process that has died looks like a lost task, which it sends again.


@app.train()
@app.evaluate()
def handle(message: Message, context: Context) -> Message:
    """Always answers, so that a task that hangs or crashes leaves the node free for the next."""
    task, payload = unpack(message.content, Task)
    kept = _kept_reply(message, context)
    work, limit_s = in_background(lambda: _serve_once(task, payload, context, kept)), task.scenario.time_limit_s
    if not wait([work], limit_s).done:
        return Message(pack(Reply(failure=f"it did not finish within {limit_s:g} s"), []), reply_to=message)
    if error := work.exception():
        log.error("Step '%s' failed at %s", task.step, task.station.name, exc_info=error)
        return Message(pack(Reply(failure=f"it crashed ({error!r})"), []), reply_to=message)
    return Message(pack(*work.result()), reply_to=message)


@app.query()
def probe(message: Message, context: Context) -> Message:
    kept = _kept_reply(message, context)
    return Message(pack(Receipt(kept=bool(kept and kept.exists())), []), reply_to=message)


def _kept_reply(message: Message, context: Context) -> KeptReply | None:
    """A simulated node has no state folder, and no link that could lose a reply."""
    state = context.node_config.get("state")
    return KeptReply(Path(str(state)), message.metadata.group_id) if state else None


def _serve_once(task: Task, payload: Payload, context: Context, kept: KeptReply | None) -> tuple[Reply, Payload]:
    if kept and kept.exists():
        return kept.load()
    if kept and kept.begin() > MOST_TRIES:
        return Reply(failure=f"its process died {MOST_TRIES} times at this task, perhaps for lack of memory"), []
    answer = _serve(task, payload, context)
    if kept:
        kept.save(*answer)
    return answer


def _serve(task: Task, payload: Payload, context: Context) -> tuple[Reply, Payload]:
    from station.client.model_sync import Identity, serve  # Flower's own process loads us too, and needs no torch.

    match context.node_config:
        case {"station": str(name), "data": str(data), "state": str(state)}:
            return serve(task, payload, Identity(name, Path(data), Path(state)))
        case {"partition-id": _, "num-partitions": _}:  # Flower's simulation
            return serve(task, payload)
    return Reply(failure="its node config lacks `station`, `data` or `state`"), []
