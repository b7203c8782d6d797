"""A few of a station's own training snapshots as one picture, for the report."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from common.classes import NONE
from common.files import replacing
from common.model.front_end import FFT_LENGTHS
from station.data.dataset import Dataset

MOST = 7


def draw_gallery(dataset: Dataset, path: Path) -> None:
    """One snapshot of each label, then more jammed ones, then unlabelled ones, as the network sees them."""
    labelled = dataset.labelled
    _, firsts = np.unique(dataset.labels[labelled], return_index=True)
    candidates = [*labelled[firsts], *labelled[dataset.labels[labelled] != NONE][:MOST], *dataset.unlabelled[:MOST]]
    rows = sorted(list(dict.fromkeys(candidates))[:MOST], key=lambda row: dataset.labels[row] != NONE)
    if not rows:
        return
    figure = Figure(figsize=(1.6 * MOST, 1.5))
    figure.subplots_adjust(left=0, right=1, bottom=0.14, top=0.85, wspace=0.08)
    for place, (row, views) in enumerate(zip(rows, dataset.inputs.images(np.array(rows)), strict=True)):
        axes = figure.add_subplot(1, MOST, place + 1, yticks=[])
        axes.imshow(
            np.hstack(list(views)), origin="lower", aspect="auto", cmap="magma", vmin=-1, vmax=3, extent=(0, 3, 0, 1)
        )
        axes.set_title(dataset.labels[row] or "unlabelled", fontsize=10, parse_math=False)
        axes.set_xticks([0.5, 1.5, 2.5], map(str, FFT_LENGTHS), fontsize=7)
        axes.tick_params(length=0)
        axes.vlines([1, 2], 0, 1, color="white", linewidth=0.8)
    with replacing(path) as scratch:
        figure.savefig(scratch, dpi=110)
