"""The floor's memory, behind a stand-in for the network that alarms at whatever stands above the floor it is given."""

import numpy as np
import pytest
from scipy import fft

import jamwatch
from common.signals import at_power, band_noise, from_db, oscillator, phasor, white_noise
from station.floor import learn_floor
from station.inference.calibration import Calibration
from station.inference.classifier import Classifier, Decision
from station.monitor.database import open_database
from station.monitor.loop import monitor
from station.recordings.formats.sigmf_writer import capture_keys, metadata
from station.spectrogram import WHOLE, spectrograms

COUNT, NOON_S = 8000, 1_740_830_400
N, FREQUENCY = np.arange(COUNT), fft.fftfreq(COUNT)
rng = np.random.default_rng(0)


@pytest.fixture
def run(tiny_run, monkeypatch):
    def decisions(_, inputs):
        excess = inputs.images(np.arange(len(inputs.receiver)))[:, WHOLE].mean(axis=2)
        rows = (excess > 0.75).sum(axis=1)
        return [Decision("noise" if n > 3 else "multitone" if n else "none", 1, float(n > 0)) for n in rows]

    monkeypatch.setattr(Classifier, "decisions", decisions)
    return tiny_run.path


def sky(*added, passband=0.9, tilt_db=0, dc=0.5):
    gain = (np.abs(FREQUENCY) < passband / 2) * 10 ** (tilt_db * FREQUENCY / 20) + 0.1
    return fft.ifft(fft.fft(white_noise(COUNT, rng)) * gain) + dc + sum(added)


def noise(width, jnr_db=20, centre=0):
    return at_power(band_noise(COUNT, centre, width, rng), from_db(jnr_db))


def tone(frequency, jnr_db=20):
    return phasor(frequency * N) * from_db(jnr_db) ** 0.5


def recorded(folder, snapshots, step_s=1e-3, first_s=0, agc=False):
    iq = np.array([at_power(each, 1) if agc else each for each in snapshots], np.complex64)
    iq.tofile(folder / f"{first_s}.sigmf-data")
    captures = [capture_keys(n * COUNT, None, NOON_S + first_s + n * step_s) for n in range(len(iq))]
    (path := folder / f"{first_s}.sigmf-meta").write_text(metadata("cf32_le", 8e6, "", captures, recorder="sdr"))
    return path


def times(count, make):
    return [make() for _ in range(count)]


def spans(events):
    return [(each.label, round(each.start_s * 1000), round(each.end_s * 1000)) for each in events]


@pytest.mark.parametrize(("before", "jammed", "after"), [(20, 20, 20), (0, 50, 10), (10, 50, 0)])
@pytest.mark.parametrize(
    ("jammer", "label", "agc"),
    [
        (lambda: noise(0.1), "noise", True),
        (lambda: noise(0.5), "noise", True),
        (lambda: noise(0.25), "noise", False),
        (lambda: tone(0), "multitone", False),
        (lambda: tone(0), "multitone", True),
    ],
)
def test_what_lies_on_the_centre_is_told_from_the_sky_around_it(
    run, tmp_path, jammer, label, agc, before, jammed, after
):
    snapshots = times(before, sky) + times(jammed, lambda: sky(jammer())) + times(after, sky)
    [event] = jamwatch.find_events(run, recorded(tmp_path, snapshots, agc=agc))
    assert spans([event]) == [(label, before, before + jammed)]
    assert event.peak_jnr_db == pytest.approx(20, abs=2)
    assert event.offset_hz == pytest.approx(0, abs=1e5)


@pytest.mark.parametrize(("rise_db", "expected"), [(20, [("noise", 20, 40)]), (10, [("noise", 20, 40)]), (4, [])])
def test_a_level_that_rises_and_falls_is_a_jammer_but_gain_control_is_not(run, tmp_path, rise_db, expected):
    louder = times(20, lambda: sky(dc=0) * from_db(rise_db) ** 0.5 + 0.5)
    events = jamwatch.find_events(run, recorded(tmp_path, times(20, sky) + louder + times(20, sky)))
    assert spans(events) == expected
    assert [event.peak_jnr_db for event in events] == pytest.approx([rise_db] * len(expected), abs=1)


