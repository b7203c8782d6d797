import numpy as np
import pytest

from common.method import Vote
from station.learning.alarm import alarm_threshold, decide
from station.learning.vote import REJECTED, vote

ALL = np.ones(7, bool)


def logits(*members):
    """Each member's probabilities of the first classes, by snapshot, as (members, 1 pass, snapshots, 7)."""
    stated = np.array(members, float)
    return np.log(np.pad(stated, [(0, 0), (0, 0), (0, 7 - stated.shape[2])]) + 1e-12)[:, None]


def test_the_vote_needs_agreement_and_confidence():
    answers = logits(
        [[0.99, 0.01], [0.05, 0.95], [0.8, 0.2], [0.999, 0.001]], [[0.91, 0.09], [0.11, 0.89], [0.8, 0.2], [0.45, 0.55]]
    )
    verdict = vote(answers, Vote(gamma=0.9), ALL, 5)
    assert verdict.label.tolist() == [0, 1, REJECTED, REJECTED]
    assert verdict.disagreement == 0.25
    assert vote(answers, Vote(gamma=0.7), ALL, 5).label.tolist() == [0, 1, 0, REJECTED]


def test_the_guard_refuses_a_jammer_class_without_a_true_label_here():
    answers, vouched = logits([[1, 0, 0], [0, 1, 0], [0, 0, 1]]), np.arange(7) == 1
    assert vote(answers, Vote(guarded=True), vouched, 5).label.tolist() == [0, 1, REJECTED]
    assert vote(answers, Vote(guarded=False), vouched, 5).label.tolist() == [0, 1, 2]


def test_rizve_takes_a_high_mean_with_a_low_spread():
    answers = logits([[0.8, 0.2], [0.99, 0.01], [0.6, 0.4]], [[0.78, 0.22], [0.7, 0.3], [0.6, 0.4]])
    assert vote(answers, Vote(rule="uncertainty"), ALL, 5).label.tolist() == [0, REJECTED, REJECTED]


def test_rizve_caps_each_class_in_early_rounds_only():
    answers = logits([[1, 0]] * 100 + [[0, 1]] * 3)
    assert np.bincount(vote(answers, Vote(rule="uncertainty"), ALL, 2).label + 1).tolist() == [75, 25, 3]
    assert np.bincount(vote(answers, Vote(rule="uncertainty"), ALL, 11).label + 1).tolist() == [0, 100, 3]


def test_negative_labels_use_temperature_two_and_spare_accepted_snapshots():
    # At temperature 2, probabilities go as their roots: 0.01 becomes 0.066 and stays, 0.001 becomes 0.021 and goes.
    verdict = vote(logits([[0.5, 0.489, 0.01, 0.001], [1, 0, 0, 0]]), Vote(negative=True), ALL, 5)
    assert verdict.ruled_out.tolist() == [[False] * 3 + [True] * 4, [False] * 7]


def test_the_threshold_keeps_the_budget_and_ignores_certain_jammers():
    clean, pool = np.array([0.9, 0.8, 0.7] + [0.0] * 47), np.array([0.0] * 50 + [1.0] * 30)
    assert alarm_threshold(clean, pool, budget=0.02) == pytest.approx(0.7)
    assert alarm_threshold(clean, pool, budget=0.1) == alarm_threshold(clean[:0], pool[:0], budget=0.02) == 0.5


def test_an_alarm_names_the_likeliest_jammer_even_if_none_is_likelier():
    probabilities = np.array([[0.4, 0.25, 0.35]])
    assert decide(probabilities, 0.5).tolist() == [2]
    assert decide(probabilities, 0.7).tolist() == [0]
