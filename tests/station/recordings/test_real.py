"""Other people's recordings, from the folder that JAMWATCH_RECORDINGS names."""

import os
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from common.errors import InputError
from station.data.folder import read_station
from station.data.inspection import describe_recording
from station.recordings import Facts, open_recording

FOLDER = Path(os.environ.get("JAMWATCH_RECORDINGS", ""))
pytestmark = pytest.mark.skipif(not os.environ.get("JAMWATCH_RECORDINGS"), reason="JAMWATCH_RECORDINGS is not set")


def raw(format, sample_rate_hz, if_hz=None):
    return Facts(format=format, sample_rate_hz=sample_rate_hz, if_hz=if_hz)


@pytest.mark.parametrize(
    ("name", "facts", "wanted", "samples", "snapshots"),
    [
        ("jammer/JammerData.bin", raw("ci8", 10e6), "--format", 500_000, 50),
        ("sky/L1_20211202_084700_4MHz_IQ.bin", raw("ci8", 4e6), "--format", 2_000_000, 500),
        ("sky/L1_20211201_054600_24MHz_I.bin", raw("ri8", 24e6, 6e6), "--format", 2_400_000, 100),
        ("sky/L6_20211125_004000_12MHz_IQ.bin", raw("ci8", 12e6), "--format", 1_200_000, 100),
        ("sky/GSoC_CTTC_capture_2012_07_26_4Msps_4ms.dat", raw("cf32_le", 4e6), "--format", 16_000, 4),
        ("sigmf/0x1.sigmf-meta", Facts(sample_rate_hz=1e6), "--sample-rate", 400, 0),
        ("sigmf/sample.sigmf-meta", Facts(sample_rate_hz=1e6, if_hz=0), "--sample-rate.*--if", 16, 0),
        ("sigmf/sigmf_logo.sigmf-meta", Facts(if_hz=0, channel=1), "--if.*--channel", 288_000, 144),
    ],
)
def test_each_file_is_read_once_its_facts_are_given(name, facts, wanted, samples, snapshots):
    with pytest.raises(InputError, match=wanted):
        open_recording(FOLDER / name)
    summary = describe_recording(open_recording(FOLDER / name, facts))
    assert (summary["samples"], summary["snapshots"]) == (samples, snapshots)
    assert not open_recording(FOLDER / name, facts).doubts


@pytest.mark.parametrize(
    ("name", "channel"), [("estec.dat", 0), ("SX3_AltBOC_DualRF_Band1_FE0_ANT0_f1575420000.stream", None)]
)
def test_packed_l1_holds_gps_satellites(name, channel):
    """Only the right order of bits, words and blocks, and the right IF, let a C/A code correlate."""
    recording = open_recording(FOLDER / "packed" / name, Facts(channel=channel))
    iq = np.array([recording.read(snapshot) for snapshot in recording.snapshots[:4]])
    g1, g2 = [1] * 10, [1] * 10
    for _ in range(1_013):
        g1.append(g1[-3] ^ g1[-10])
        g2.append(g2[-2] ^ g2[-3] ^ g2[-6] ^ g2[-8] ^ g2[-9] ^ g2[-10])
    spectra, chips, contrasts = np.fft.fft(iq), np.arange(iq.shape[1]) * 1_023 // iq.shape[1], []
    for delay in (5, 6, 7, 8, 17, 18, 139, 140, 141, 251, 252, 254, 255, 256, 257, 258, 469, 470):  # PRN 1 to 18
        code = np.fft.fft(1 - 2 * (g1 ^ np.roll(g2, delay))[chips]).conj().astype(np.complex64)
        power = [(abs(np.fft.ifft(np.roll(spectra, khz, 1) * code)) ** 2).sum(axis=0) for khz in range(-5, 6)]
        contrasts.append(np.max(power) / np.mean(power))
    assert recording.center_hz == 1575.42e6
    assert max(contrasts) > 2 * np.median(contrasts)


def test_the_ublox_log_has_a_receiver_for_each_band():
    snapshots = open_recording(FOLDER / "ublox/mon_span.ubx").snapshots
    assert sorted(Counter(each.receiver for each in snapshots).values()) == [1, 6, 6]


def test_the_reference_tone_lies_where_its_annotation_says():
    summary = describe_recording(open_recording(FOLDER / "sigmf/bpsk_01.sigmf-meta"))
    assert summary["peak_offset_hz"] == pytest.approx(100e3, abs=20)


def test_the_l1_bump_of_the_sbf_log_lies_below_its_lo():
    recording = open_recording(FOLDER / "sky/all_blocks_0000.sbf")
    blocks = np.array([recording.read(each) for each in recording.snapshots if "1584 MHz" in each.receiver])
    power = (abs(np.fft.fft((blocks - blocks.mean(axis=1, keepdims=True)).reshape(-1, 100))) ** 2).mean(axis=0)
    assert (len(recording.snapshots), len(blocks)) == (54, 27)
    assert np.fft.fftfreq(100, 1 / 60e6)[power.argmax()] == pytest.approx(1575.42e6 - 1584e6, abs=0.6e6)


def test_the_waterfalls_are_a_station():
    station = read_station(FOLDER / "waterfalls")
    assert Counter(entry.label for entry in station.entries) == {"none": 101, "interference": 161}
    assert station.entries[0].recording.read(station.entries[0].snapshot).shape == (256, 122)
