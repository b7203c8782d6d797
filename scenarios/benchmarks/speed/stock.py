"""The baseline federation: Flower's own FedAvg and plain PyTorch clients, laid out as in Flower's quickstart.

Run as a module with a folder of NAME.npz, one for each station. It touches a file there at the end of each round.
"""

import sys
from pathlib import Path

import numpy as np
import torch
from flwr.app import ArrayRecord, ConfigRecord, Context, Message, MetricRecord, RecordDict
from flwr.clientapp import ClientApp
from flwr.serverapp import Grid, ServerApp
from flwr.serverapp.strategy import FedAvg

from common.protocol.flower_internals import run_simulation
from common.settings.method import Training
from scenarios.benchmarks.speed import plain

MEMBERS, ROUNDS = 4, 4
MARK = "round-ended"
client, server = ClientApp(), ServerApp()


def ensemble() -> torch.nn.ModuleList:
    return torch.nn.ModuleList(plain.resnet() for _ in range(MEMBERS))


@client.train()
def train(message: Message, context: Context) -> Message:
    stations = sorted(Path(str(message.content["config"]["folder"])).glob("*.npz"))
    data, members = np.load(stations[int(context.node_config["partition-id"])]), ensemble()
    members.load_state_dict(message.content.array_records["arrays"].to_torch_state_dict())
    for member in members:
        plain.train(member, data["images"], data["labels"], Training())
    metrics = MetricRecord({"num-examples": len(data["labels"])})
    return Message(RecordDict({"arrays": ArrayRecord(members.state_dict()), "metrics": metrics}), reply_to=message)


@server.main()
def main(grid: Grid, _: Context) -> None:
    FedAvg(fraction_evaluate=0, min_train_nodes=count, min_available_nodes=count).start(
        grid,
        ArrayRecord(ensemble().state_dict()),
        ROUNDS,
        train_config=ConfigRecord({"folder": str(folder)}),
        evaluate_fn=lambda *_: (folder / MARK).touch(),
    )


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    count = len(list(folder.glob("*.npz")))
    run_simulation(server, client, count, backend_config={"client_resources": {"num_cpus": 1, "num_gpus": 0}})
