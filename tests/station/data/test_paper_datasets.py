"""The paper's layouts, on small generated files."""

import numpy as np
import pytest

from common.errors import InputError
from station.data.folder import read_station


def write_list(folder, name, numbers, line="{} {}\n", first=0):
    (folder / "data").mkdir(exist_ok=True)
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    files = [f"data/{first + i:06}.npy" for i in range(len(numbers))]
    for file in files:
        np.save(folder / file, np.random.default_rng(0).normal(-100, 5, (512, 5)))
    (folder / name).write_text("".join(map(line.format, files, numbers, strict=True)))


def highway(folder, classes):
    write_list(folder, "train.txt", range(classes))
    write_list(folder, "test.txt", [0, 4], line="{}\t{}\r\n", first=100)


def labelled(station, test):
    return [entry.label for entry in station.entries if entry.test == test]


def test_highway_1(tmp_path):
    highway(tmp_path, 11)
    station = read_station(tmp_path, "highway-1")
    assert (
        labelled(station, False) == ["none"] * 3 + ["pulsed"] * 2 + ["multitone", "noise", "multitone"] + ["chirp"] * 3
    )
    assert labelled(station, True) == ["none", "pulsed"]
    assert (station.kind, station.entries[0].snapshot.receiver) == ("spectrogram", "62.5 MS/s, 512 rows")


def test_highway_2_leaves_out_cigarette_lighters_unless_they_are_named(tmp_path, caplog):
    highway(tmp_path, 9)
    assert labelled(read_station(tmp_path, "highway-2"), False) == ["none"] * 4 + ["chirp"] * 3
    assert "class 7 is left out, as in the paper (1 listed)" in caplog.text
    (tmp_path / "station.toml").write_text(
        'dataset = "highway-2"\nnew_classes = ["lighter"]\nlabel_map = {7 = "lighter", 8 = "lighter"}'
    )
    assert labelled(read_station(tmp_path), False)[-3:] == ["chirp", "lighter", "lighter"]


def test_the_controlled_set_and_its_split_lists(tmp_path):
    line = "{}\t{}\t-6.0\t2\tDevice 3\t11\t1\n"
    write_list(tmp_path, "info/splits/jammer/train_random.txt", range(7), line)
    write_list(tmp_path, "info/splits/jammer/test_random.txt", [1], line, first=7)
    write_list(tmp_path, "info/splits/area/train_1.txt", [0, 1], line)
    write_list(tmp_path, "info/splits/area/test_1.txt", [2], line, first=2)
    assert labelled(read_station(tmp_path, "controlled-low-frequency"), False) == [
        "none",
        "noise",
        "chirp",
        "hopper",
        "modulated",
        "multitone",
        "pulsed",
    ]
    assert labelled(read_station(tmp_path, "controlled-low-frequency", "area/1"), True) == ["chirp"]
    with pytest.raises(InputError, match="set split_list to one of area/1, jammer/random"):
        read_station(tmp_path, "controlled-low-frequency", "area/2")
    with pytest.raises(InputError, match='set dataset = "controlled-low-frequency"'):
        read_station(tmp_path)


def test_the_set_is_never_guessed(tmp_path):
    highway(tmp_path, 2)
    with pytest.raises(InputError, match='set dataset = "highway-1" or "highway-2"'):
        read_station(tmp_path)
    with pytest.raises(InputError, match="did you mean 'highway-2'"):
        read_station(tmp_path, "highway2")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("data/000000.npy 9", "line 1: expected a path, then a class of highway-2"),
        ("data/000000.npy", "line 1: expected a path"),
        ("../other.npy 0", "leads out of the data set"),
        ("data/absent.npy 0", "absent.npy: No such file"),
        ("data/000000.npy 0", "'test' contradicts 'train'"),
    ],
)
def test_a_bad_line(tmp_path, line, message):
    highway(tmp_path, 2)
    (tmp_path / "test.txt").write_text(line)
    with pytest.raises(InputError, match=message):
        read_station(tmp_path, "highway-2")


@pytest.mark.parametrize(
    ("jammer", "right"), [("Linear Fast BW20", 2), ("FreqHopper", 3), ("NoiseBW10", 1), ("None", 0)]
)
def test_a_class_number_must_fit_the_name_of_its_jammer(tmp_path, jammer, right):
    line = f"{{}}\t{{}}\t-6.0\t2\t{jammer}\t11\t1\n"
    write_list(tmp_path, "info/splits/jammer/train_random.txt", [right], line)
    write_list(tmp_path, "info/splits/jammer/test_random.txt", [right], line, first=1)
    (label,) = labelled(read_station(tmp_path, "controlled-low-frequency"), True)
    write_list(tmp_path, "info/splits/jammer/test_random.txt", [6], line, first=1)
    with pytest.raises(InputError, match=f"class 6 is read as 'pulsed', but a jammer in it is named '{jammer}'"):
        read_station(tmp_path, "controlled-low-frequency")
    (tmp_path / "station.toml").write_text(f'label_map = {{ 6 = "{label}" }}')
    assert labelled(read_station(tmp_path, "controlled-low-frequency"), True) == [label]
