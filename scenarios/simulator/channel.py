"""From a jammer's antenna to the station's: distance and echoes."""

import numpy as np
from scipy import fft
from scipy.constants import Boltzmann, speed_of_light

from common.signals import phasor, white_noise
from scenarios.simulator.jammers import L1_HZ, Jammer

CAR_LOSS_DB = 15
NOISE_K = 460  # antenna and receiver together: a noise figure of 2 dB
ECHOES = 4
BREAKPOINT_M = 105  # Beyond it the ground's echo cancels the direct ray, for antennas at 1 and 5 m.
SHADOWING_DB = 1.5


def free_space_jnr_db(power_dbm: float, distance_m: np.ndarray, bandwidth_hz: float) -> np.ndarray:
    """Jammer-to-noise ratio of a device inside a car, by Friis's equation."""
    loss_db = 20 * np.log10(4 * np.pi * distance_m * L1_HZ / speed_of_light)
    return power_dbm - CAR_LOSS_DB - loss_db - 10 * np.log10(Boltzmann * NOISE_K * bandwidth_hz * 1e3)


def drive_by(power_dbm: float, nearest_m: float, speed_m_s: float, bandwidth_hz: float) -> np.ndarray:
    """The jammer-to-noise ratio once a second, from 20 s before a car passes to 20 s after."""
    return free_space_jnr_db(power_dbm, np.hypot(nearest_m, speed_m_s * np.arange(-20, 21)), bandwidth_hz)


def whole_pass(bandwidth_hz: float, rng: np.random.Generator) -> np.ndarray:
    """The same for any car, from 30 s before to 30 s after, over the ground and behind other traffic."""
    distance_m = np.hypot(rng.uniform(8, 40), rng.uniform(22, 38) * np.arange(-30, 31))
    loss_db = 20 * np.log10(np.maximum(distance_m / BREAKPOINT_M, 1)) + rng.normal(0, SHADOWING_DB, len(distance_m))
    return free_space_jnr_db(rng.uniform(-20, 15), distance_m, bandwidth_hz) - loss_db


def multipath(frequency_hz: np.ndarray, rice_k: float, spread_s: float, rng: np.random.Generator) -> np.ndarray:
    """The response of one direct ray and Rayleigh echoes with 1 / `rice_k` of its power. Mean power is 1."""
    echoes = white_noise(ECHOES, rng)[:, None] * phasor(-np.outer(rng.exponential(spread_s, ECHOES), frequency_hz))
    return (rice_k**0.5 + echoes.sum(axis=0) / ECHOES**0.5) / (1 + rice_k) ** 0.5


def in_band(jammer: Jammer, count: int, rate_hz: float, rng: np.random.Generator) -> np.ndarray:
    """The spectrum, in FFT order, of the part of a jammer within the sampled band. Nothing outside it aliases in."""
    factor = fft.next_fast_len(int(np.ceil(1.1 * jammer.reach_hz / rate_hz + 0.5)))
    spectrum = fft.fft(jammer.emit(count * factor, rate_hz * factor, rng), norm="ortho") / factor**0.5
    return np.concatenate([spectrum[: (count + 1) // 2], spectrum[-(count // 2) :]])
