"""A real jammer as if it were farther away, over another clean snapshot from the same receiver."""

import numpy as np

from common.seeds import log_uniform
from common.signals import at_power

WEAKEST_JNR = 0.25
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


def _fainter(jammed: np.ndarray, background: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A spectrogram has lost its phase, so what is mixed is each one's pattern over the floor, in log power."""
    loud, quiet = np.log(jammed + 1e-30), np.log(background + 1e-30)
    floor = quiet.mean(axis=1, keepdims=True)
    pattern, speckle = loud - floor, rng.permuted(quiet - floor, axis=1)
    faintest = FAINTEST_GRAINS**2 * speckle.var() + 1e-12
    share = log_uniform(rng, faintest / max(pattern.var() - speckle.var(), faintest), 1)
    return np.exp(floor + share**0.5 * (pattern - pattern.mean()) + (1 - share) ** 0.5 * speckle)
