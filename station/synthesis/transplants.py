"""A real jammer as if it were at another distance, over another clean snapshot from the same receiver."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft, ndimage

from common.seeds import log_uniform
from common.signals import at_power

WEAKEST_JNR = 0.25
REMADE_JNR = (0.5, 300)
PACE = 2.5  # at most so many times faster or slower
FRAME = 64  # samples
WINDOW = np.sin(np.pi * (np.arange(FRAME, dtype=np.float32) + 0.5) / FRAME)
NOISE_PEAKS = 2  # times the mean of the noise
FAINTEST_GRAINS = 0.2  # in units of a spectrogram's own speckle


def transplant(jammed: np.ndarray, background: np.ndarray, jnr: float, rng: np.random.Generator) -> np.ndarray:
    """`jnr` is the linear ratio in `jammed`. Both hold the same noise, so shares that add up to 1 keep it level."""
    jammed = np.roll(jammed, rng.integers(jammed.shape[-1]), axis=-1)
    if jammed.shape != background.shape:
        return jammed
    if jammed.ndim == 2:
        return _fainter(jammed, background, rng)
    share = log_uniform(rng, WEAKEST_JNR / max(jnr, WEAKEST_JNR), 1)
    return at_power(jammed, share * (1 + jnr)) + at_power(background, 1 - share)


def remade(jammed: np.ndarray, background: np.ndarray, jnr: float, rng: np.random.Generator) -> np.ndarray:
    """The jammer in `jammed`, cut out of its noise, and added to `background` at another strength and pace.

    A few faint labels show neither a car right outside, nor a device that repeats faster or slower.
    """
    if jammed.shape != background.shape:
        return jammed
    pace, cut_out = log_uniform(rng, 1 / PACE, PACE), _cut_from_iq if jammed.ndim == 1 else _cut_from_power
    clear, strength = cut_out(jammed, background, jnr, pace, rng), log_uniform(rng, *REMADE_JNR)
    if not clear.any():
        return jammed
    if jammed.ndim == 1:
        return at_power(background, 1) + at_power(clear, strength)
    return background / background.mean() + clear * (strength / clear.mean())


def _cut_from_iq(
    jammed: np.ndarray, background: np.ndarray, jnr: float, pace: float, rng: np.random.Generator
) -> np.ndarray:
    """Frames are taken at one pace and laid down at another, which keeps their frequencies."""
    count, first = len(jammed) // FRAME, rng.integers(len(jammed))

    def frames(iq: np.ndarray, shift: int) -> np.ndarray:
        starts = (first + (np.arange(count) * FRAME + shift) * pace).astype(int) % (len(iq) - FRAME)
        return fft.fft(sliding_window_view(iq, FRAME)[starts] * WINDOW)

    noise = np.mean(np.abs(frames(at_power(background, 1), 0)) ** 2, axis=0)
    jammed, clear = at_power(jammed, 1 + jnr), np.zeros_like(jammed)
    for shift in (0, FRAME // 2):
        cells = frames(jammed, shift)
        kept = fft.ifft(cells * _clearness(np.abs(cells) ** 2, noise)) * WINDOW
        clear[: count * FRAME] += np.roll(kept.ravel(), shift)
    return clear


def _cut_from_power(
    jammed: np.ndarray, background: np.ndarray, jnr: float, pace: float, rng: np.random.Generator
) -> np.ndarray:
    columns = jammed.shape[1]
    power = jammed[:, (rng.integers(columns) + np.arange(columns) * pace).astype(int) % columns] / jammed.mean()
    noise = background.mean(axis=1, keepdims=True) / background.mean() / (1 + jnr)
    return power * _clearness(power, noise) ** 2


def _clearness(power: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """For each cell, from 0 in the noise to 1 far above it."""
    return np.maximum(1 - NOISE_PEAKS * noise / np.maximum(ndimage.uniform_filter(power, 3, mode="wrap"), 1e-20), 0)


def _fainter(jammed: np.ndarray, background: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A spectrogram has lost its phase, so what is mixed is each one's pattern over the floor, in log power."""
    loud, quiet = np.log(jammed + 1e-30), np.log(background + 1e-30)
    floor = quiet.mean(axis=1, keepdims=True)
    pattern, speckle = loud - floor, rng.permuted(quiet - floor, axis=1)
    faintest = FAINTEST_GRAINS**2 * speckle.var() + 1e-12
    share = log_uniform(rng, faintest / max(pattern.var() - speckle.var(), faintest), 1)
    return np.exp(floor + share**0.5 * (pattern - pattern.mean()) + (1 - share) ** 0.5 * speckle)
