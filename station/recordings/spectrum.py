"""The strongest spectral line of each receiver in a recording."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from station.recordings.iq import MIN_SNAPSHOT_SAMPLES, Capture, IqRecording
from station.recordings.recording import BadSnapshot, Recording

FFT_LENGTH = 2048
PLACES = 256  # Stretches of each receiver that are averaged, spread evenly over the file.
_FRAMES_PER_PLACE = 8


@dataclass(frozen=True)
class Peak:
    offset_hz: float | None  # From the centre. None for a spectrogram with no sample rate.
    above_median_db: float


def spread(count: int, most: int) -> Iterable[int]:
    """At most `most` of the numbers below `count`, evenly spaced from the first to the last."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(int).tolist()


def peaks(recording: Recording) -> dict[str, Peak]:
    """By receiver. A receiver with fewer than four samples in a row has none."""
    if not isinstance(recording, IqRecording):
        return _spectrogram_peaks(recording)
    by_receiver = defaultdict(list)
    for number, capture in enumerate(recording.captures):
        if capture.samples >= (MIN_SNAPSHOT_SAMPLES if recording.cuts else 4):
            by_receiver[capture.stream.receiver].append((number, capture))
    return {receiver: _iq_peak(recording, captures) for receiver, captures in by_receiver.items()}


def _spectrogram_peaks(recording: Recording) -> dict[str, Peak]:
    spectra, rates_hz = defaultdict(list), {}
    for snapshot in (recording.snapshots[i] for i in spread(len(recording.snapshots), PLACES)):
        with suppress(BadSnapshot):
            spectrum = recording.read(snapshot).mean(axis=1)
            spectra[snapshot.receiver].append(spectrum)
            rates_hz[snapshot.receiver] = snapshot.sample_rate_hz
    return {key: _peak(np.fft.ifftshift(np.mean(each, axis=0)), rates_hz[key]) for key, each in spectra.items()}


def _iq_peak(recording: IqRecording, captures: list[tuple[int, Capture]]) -> Peak:
    """From Welch's mean of Hann-windowed periodograms."""
    stream = captures[0][1].stream
    power = np.zeros(FFT_LENGTH)
    for number, capture in (captures[i] for i in spread(len(captures), PLACES)):
        count = min(capture.samples, _FRAMES_PER_PLACE * FFT_LENGTH)
        for place in spread(capture.samples // count, max(PLACES // len(captures), 1)):
            try:
                iq = recording.read_capture(number, place * count, count)
            except BadSnapshot:
                continue
            if not (stream.if_hz or stream.datatype.real):
                iq = _without_dc_offset(iq)
            length = min(len(iq), FFT_LENGTH)
            frames = iq[: len(iq) // length * length].reshape(-1, length) * np.hanning(length + 2)[1:-1]
            power += (np.abs(np.fft.fft(frames, FFT_LENGTH)) ** 2).sum(axis=0)
    return _peak(power, stream.baseband_rate_hz, stream.lowest_offset_hz)


def _without_dc_offset(iq: np.ndarray) -> np.ndarray:
    """A mean that holds under half of the power is the receiver's own. A larger one is a tone at the centre."""
    return iq - iq.mean() if abs(iq.mean()) < iq.std() else iq


def _peak(power: np.ndarray, sample_rate_hz: float | None, lowest_hz: float | None = None) -> Peak:
    """`power` has DC first. A parabola through the top three bins, in dB, places the line between them."""
    level_db = 10 * np.log10(power + 1e-30)
    top = int(level_db.argmax())
    left, middle, right = level_db.take([top - 1, top, top + 1], mode="wrap")
    height_db = round(float(middle - np.median(level_db)), 1)
    if sample_rate_hz is None:
        return Peak(None, height_db)
    bin_hz = sample_rate_hz / len(power)
    line_hz = (top + (left - right) / min(2 * (left - 2 * middle + right), -1e-9)) * bin_hz
    edge_hz = (-sample_rate_hz / 2 if lowest_hz is None else lowest_hz) - bin_hz / 2
    return Peak(round(float((line_hz - edge_hz) % sample_rate_hz + edge_hz), 1), height_db)
