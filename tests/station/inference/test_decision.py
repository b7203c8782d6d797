import numpy as np

from station.inference.decision import early_exit_mean

NONE, JAMMER, OTHER, DOUBT = [1, 0, 0], [0, 1, 0], [0, 0, 1], [0.7, 0.3, 0]


def test_one_member_may_dismiss_a_snapshot_but_it_takes_two_to_name_a_jammer():
    votes_and_means = [
        ([NONE, JAMMER, JAMMER, JAMMER], NONE),
        ([DOUBT, NONE, JAMMER, JAMMER], [0.85, 0.15, 0]),
        ([JAMMER, JAMMER, NONE, NONE], JAMMER),
        ([JAMMER, NONE, NONE, NONE], [0.75, 0.25, 0]),
        ([JAMMER, OTHER, OTHER, OTHER], [0, 0.25, 0.75]),
    ]
    votes, means = (np.array(each, np.float32) for each in zip(*votes_and_means, strict=True))
    np.testing.assert_allclose(early_exit_mean(lambda member, _: votes[:, member], 4), means, atol=1e-6)
