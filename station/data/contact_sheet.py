"""A page of small spectrograms, for checking files and labels by eye."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from common.errors import InputError
from station.data.folder import StationFolder
from station.data.inspection import UNLABELLED
from station.recordings import Recording, Snapshot
from station.recordings.spectrum import spread
from station.spectrogram import WHOLE, spectrogram

COLUMNS = 8
RECORDING_ROWS = 3
RANGE_DB = (-10, 20)  # Around each tile's median, so that noise looks alike in all of them.


@dataclass(frozen=True)
class Strip:
    """One row of the sheet."""

    name: str
    tiles: Sequence[tuple[Recording, Snapshot]]


def recording_strips(recording: Recording) -> list[Strip]:
    """Snapshots from the first to the last."""
    snapshots = recording.snapshots
    tiles = [(recording, snapshots[i]) for i in spread(len(snapshots), RECORDING_ROWS * COLUMNS)]
    return [Strip("", tiles[first : first + COLUMNS]) for first in range(0, len(tiles), COLUMNS)]


def station_strips(station: StationFolder) -> list[Strip]:
    """A row for each label."""
    strips = []
    for label in (*station.settings.labels, None):
        if entries := [entry for entry in station.entries if entry.label == label]:
            tiles = [(entries[i].recording, entries[i].snapshot) for i in spread(len(entries), COLUMNS)]
            strips.append(Strip(f"{label or UNLABELLED} ({len(entries):,})", tiles))
    return strips


def draw(strips: Sequence[Strip], title: str, path: Path) -> None:
    """Write the sheet as a PNG. Time runs to the right and frequency upwards."""
    columns = max(4, *(len(strip.tiles) for strip in strips))
    figure = Figure(figsize=(1.5 * columns + 1.2, 1.8 * len(strips) + 0.5), layout="constrained")
    figure.suptitle(title, parse_math=False)
    grid = figure.subplots(len(strips), columns, squeeze=False, subplot_kw={"xticks": [], "yticks": []})
    for strip, row in zip(strips, grid, strict=True):
        row[0].set_ylabel(strip.name, parse_math=False)
        for axes, (recording, snapshot) in zip(row, strip.tiles, strict=False):
            _draw_tile(axes, recording, snapshot)
        for axes in row[len(strip.tiles) :]:
            axes.set_axis_off()
    if images := [image for axes in grid.flat for image in axes.images]:
        figure.colorbar(images[0], ax=grid, label="dB above the median", fraction=0.02, pad=0.01)
    try:
        figure.savefig(path, format="png", dpi=100)
    except OSError as error:
        raise InputError(f"{path}: cannot write the picture: {error.strerror}") from None


def _draw_tile(axes: Axes, recording: Recording, snapshot: Snapshot) -> None:
    axes.set_title(f"{recording.path.stem[-22:]}\n{snapshot.start_s:.6g} s", fontsize=7, parse_math=False)
    try:
        picture_db = spectrogram(recording.read(snapshot))[WHOLE]
    except InputError:
        axes.text(0.5, 0.5, "unreadable", ha="center", va="center")
    else:
        axes.imshow(picture_db - np.median(picture_db), origin="lower", aspect="auto", clim=RANGE_DB)