@pytest.mark.parametrize(("burst_db", "expected"), [(20, [("pulsed", 10, 20)]), (10, [])])
def test_bursts_are_harmless_only_while_they_add_little_power(run, tmp_path, burst_db, expected):
    bursts = times(10, lambda: sky(dc=0) * np.where(N < COUNT // 8, from_db(burst_db) ** 0.5, 1) + 0.5)
    assert spans(jamwatch.find_events(run, recorded(tmp_path, times(10, sky) + bursts + times(10, sky)))) == expected


def test_a_tone_that_turns_slowly_or_pins_the_converter_is_no_dc_offset(run, tmp_path):
    turning = [sky(tone(50 / 8e6, 40) * np.exp(0.1j * np.pi * n)) for n in range(20)]
    [event] = jamwatch.find_events(run, recorded(tmp_path, turning))
    assert (event.label, event.detections, event.peak_jnr_db) == ("multitone", 20, pytest.approx(40, abs=3))
    samples = np.array(times(10, sky) + [np.full(COUNT, 99 + 99j)] * 10 + times(10, sky)).view(float)
    np.clip(4 * samples, -128, 127).astype("i1").tofile(tmp_path / "pinned.cs8")
    [event] = jamwatch.find_events(run, tmp_path / "pinned.cs8", sample_rate_hz=8e6)
    assert (event.start_s, event.end_s, event.offset_hz) == (0.01, 0.02, 0)
    assert jamwatch.find_events(run, recorded(tmp_path, times(20, lambda: sky(dc=5)))) == []


@pytest.mark.parametrize("changed", [{"tilt_db": 6}, {"passband": 0.65}, {"dc": 3j}, {"spur": -8}])
@pytest.mark.parametrize("files", [1, 15])
def test_a_lasting_change_is_reported_once_and_hides_no_pass(run, tmp_path, changed, files):
    settings = {key: value for key, value in changed.items() if key != "spur"}

    def after(*added):
        return sky(*added, tone(0.21, changed.get("spur", -99)), **settings)

    passing = times(6, lambda: after(noise(0.2, centre=-0.15)))
    snapshots = times(40, sky) + times(60, after) + passing + times(30, after) + passing + times(8, after)
    for first_s in range(0, 150, 150 // files):  # The monitor stops after each file.
        recorded(tmp_path, snapshots[first_s : first_s + 150 // files], 1, first_s)
        list(monitor(run, tmp_path, tmp_path, once=True))
    with open_database(tmp_path) as database:
        events = [(each.label, each.detections) for each in database.events()]
    assert [label for label, _ in events] == ["change", "noise", "noise"]
    assert events[1][1] == events[2][1] == 6


def test_a_pass_is_its_own_event_where_the_stations_floor_was_out_of_date_from_the_start(run, tmp_path, monkeypatch):
    floor = learn_floor(*np.split(spectrograms(np.complex64(times(20, sky))), [0]))
    calibration = Calibration(threshold=0.5, floors={"8 MS/s": (floor.level_db.tolist(), 0.3)})
    monkeypatch.setattr(Calibration, "load", lambda _: calibration)
    snapshots = [sky(tone(0.21, -8), noise(0.2, 20 if 20 <= n < 30 else -99)) for n in range(50)]
    events = jamwatch.find_events(run, recorded(tmp_path, snapshots), station="west")
    assert spans(events) == [("multitone", 0, 50), ("noise", 20, 30)]


@pytest.mark.parametrize(("parked", "label"), [(lambda: tone(0.2), "multitone"), (lambda: noise(0.2), "noise")])
def test_a_parked_jammer_stays_a_jammer_and_a_pass_is_heard_beside_it(run, tmp_path, parked, label):
    snapshots = times(16, sky) + [sky(parked(), noise(0.2, 25 if 90 <= n < 96 else -99, -0.3)) for n in range(120)]
    events = jamwatch.find_events(run, recorded(tmp_path, snapshots + times(8, sky), step_s=9, agc=True))
    assert spans(events) == [(label, 16, 136), ("noise", 106, 112)]


def test_slow_drift_is_followed_but_a_creeping_jammer_is_not(run, tmp_path):
    drifting = [sky(tilt_db=5 * n / 600) * from_db(5 * n / 600) ** 0.5 for n in range(600)]
    assert jamwatch.find_events(run, recorded(tmp_path, drifting, step_s=9)) == []
    creeping = [sky(noise(0.1, n / 15 - 25, 0.2)) for n in range(600)]
    assert jamwatch.find_events(run, recorded(tmp_path, creeping, step_s=9))[-1].end_s == 0.6


def test_files_without_a_clock_do_not_share_a_level(run, tmp_path):
    for gain in (1, 100):
        (gain * np.complex64(times(10, sky))).tofile(tmp_path / f"{gain}.cf32")
    assert jamwatch.find_events(run, tmp_path, sample_rate_hz=8e6) == []


def test_a_bad_snapshot_costs_one_snapshot(run, tmp_path, caplog):
    snapshots = [np.zeros(COUNT), *times(5, lambda: sky(tone(0.2))), np.full(COUNT, np.nan), *times(5, sky)]
    labels = [answer.label for answer in jamwatch.classify(run, recorded(tmp_path, snapshots))]
    assert labels == ["multitone"] * 5 + ["none"] * 5
    assert "2 of 12 snapshots left out" in caplog.text
    with pytest.raises(jamwatch.InputError, match="all zero"):
        jamwatch.find_events(run, recorded(tmp_path, snapshots[:1] * 3))


def test_classify_says_what_it_cannot_tell(tiny_run, tmp_path, cli):
    path = recorded(tmp_path, times(3, sky))
    assert "cannot be told from the receiver" in cli("classify", tiny_run.path, path, "--least", 9).stdout


def test_a_floor_is_safe_from_a_mostly_jammed_folder_and_from_an_odd_label():
    def ripple_db(unlabelled, clean):
        views = spectrograms(np.complex64(unlabelled + clean))
        return np.ptp(learn_floor(*np.split(views, [len(unlabelled)])).level_db[WHOLE, 8:-8])

    sweep = 4 * N / 400 % 4 - 2
    wide = 20 * oscillator(sweep) * (np.abs(sweep + 0.3) < 0.5) * (1 + sweep)
    assert ripple_db(times(60, lambda: sky(wide)) + times(40, sky), []) < 0.6
    assert ripple_db(times(100, sky), [sky(noise(0.2, 10, 0.2) * (N < 2000))]) < 0.6
