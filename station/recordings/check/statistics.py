"""What stretches of bytes look like when they are read in one format or another. Each is an array (rows, bytes)."""

import numpy as np

from station.recordings.samples import MAX_MAGNITUDE, Datatype

_GAUSSIAN_BITS = 0.5 * np.log2(2 * np.pi * np.e) + 0.5 * np.euler_gamma / np.log(2)  # with a log periodogram's bias


def i_and_q(rows: np.ndarray, datatype: Datatype) -> np.ndarray:
    """Integers (2, samples)."""
    return rows.ravel().view(datatype.number).reshape(-1, 2).T.astype(np.int64, order="C")


def noise_bits(rows: np.ndarray, datatype: Datatype) -> float:
    """The bits for each byte, as Gaussian noise with the spectrum of its row: half the mean log power."""
    iq = rows.view(datatype.number).astype(np.float64).view(np.complex128)
    window = np.sin(np.pi * (np.arange(iq.shape[1]) + 0.5) / iq.shape[1]) ** 3
    spectra = np.fft.fft((iq - iq.mean(axis=1, keepdims=True)) * (window / np.linalg.norm(window)))
    power = (spectra.real**2 + spectra.imag**2) / 2 + 1 / 12  # Rounding is noise too.
    return float(0.5 * np.log2(power).mean() + _GAUSSIAN_BITS) / datatype.number_bytes


def least_bits(rows: np.ndarray, datatype: Datatype) -> float:
    """The same with the benefit of every doubt: coarse steps, rare pulses, or few levels."""
    lanes = i_and_q(rows, datatype)
    sizes = np.abs(lanes - np.sort(lanes)[:, [lanes.shape[1] // 2]])
    step = max(int(np.gcd.reduce(sizes, axis=None)), 1)
    as_noise = noise_bits(rows, datatype) * datatype.number_bytes - np.log2(step)
    as_pulses = np.log2(1 + sizes / step).mean() + 3
    counts = np.unique(lanes, return_counts=True)[1]
    as_levels = entropy(counts) if datatype.number_bytes == 1 or len(counts) <= 8 else np.inf
    return float(min(as_noise, as_pulses, as_levels)) / datatype.number_bytes


def is_clipped(lane: np.ndarray) -> bool:
    """Whether its least or greatest value is far more common than the others."""
    counts = np.unique(lane, return_counts=True)[1]
    ends = max(counts[0], counts[-1])
    return len(counts) <= 2 or bool(ends > max(0.02 * len(lane), 8 * counts[1:-1].mean()))


def wraps(lane: np.ndarray, datatype: Datatype) -> bool:
    """Whether it runs on from one end of its range into the other, and shuns the middle. A converter never does."""
    limits, low, high = np.iinfo(datatype.number), lane.min(), lane.max()
    reach = (limits.max - limits.min + 1) // 16
    if max(limits.max - high, low - limits.min) > reach // 16:
        return False
    ends = [np.unique(depth[depth <= reach], return_counts=True)[1] for depth in (high - lane, lane - low)]
    if all(len(counts) > 6 and counts[0] > 3 * counts[1:].max() for counts in ends):
        return False  # It is clipped.
    near = min(counts[1:].sum() for counts in ends) / len(lane)
    return bool(near > max(0.01, 2 * (np.abs(lane - (limits.min + limits.max) / 2) < reach).mean()))


def are_floats(rows: np.ndarray, datatype: Datatype) -> bool:
    """Floats have modest sizes, the same for both signs, and only if they are read from the right byte."""

    def modest(shift: int) -> bool:
        numbers = np.roll(rows.ravel(), shift).view(datatype.number)
        sizes = np.abs(numbers)
        if ((sizes < MAX_MAGNITUDE) & (sizes > 1e-12) | (sizes == 0)).mean() < 0.98:
            return False
        patterns = numbers.astype(np.float32).view(np.uint32)
        if len(np.unique(patterns >> 20)) < 20 and (patterns % 2**16).any():
            return False  # A clean tone, in any format, can repeat a few such bytes. Floats that few are round.
        ups, downs = np.log2(sizes[numbers > 0]), np.log2(sizes[numbers < 0])
        if min(len(ups), len(downs), *np.count_nonzero(numbers.reshape(-1, 2), axis=0) // 8) < 0.02 * len(numbers):
            return False
        return bool(abs(np.median(ups) - np.median(downs)) < 4 and np.median(abs(ups - np.median(ups))) < 4)

    return modest(0) and not any(map(modest, range(2, datatype.number_bytes, 2)))


def is_audio(rows: np.ndarray, datatype: Datatype) -> bool:
    """The two channels of sound are much alike, swing about zero, and have no floor of white noise."""
    pairs = rows.ravel().view(datatype.number).astype(np.float64).reshape(-1, 2)
    if not len(pairs) or not np.isfinite(pairs).all():
        return False
    (minor, major), axes = np.linalg.eigh(np.cov(pairs.T))
    if not major > 3 * minor or len(np.unique(pairs)) < 48:
        return False
    along = (pairs @ axes).reshape(len(rows), -1, 2)
    swing, steps = along[..., 1].var(axis=1).mean(), np.diff(along, axis=1).var(axis=(0, 1))  # White noise steps by 2.
    mono = (pairs[:, 0] == pairs[:, 1]).all() and steps[1] < 0.05 * major
    return bool(
        swing > 0.3 * major and (mono or (steps[1] < 0.3 * major and steps[0] < 0.3 * along[..., 0].var(axis=1).mean()))
    )


def halves(byte_counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The histograms of the high and of the low four bits."""
    return byte_counts.reshape(16, 16).sum(axis=1), byte_counts.reshape(16, 16).sum(axis=0)


def entropy(counts: np.ndarray) -> float:
    shares = counts[counts > 0] / counts.sum()
    return float(-shares @ np.log2(shares))


def distance(counts: np.ndarray, others: np.ndarray | None = None) -> float:
    """Between two histograms, or from a flat one: the share that would have to move."""
    others = np.ones(len(counts)) if others is None else others
    return float(np.abs(counts / counts.sum() - others / others.sum()).sum()) / 2
