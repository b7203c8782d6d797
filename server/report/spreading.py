"""A new class spreading: how much of it each station names, round by round."""

from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure

from common.metrics import Metrics, Score

MOST_NUMBERED = 200  # cells


def spread_picture(name: str, runs: Mapping[str, Metrics]) -> Figure:
    """One panel for each of `runs`, which have the same stations."""
    logs = next(iter(runs.values())).stations
    stations = [station for station, log in logs.items() if name in log.holdings.test]
    rounds = max(len(log.rounds) for log in logs.values())
    figure = Figure(figsize=(11, 1.1 + 0.32 * len(stations)), layout="constrained")
    panels = figure.subplots(1, len(runs), sharey=True, squeeze=False)[0]
    for axes, (title, metrics) in zip(panels, runs.items(), strict=True):
        shares = np.full((len(stations), rounds), np.nan)
        for row, station in enumerate(stations):
            for entry in metrics.stations[station].rounds[:rounds]:
                shares[row, entry.round - 1] = _named(entry.score, name)
        axes.imshow(shares, cmap="Blues", vmin=0, vmax=100, aspect="auto", extent=(0.5, rounds + 0.5, len(stations), 0))
        for (row, column), share in np.ndenumerate(shares) if shares.size * len(runs) <= MOST_NUMBERED else ():
            text, colour = f"{share:.0f}" if share >= 0 else "", "white" if share > 55 else "black"
            axes.text(column + 1, row + 0.5, text, ha="center", va="center", color=colour, fontsize=8)
        axes.set(title=title, xlabel="round")
        axes.xaxis.get_major_locator().set_params(integer=True)
    counts = (logs[station].holdings.labels.get(name, 0) for station in stations)
    ticks = [f"{station} ({count or 'no'} labels)" for station, count in zip(stations, counts, strict=True)]
    panels[0].set_yticks(np.arange(len(stations)) + 0.5, ticks, parse_math=False)
    return figure


def _named(score: Score | None, name: str) -> float:
    answers = score.confusion.get(name) if score else None
    return 100 * answers.get(name, 0) / sum(answers.values()) if answers else np.nan
