"""Which source of facts wins, and which files count as recordings."""

import numpy as np
import pytest

from common.errors import InputError
from station.recordings import Facts, find_recordings, open_recording

DATA = np.random.default_rng(0).bytes(80_000)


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
    ("suffix", "format"), [("cu8", "cu8"), ("CS8", "ci8"), ("cs16", "ci16_le"), ("cfile", "cf32_le")]
)
def test_the_extension_names_the_format(tmp_path, suffix, format):
    (tmp_path / f"a.{suffix}").write_bytes(DATA)
    assert described(tmp_path / f"a.{suffix}", sample_rate_hz=2e6) == (format, 2e6, None)


def test_a_header_beats_facts_meant_for_other_files(tmp_path, write_sigmf, caplog):
    (tmp_path / "station.toml").write_text('format = "ri8"\nsample_rate_hz = 24e6\nif_hz = 6e6\nchannel = 1')
    path = write_sigmf(tmp_path / "a", DATA)
    assert open_recording(path).snapshots[0].receiver == "10 MS/s"
    assert not caplog.text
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
    for name in wanted + others:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("# Some text.\n\n")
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
