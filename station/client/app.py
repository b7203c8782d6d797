"""The Flower ClientApp: unpack, call, pack."""

import logging
from concurrent.futures import wait
from pathlib import Path

from flwr.app import Context, Message
from flwr.clientapp import ClientApp

from common.parallel import in_background
from common.protocol.messages import Payload, Reply, Task
from common.protocol.records import pack, unpack

log = logging.getLogger(__name__)
app = ClientApp()


@app.train()
@app.evaluate()
def handle(message: Message, context: Context) -> Message:
    """Always answers, so that a task that hangs or crashes leaves the node free for the next."""
    task, payload = unpack(message.content, Task)
    work, limit_s = in_background(lambda: _serve(task, payload, context)), task.scenario.time_limit_s
    if not wait([work], limit_s).done:
        return Message(pack(Reply(failure=f"it did not finish within {limit_s:g} s"), []), reply_to=message)
    if error := work.exception():
        log.error("Step '%s' failed at %s", task.step, task.station.name, exc_info=error)
        return Message(pack(Reply(failure=f"it crashed ({error!r})"), []), reply_to=message)
    return Message(pack(*work.result()), reply_to=message)


def _serve(task: Task, payload: Payload, context: Context) -> tuple[Reply, Payload]:
    from station.client.model_sync import Identity, serve  # Flower's own process loads us too, and needs no torch.

    match context.node_config:
        case {"station": str(name), "data": str(data), "state": str(state)}:
            return serve(task, payload, Identity(name, Path(data), Path(state)))
        case {"partition-id": _, "num-partitions": _}:  # Flower's simulation
            return serve(task, payload)
    return Reply(failure="its node config lacks `station`, `data` or `state`"), []
