import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from common.classes import CLASSES, UNKNOWN
from common.signals import power
from station.synthesis.clutter import converted
from station.synthesis.jammers import ideal_jammer


@settings(derandomize=True, max_examples=400, deadline=None, database=None)
@given(st.sampled_from([*CLASSES[1:], UNKNOWN]), st.sampled_from([256, 1000, 2001, 20_000]), st.integers(0, 2**32))
def test_every_jammer_is_heard_in_a_snapshot_of_any_length(label, count, seed):
    jammer = ideal_jammer(label, count, np.random.default_rng(seed))
    assert jammer.shape == (count,)
    assert 0 < power(jammer) < np.inf


def test_a_converter_has_from_two_levels_to_256():
    rng = np.random.default_rng(0)
    levels = {len(np.unique(converted(ideal_jammer("noise", 20_000, rng), rng).real)) for _ in range(40)}
    assert {2, 4, 8, 16} < levels
    assert max(levels) == 256
