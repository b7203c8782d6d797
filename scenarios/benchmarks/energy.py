"""The classical baseline: an alarm when some band holds too much energy."""

from collections import Counter

import numpy as np
from scipy import ndimage

from common.classes import NONE
from common.metrics import Score
from common.scenario import StationSpec
from scenarios.benchmarks.trial import Trial
from station.floor import spectra
from station.scoring import score
from station.site import Site, open_site
from station.spectrogram import WHOLE

BAND_ROWS = 8


def energy_detector(trial: Trial) -> Score:
    sites = (open_site(StationSpec(**station), trial.seed, trial.bench.out / "cache") for station in trial.highways())
    return Score.total(_detect(site) for site in sites)


def _detect(site: Site) -> Score:
    """The threshold makes the fewest errors on the station's labels. An alarm names their commonest jammer."""
    labels, energy = site.labels[site.labelled], _excess_db(site, site.labelled)
    threshold = min(np.sort(energy), key=lambda level: np.sum((energy > level) != (labels != NONE)))
    [(commonest, _)] = Counter(labels[labels != NONE].tolist()).most_common(1)
    return score(site, [commonest if level > threshold else NONE for level in _excess_db(site, site.test)])


def _excess_db(site: Site, rows: np.ndarray) -> np.ndarray:
    """The loudest band over the quietest, after the floor. Total energy would say nothing behind an AGC."""
    pictures = site.pictures
    over_floor = spectra(pictures.spectrograms[rows, WHOLE]) - pictures.floors[pictures.receiver[rows], WHOLE]
    return np.ptp(ndimage.uniform_filter1d(over_floor, BAND_ROWS), axis=1)
