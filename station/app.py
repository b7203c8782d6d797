"""The Flower ClientApp: unpack, call, pack."""

from flwr.app import Context, Message
from flwr.clientapp import ClientApp

from common.messages import Task
from common.wire import pack, pack_members, unpack

app = ClientApp()


@app.train()
@app.evaluate()
def handle(message: Message, context: Context) -> Message:
    from station.steps import perform  # Flower loads this module in its own process too, which needs no torch.

    reply, members = perform(*unpack(message.content, Task))
    return Message(pack(reply, pack_members(members)), reply_to=message)
