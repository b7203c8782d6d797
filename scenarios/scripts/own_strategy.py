"""A strategy of your own. python scenarios/scripts/own_strategy.py [SCENARIO]"""

import sys
from collections.abc import Iterable

import numpy as np
from flwr.app import Array, ArrayRecord, Message
from flwr.serverapp.strategy import FedAvg

import jamwatch


class Midrange(FedAvg):
    """Every weight goes halfway between the lowest and the highest that a station has sent."""

    def aggregate_train(self, server_round: int, replies: Iterable[Message]) -> tuple[ArrayRecord, None]:
        models, result = [reply.content.array_records["arrays"] for reply in replies], ArrayRecord()
        for key in models[0]:
            values = np.stack([model[key].numpy() for model in models])
            result[key] = Array((values.min(axis=0) + values.max(axis=0)) / 2)
        return result, None


if __name__ == "__main__":
    scenario = sys.argv[1] if sys.argv[1:] else "indoor-to-highway"
    run = jamwatch.run(scenario, flower=False, strategy=f"{__file__}:Midrange")
    print({name: station.final.errors for name, station in run.results.stations.items() if station.final})
