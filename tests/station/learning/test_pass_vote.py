import numpy as np

from station.data.passes import Pass
from station.inference.ensemble import Opinions
from station.learning.active import passes_worth_asking
from station.learning.pass_vote import VOTERS, calm, true_label, vote_on_passes

ANSWERS = ("none", "chirp", "noise", "unknown")
ROWS = np.arange(7)
PASS = Pass(ROWS, ROWS[2:5], ROWS, ROWS, ROWS[2:5], 6)


def votes(*passes):
    """Two members that say the same of every snapshot of each pass."""
    return np.tile(np.array(passes, float)[None, :, None], (2, 1, VOTERS, 1))


def test_one_label_covers_a_pass_but_none_counts_only_in_its_middle():
    def covered(**labels):
        return true_label(np.array([labels.get(f"at{row}", "") for row in ROWS]), PASS)

    assert (
        covered(at0="chirp") == covered(at0="chirp", at3="none") == covered(at0="chirp", at3="interference") == "chirp"
    )
    assert (covered(), covered(at0="none"), covered(at3="none")) == ("", "", "none")


def test_a_pass_gets_a_type_only_where_a_true_label_vouches_for_it():
    said = votes([0, 0.8, 0.2, 0], [0, 0.1, 0.9, 0], [0, 0, 0, 1], [0.3, 0.7, 0, 0])
    assert vote_on_passes(said, ANSWERS, {"chirp", "none"}, 0.9).tolist() == ["chirp", *["interference"] * 2, ""]


def test_clean_neighbours_vouch_for_a_doubtful_snapshot():
    clean = np.array([1, 1, 1, 0.6, 1, 0.1, 1, 1, 1, 1, *[0.6] * 10])
    assert calm(clean)[[3, 5, 16]].tolist() == [True, False, False]


def test_a_station_asks_about_each_strange_device_before_it_repeats_one():
    devices = np.array([0, 0, 0, 1, 1, 2, 2, 3, 3])  # The members know device 3, and device 2 has a label.
    said = votes(*([0, 1, 0, 0] if device == 3 else [0, 0, 0, 1] for device in devices)).reshape(2, -1, 4)
    features = np.repeat(np.eye(4)[devices] + np.random.default_rng(0).normal(0, 0.02, (9, 4)), VOTERS, axis=0)
    asked = passes_worth_asking(Opinions(said, features, np.empty(0)), np.arange(9) == 5, classes=3)
    assert sorted(devices[asked[:2]]) == [0, 1]
    assert len(asked) == 5
    assert 5 not in asked
