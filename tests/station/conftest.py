"""A world in which the answers are certain, so that these tests are about all that surrounds the model."""

import numpy as np
import pytest

from station.inference.classifier import Classifier, Decision
from station.monitor import folder_source, models
from station.monitor.database import open_database
from station.monitor.loop import monitor
from station.recordings.formats.sigmf_writer import capture_keys, metadata
from station.spectrogram import WHOLE

RATE_HZ, COUNT, NOON_S = 4e6, 4000, 1_740_830_400  # 2025-03-01T12:00:00Z


@pytest.fixture
def run(tiny_run, monkeypatch):
    """A run whose model calls a tone above the centre `multitone`, one below it `unknown`, and all else `none`."""

    def decisions(_, inputs):
        spectra = inputs.records["views"][:, WHOLE].astype(float).mean(axis=-1)
        names = np.where(spectra.argmax(axis=1) > 32, "multitone", "unknown")
        jammed = spectra.max(axis=1) - np.median(spectra, axis=1) > 10
        return [Decision(str(name) if hit else "none", 1, float(hit)) for name, hit in zip(names, jammed, strict=True)]

    monkeypatch.setattr(Classifier, "decisions", decisions)
    monkeypatch.setattr(folder_source, "POLL_S", 0.01)
    monkeypatch.setattr(models, "SETTLED_S", 0)
    return tiny_run.path


@pytest.fixture
def samples():
    """`ci8` at 4 MS/s, 1 ms for each letter: . is noise, + has a tone at +1 MHz and JNR 10 dB, and - one at -1 MHz."""
    rng = np.random.default_rng(0)

    def make(pattern):
        sides = np.array([{".": 0, "+": 1, "-": -1}[letter] for letter in pattern])[:, None]
        tones = 200**0.5 * 3 * abs(sides) * np.exp(0.5j * np.pi * sides * np.arange(COUNT))
        iq = tones + rng.normal(0, 90**0.5, (len(pattern), COUNT, 2)) @ [1, 1j]
        return iq.view(float).round().astype(np.int8).tobytes()

    return make


@pytest.fixture
def folder(tmp_path):
    (path := tmp_path / "station").mkdir()
    (path / "station.toml").write_text("# the mast\nformat = 'ci8'\nsample_rate_hz = 4e6\n")
    return path


@pytest.fixture
def record(folder, samples):
    """A SigMF pair in `folder` with a snapshot each second, from `first_s` after noon."""

    def write(name, pattern, first_s=0):
        captures = [capture_keys(n * COUNT, 1575.42e6, NOON_S + first_s + n) for n in range(len(pattern))]
        (folder / f"{name}.sigmf-data").write_bytes(samples(pattern))
        (folder / f"{name}.sigmf-meta").write_text(metadata("ci8", RATE_HZ, "", captures, recorder="sdr"))
        return folder / f"{name}.sigmf-meta"

    return write


@pytest.fixture
def watch(run, folder):
    """What one start of the monitor announces."""
    return lambda source=folder, into=folder, **options: list(monitor(run, source, into, once=True, **options))


@pytest.fixture
def kept(folder):
    def events(where=folder):
        with open_database(where) as database:
            return list(database.events())

    return events
