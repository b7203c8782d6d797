from collections import Counter

import numpy as np
import pytest

from common.classes import CLASSES
from common.model.file import ModelCard
from common.settings.method import Vote
from station.inference.decision import decide
from station.inference.threshold import alarm_threshold, jammed_share
from station.learning.vote import overruled, vote


def card(classes, **more):
    return ModelCard(classes=classes, width=1, input="iq", open_set=False, **more)


def judge(answers, rule, vouched=CLASSES, round_=5):
    return vote(answers, rule, card((*CLASSES, "new")[: answers.shape[-1]]), vouched, round_)


def logits(*members):
    """Each member's probabilities of the first classes, by snapshot, as (members, 1 pass, snapshots, 7)."""
    stated = np.array(members, float)
    return np.log(np.pad(stated, [(0, 0), (0, 0), (0, max(7 - stated.shape[2], 0))]) + 1e-12)[:, None]


def test_the_vote_needs_agreement_and_confidence():
    answers = logits(
        [[0.99, 0.01], [0.05, 0.95], [0.8, 0.2], [0.999, 0.001]], [[0.91, 0.09], [0.11, 0.89], [0.8, 0.2], [0.45, 0.55]]
    )
    verdict = judge(answers, Vote(gamma=0.9))
    assert verdict.labels.tolist() == ["none", "chirp", "", ""]
    assert verdict.disagreement == 0.25
    assert judge(answers, Vote(gamma=0.7)).labels.tolist() == ["none", "chirp", "none", ""]


def test_the_guard_refuses_a_jammer_class_without_a_true_label_here():
    answers, vouched = logits([[1, 0, 0], [0, 1, 0], [0, 0, 1]]), {"chirp"}
    assert judge(answers, Vote(guarded=True), vouched).labels.tolist() == ["none", "chirp", ""]
    assert judge(answers, Vote(guarded=False), vouched).labels.tolist() == ["none", "chirp", "hopper"]


def test_rizve_takes_a_high_mean_with_a_low_spread():
    answers = logits([[0.8, 0.2], [0.99, 0.01], [0.6, 0.4]], [[0.78, 0.22], [0.7, 0.3], [0.6, 0.4]])
    assert judge(answers, Vote(rule="uncertainty")).labels.tolist() == ["none", "", ""]


def test_rizve_caps_each_class_in_early_rounds_only():
    answers = logits([[1, 0]] * 100 + [[0, 1]] * 3)
    assert Counter(judge(answers, Vote(rule="uncertainty"), round_=2).labels) == {"none": 25, "": 75, "chirp": 3}
    assert Counter(judge(answers, Vote(rule="uncertainty"), round_=11).labels) == {"none": 100, "chirp": 3}


def test_a_new_class_needs_less_and_its_neighbour_must_rule_it_out():
    answers = logits([[0, 0.35, 0, 0, 0, 0, 0, 0.65], [0, 0.95, 0, 0, 0, 0, 0, 0.05], [0, 1, 0, 0, 0, 0, 0, 0]])
    assert judge(answers, Vote(), {"chirp"}).labels.tolist() == ["new", "", "chirp"]
    assert judge(answers, Vote(), {"chirp"}, round_=1).labels.tolist() == ["new", "", ""]


def test_members_that_agree_on_a_jammer_but_not_its_type_give_interference():
    answers = logits([[0, 1, 0], [0.3, 0.7, 0]], [[0, 0, 1], [0.3, 0, 0.7]])
    assert judge(answers, Vote(), {"interference"}).labels.tolist() == ["interference", ""]


def test_negative_labels_use_temperature_two_and_spare_accepted_snapshots():
    # At temperature 2, probabilities go as their roots: 0.01 becomes 0.066 and stays, 0.001 becomes 0.021 and goes.
    verdict = judge(logits([[0.5, 0.489, 0.01, 0.001], [1, 0, 0, 0]]), Vote(negative=True))
    assert verdict.ruled_out.tolist() == [[False] * 3 + [True] * 4, [False] * 7]


def test_the_threshold_keeps_the_budget_and_ignores_certain_jammers():
    clean, pool = np.array([0.94, 0.9, 0.85] + [0.0] * 47), np.array([0.0] * 50 + [1.0] * 30)
    assert alarm_threshold(clean, pool, budget=0.025) == pytest.approx(0.85)
    assert alarm_threshold(clean, pool, budget=1) == 0.5


@pytest.mark.parametrize("jammed", [0, 2000, 6000])
def test_many_jammers_move_the_threshold_neither_way(jammed):
    pool = np.repeat([0.93, 0.0], [jammed, 10_000 - jammed])
    assert alarm_threshold(np.zeros(5), pool, budget=0.005) == pytest.approx(0.65)
    assert alarm_threshold(np.zeros(5), pool[:40], budget=0.005) == pytest.approx(0.65)


def test_a_doubtful_snapshot_is_likelier_clean_where_jammers_are_rare():
    # At odds of 4 to 1 from even batches and a share of 1 in 5, the chances are even.
    assert jammed_share(np.array([0.8] + [1.0] * 2000 + [0.0] * 8000))[1][0] == pytest.approx(0.5, abs=0.01)


def test_an_alarm_names_the_likeliest_jammer_even_if_none_is_likelier():
    probabilities = np.array([[0.4, 0.25, 0.35]])
    assert decide(probabilities, 0.5).tolist() == [2]
    assert decide(probabilities, 0.7).tolist() == [0]


def test_the_guard_counts_from_the_round_in_which_a_class_joined():
    answers, classes = logits([[0, 1, 0, 0, 0, 0, 0, 0]]), (*CLASSES, "new")
    labels = [vote(answers, Vote(), card(classes, joined=3), {"chirp"}, round_).labels[0] for round_ in (4, 5, 6)]
    assert labels == ["", "", "chirp"]


def test_true_labels_overrule_a_class_that_they_dispute_and_are_never_outnumbered():
    verdict = judge(logits([[1, 0, 0]] * 200 + [[0, 1, 0]] * 7 + [[0, 0, 1]] * 3), Vote())
    ruled = overruled(verdict, {"chirp"}, 61, np.random.default_rng(0))
    assert Counter(ruled.labels) == {"none": 61, "hopper": 3, "": 146}
