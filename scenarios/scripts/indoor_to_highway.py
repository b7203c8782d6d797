"""Adapt an indoor model to three highway stations, then use it at one of them.

python scenarios/scripts/indoor_to_highway.py [WIDTH]
"""

import sys
from collections import Counter

import jamwatch

if __name__ == "__main__":
    run = jamwatch.run("indoor-to-highway", width=float(sys.argv[1]) if sys.argv[1:] else 0.25)

    for name, station in run.results.stations.items():
        if station.final:
            print(f"{name}: {station.baselines['indoor-only'].errors} errors before, {station.final.errors} after")

    answers = jamwatch.classify(run.path, run.simulated("a6-west") / "test.sigmf-meta", station="a6-west")
    print("a6-west heard:", dict(Counter(answer.label for answer in answers)))
    print("Report:", run.report)
