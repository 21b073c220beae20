import numpy as np
import pytest
from scipy import stats

from worldsim.sim.ranking.statistics import correlation, mean_score, paired_p_values, success_rate


def test_score_intervals_hold_the_truth_95_times_in_100():
    samples = np.random.default_rng(0).beta(2, 1, (400, 30))
    held = [estimate.low <= 2 / 3 <= estimate.high for estimate in map(mean_score, samples.tolist())]
    assert 0.92 < np.mean(held) < 0.98
    assert mean_score([0.5]).low is None and mean_score([]) is None


def test_no_success_in_ten_does_not_prove_that_there_is_none():
    estimate = success_rate([False] * 10)
    assert (estimate.low, estimate.high) == pytest.approx((0, 0.2775), abs=1e-4)


def test_on_successes_the_comparison_is_mcnemars_exact_test():
    [p] = paired_p_values(np.array([1.0] * 9 + [-1] * 2 + [0] * 20)[:, None])
    assert p == pytest.approx(stats.binomtest(9, 11).pvalue, abs=0.006)


def test_many_equal_policies_are_seldom_told_apart():
    rng, pairs = np.random.default_rng(0), np.triu_indices(8, 1)
    scores = rng.random((40, 20, 8))
    alarms = [(paired_p_values(run[:, pairs[0]] - run[:, pairs[1]]) < 0.05).any() for run in scores]
    assert sum(alarms) <= 4


def test_a_correlation_needs_three_policies_that_differ():
    assert correlation([1, 2], [1, 2]) is None and correlation([1, 2, 3], [1, 1, 1]) is None
    found = correlation([1, 2, 3, 4], [1, 2, 3, 40])
    assert found.spearman == pytest.approx(1) and found.low < found.pearson < 0.9
