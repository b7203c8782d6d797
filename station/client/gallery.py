"""A few of a station's own training snapshots, for the report."""

from base64 import b64encode
from io import BytesIO
from pathlib import Path

import numpy as np
from matplotlib.image import imsave

from common.classes import NONE
from common.files import write_text
from common.gallery import COLOUR_MAP, HIGHEST_DB, LOWEST_DB, Gallery, Specimen
from common.model.front_end import COLUMNS, FFT_LENGTHS
from station.data.dataset import Dataset
from station.floor import plausible_floor, spectra
from station.spectrogram import ZOOM

FEWEST = 4
CLOSE_UP_SAMPLES = FFT_LENGTHS[ZOOM] + FFT_LENGTHS[ZOOM] * 3 // 4 * (COLUMNS - 1)


def draw_gallery(dataset: Dataset, path: Path) -> None:
    """One snapshot of every label. Where those are few, more jammed ones and then unlabelled ones follow."""
    labelled = dataset.labelled
    _, firsts = np.unique(dataset.labels[labelled], return_index=True)
    spare = [*labelled[dataset.labels[labelled] != NONE][:FEWEST], *dataset.unlabelled[:FEWEST]]
    rows = list(dict.fromkeys([*labelled[firsts], *spare]))[: max(FEWEST, len(firsts))]
    specimens = [_specimen(dataset, row) for row in sorted(rows, key=lambda row: dataset.labels[row] != NONE)]
    write_text(path, Gallery(specimens=specimens).model_dump_json())


def _specimen(dataset: Dataset, row: int) -> Specimen:
    inputs, snapshot, png = dataset.inputs, dataset.entry(row).snapshot, BytesIO()
    views, floor = inputs.views(np.array([row]))[0].astype(np.float32), inputs.floors[inputs.receiver[row]]
    over_db = views - (plausible_floor(spectra(views)) if np.isnan(floor).any() else floor)[..., None]
    over_db -= np.quantile(spectra(over_db), 0.25, axis=-1)[:, None, None]  # A gain control moves the whole floor.
    imsave(png, np.hstack(list(over_db)), LOWEST_DB, HIGHEST_DB, COLOUR_MAP, "png", "lower")
    rate_hz = snapshot.sample_rate_hz
    of_samples = rate_hz and dataset.folder.kind == "iq"
    return Specimen(
        label=str(dataset.labels[row]) or None,
        png=b64encode(png.getvalue()).decode(),
        band_hz=rate_hz,
        close_up_s=min(CLOSE_UP_SAMPLES / rate_hz, snapshot.duration_s) if rate_hz and of_samples else None,
        duration_s=snapshot.duration_s,
    )
