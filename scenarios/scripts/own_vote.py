"""A vote of your own: a majority of the members is enough, if each of those is sure.

python scenarios/scripts/own_vote.py [SCENARIO]
"""

import sys

import numpy as np

import jamwatch


def sure_majority(probabilities: np.ndarray) -> np.ndarray:
    """From (members, snapshots, classes) to a class for each snapshot, or -1 for no pseudo-label."""
    sure = (probabilities >= 0.8).mean(axis=0)
    return np.where(sure.max(axis=1) > 0.5, sure.argmax(axis=1), -1)


if __name__ == "__main__":
    scenario = sys.argv[1] if sys.argv[1:] else "indoor-to-highway"
    run = jamwatch.run(scenario, flower=False, vote={"rule": f"{__file__}:sure_majority"})
    for name, station in run.results.stations.items():
        if station.final and (vote := station.rounds[-1].vote):
            print(f"{name}: {sum(vote.accepted.values())} pseudo-labels, {station.final.errors} errors")
