"""Which source of facts wins, and which files count as recordings."""

import pytest

from common.errors import InputError
from station.recordings import Facts, find_recordings, open_recording

DATA = bytes(80_000)  # Silence fits every format.


def described(path, **flags):
    recording = open_recording(path, Facts(**flags))
    return recording.format, recording.sample_rate_hz, recording.center_hz


def test_flags_beat_the_nearest_toml_which_beats_the_name(tmp_path):
    path = tmp_path / "dataset/day/gqrx_20230806_151838_1575420000_4000000_fc.raw"
    path.parent.mkdir(parents=True)
    path.write_bytes(DATA)
    assert described(path) == ("cf32_le", 4e6, 1575.42e6)
    (tmp_path / "station.toml").write_text('format = "cu8"\nsample_rate_hz = 2e6')
    assert described(path) == ("cu8", 2e6, 1575.42e6)
    (tmp_path / "dataset/station.toml").write_text('format = "CI8"\nsnapshot_s = 0.002')
    assert described(path) == ("ci8", 4e6, 1575.42e6)
    assert described(path, format=None, sample_rate_hz=5e6) == ("ci8", 5e6, 1575.42e6)
    assert open_recording(path).snapshots[0].duration_s == 0.002


@pytest.mark.parametrize(
    ("suffix", "format"),
    [
        ("cu8", "cu8"),
        ("CS8", "ci8"),
        ("cs16", "ci16_le"),
        ("cfile", "cf32_le"),
        ("complex", "cf32_le"),
        ("complex16s", "ci8"),
        ("C16", "ci16_le"),
        ("sc16q11", "ci16_le"),
    ],
)
def test_the_extension_names_the_format(tmp_path, suffix, format):
    (tmp_path / f"a.{suffix}").write_bytes(DATA)
    assert described(tmp_path / f"a.{suffix}", sample_rate_hz=2e6) == (format, 2e6, None)


@pytest.mark.parametrize(
    ("name", "rate_hz", "center_hz"),
    [
        ("g001_1575.42M_4000k.cs16", 4e6, 1575.42e6),
        ("g012_1176.45M_2048k.cu8", 2.048e6, 1176.45e6),
        ("a6_1575.42MHz_2.5Msps.cs8", 2.5e6, 1575.42e6),
        ("2025-03-01_12-00-00_4000000SPS_1227600000Hz.cs16", 4e6, 1227.6e6),
        ("HackRF-20250301_120000-1_57542GHz-10MSps-8MHz.complex16s", 10e6, 1575.42e6),
        ("mast_10Msps.cs8", 10e6, None),
    ],
)
def test_a_name_gives_rate_and_centre(tmp_path, name, rate_hz, center_hz):
    (tmp_path / name).write_bytes(DATA)
    assert described(tmp_path / name)[1:] == (rate_hz, center_hz)


@pytest.mark.parametrize("name", ["L1_20211202_084700_4MHz_IQ.cs8", "first_100k.cs8", "mast_50m_1575MHz.cs8"])
def test_a_number_that_may_be_anything_gives_nothing(tmp_path, name):
    (tmp_path / name).write_bytes(DATA)
    with pytest.raises(InputError, match="give --sample-rate"):
        open_recording(tmp_path / name)
    assert described(tmp_path / name, sample_rate_hz=2e6) == ("ci8", 2e6, None)


def test_a_portapack_states_its_facts_beside_the_samples(tmp_path):
    (tmp_path / "BBD_0001.C16").write_bytes(DATA)
    (tmp_path / "BBD_0001.TXT").write_text("sample_rate=500000\r\ncenter_frequency=1575420000\r\n")
    assert described(tmp_path / "BBD_0001.C16") == ("ci16_le", 5e5, 1575.42e6)


def test_a_channel_that_is_not_there_is_refused(tmp_path, write_sigmf):
    (tmp_path / "a.cs8").write_bytes(DATA)
    for path in tmp_path / "a.cs8", write_sigmf(tmp_path / "b", DATA):
        assert described(path, sample_rate_hz=10e6, channel=0) == ("ci8", 10e6, None)
        with pytest.raises(InputError, match="there is no channel 1"):
            described(path, sample_rate_hz=10e6, channel=1)


