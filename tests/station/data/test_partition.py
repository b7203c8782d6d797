import numpy as np
import pytest
from numpy.random import default_rng

from station.data.partition import keep_labels, share

LABELS = np.array(["none"] * 12_096 + ["chirp"] * 800 + [None] * 50 + ["chirp"] * 400)
TEST = np.arange(len(LABELS)) >= len(LABELS) - 400
CHIRP = LABELS == "chirp"


@pytest.mark.parametrize(
    ("fraction", "clean", "jammed"), [(0.005, 61, 5), (0.01, 121, 9), (0.05, 605, 41), (0, 0, 0), (1, 12_096, 800)]
)
def test_the_papers_label_budgets(fraction, clean, jammed):
    kept = keep_labels(LABELS, TEST, fraction, default_rng(0))
    assert (kept[:12_096].sum(), kept[12_096:12_896].sum(), kept[12_896:].sum()) == (clean, jammed, 0)


def test_a_larger_budget_holds_the_smaller_and_the_seed_chooses():
    small, large, other = (
        keep_labels(LABELS, TEST, f, default_rng(seed)) for f, seed in [(0.01, 0), (0.05, 0), (0.01, 1)]
    )
    assert large[small].all()
    assert (small & other).sum() < 10


def test_an_even_share_is_stratified():
    part = share(LABELS, TEST, 3, None, default_rng(0))
    for group in (LABELS == "none", CHIRP & TEST, CHIRP & ~TEST, np.ones_like(TEST)):
        assert np.ptp(np.bincount(part[group], minlength=3)) <= 1


@pytest.mark.parametrize("skew", [0.1, 1, 100])
def test_a_skewed_share_has_the_dirichlet_variance_and_like_splits(skew):
    test = np.arange(400) < 200
    parts = np.array([share(["chirp"] * 400, test, 4, skew, default_rng(seed)) for seed in range(200)])
    shares = np.array([[(parts[:, split] == part).mean(axis=1) for part in range(4)] for split in (test, ~test)])
    np.testing.assert_array_equal(shares[0], shares[1])
    assert shares[0].var() == pytest.approx(0.25 * 0.75 / (4 * skew + 1), rel=0.2)
