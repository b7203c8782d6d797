"""A snapshot as pictures for a person: finer than the network's, with time to the right and frequency upwards."""

from io import BytesIO
from typing import Literal

import numpy as np
from matplotlib.image import imsave
from scipy import ndimage

from station.inference.classifier import Classifier
from station.spectrogram import FOLD, analyse, frame_power

View = Literal["whole", "close", "fold"]
CLOSE_SHARE = 0.1  # of the snapshot
COLUMNS = 320
LEAST_RANGE = {"whole": 14, "close": 18, "fold": 2.5}  # so that plain noise looks plain


def draw(snapshot: np.ndarray, receiver: str, view: View, classifier: Classifier) -> bytes:
    """A PNG. The folded view is the network's own, with the receiver's floor taken out."""
    if view == "fold":
        levels = classifier.inputs(analyse([snapshot]), [receiver]).images(np.arange(1))[0, FOLD]
    else:
        power = _power(snapshot - snapshot.mean(), view) if snapshot.ndim == 1 else _columns(snapshot, view)
        levels = 10 * np.log10(power + 1e-30)
    low, high = np.quantile(levels, [0.2, 0.999])
    high = max(high, low + LEAST_RANGE[view])
    imsave(file := BytesIO(), levels, vmin=low, vmax=high, cmap="magma", origin="lower", format="png")
    return file.getvalue()


def _power(iq: np.ndarray, view: View) -> np.ndarray:
    iq = iq / (np.abs(iq).max() + 1e-30)
    if view == "whole":
        power = frame_power(iq[None], 256, max(min(len(iq) // COLUMNS, 128), 1))[0]
        return ndimage.uniform_filter1d(power, max(power.shape[1] // 64, 1))[:, :: max(power.shape[1] // COLUMNS, 1)]
    close = _loudest(iq, np.abs(iq) ** 2)
    length = 32 if len(close) < 3000 else 64
    return frame_power(close[None], length, max(len(close) // COLUMNS, 1))[0]


def _columns(power: np.ndarray, view: View) -> np.ndarray:
    return power if view == "whole" else _loudest(power, power.sum(axis=0))


def _loudest(series: np.ndarray, power: np.ndarray) -> np.ndarray:
    """The stretch of the last axis with the most power."""
    length = max(round(CLOSE_SHARE * len(power)), 1)
    running = np.cumsum(power, dtype=float)
    start = int(np.argmax(running[length - 1 :] - np.append(0, running[:-length])))
    return np.ascontiguousarray(series[..., start : start + length])