def test_a_header_beats_facts_meant_for_other_files(tmp_path, write_sigmf, caplog):
    (tmp_path / "station.toml").write_text('format = "ri8"\nsample_rate_hz = 24e6\nif_hz = 6e6\nchannel = 1')
    path = write_sigmf(tmp_path / "a", DATA)
    assert open_recording(path).snapshots[0].receiver == "10 MS/s"
    assert caplog.messages == [f"{path}: it has no channel 1, so its only one is read"]
    assert described(path, sample_rate_hz=5e6) == ("ci8", 10e6, None)
    assert "its header's sample rate, 10000000 Hz, is used" in caplog.text
    assert described(write_sigmf(tmp_path / "b", DATA, sample_rate=None)) == ("ci8", 24e6, None)


@pytest.mark.parametrize("name", ["a.sigmf-meta", "a.sigmf-data", "a"])
def test_a_pair_opens_by_either_file_or_its_stem(tmp_path, write_sigmf, name):
    write_sigmf(tmp_path / "a", DATA)
    (path,) = find_recordings(tmp_path / name)
    assert open_recording(path).files == (tmp_path / "a.sigmf-meta", tmp_path / "a.sigmf-data")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('format = "cs16"', "did you mean 'ci16_le'"),
        ('format = "cf32"', "did you mean 'cf32_le'"),
        ('format = "cs2"', "did you mean 'c[ium]2'"),
        ('format = "ci12"', "numbers of 12 bits are read only by their ION"),
        ("sample_rate = 1e6", "did you mean 'sample_rate_hz'"),
        ("sample_rate_hz = 0", "sample_rate_hz: Input should be greater"),
        ('label_map = {sweep = "chrip"}', "label_map.sweep: unknown label 'chrip': did you mean 'chirp'"),
        ('new_classes = ["Chirp"]', "'chirp' is taken"),
        ('new_classes = ["unknown"]', "'unknown' is taken"),
        ('new_classes = ["../x"]', "letters, digits"),
    ],
)
def test_a_mistake_in_station_toml_is_named(tmp_path, text, message):
    (tmp_path / "station.toml").write_text(text)
    with pytest.raises(InputError, match=f"station.toml: .*{message}"):
        open_recording(tmp_path / "a.bin")


def test_whatever_might_be_a_recording_is_found(tmp_path, write_sigmf):
    wanted = ["a/deep/x.bin", "a/no-extension", "b.npy", "lone.sigmf-data", "odd.xyz", "packed.zip"]
    others = ["README", "LICENSE.txt", "labels.csv", "station.toml", "a/plot.PNG", ".git/HEAD", "a/._x.bin", "n.dat"]
    others += ["nohup.out", "a.sdrx", "a.bin.tag", "labels.csv~", "#notes#", "x.cs8.bak", "rtl.log.1", "rtl.log.2.gz"]
    for name in wanted + others:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("# Some text.\n\n")
    (tmp_path / "n.dat").write_bytes(DATA)
    write_sigmf(tmp_path / "pair", DATA)
    write_sigmf(tmp_path / "foreign", b"", dataset="n.dat").with_suffix(".sigmf-data").unlink()
    (tmp_path / "a/loop").symlink_to(tmp_path)
    found = [str(path.relative_to(tmp_path)) for path in find_recordings(tmp_path)]
    assert found == sorted([*wanted, "pair.sigmf-meta", "foreign.sigmf-meta"])
    assert open_recording(tmp_path / "foreign.sigmf-meta").files[1] == tmp_path / "n.dat"


def test_finding_nothing_is_an_error(tmp_path):
    with pytest.raises(InputError, match="holds no recordings"):
        find_recordings(tmp_path)
    with pytest.raises(InputError, match="no such file or folder"):
        find_recordings(tmp_path / "absent")
