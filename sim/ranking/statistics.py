"""Intervals, comparisons and correlations, all at 95%."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from worldsim.recorders.files import Record

CONFIDENCE = 0.95
FLIPS, FLIPS_AT_ONCE = 20_000, 500
LEAST_FOR_CORRELATION = 3


class Estimate(Record):
    mean: float
    low: float | None  # one score has no interval
    high: float | None
    count: int


class Correlation(Record):
    pearson: float
    low: float
    high: float
    spearman: float


def mean_score(scores: Sequence[float]) -> Estimate | None:
    """With Student's interval, which stays within 0 to 1 where the scores do."""
    if len(scores) < 2:
        return Estimate(mean=scores[0], low=None, high=None, count=1) if scores else None
    mean = float(np.mean(scores))
    half = stats.t.ppf((1 + CONFIDENCE) / 2, len(scores) - 1) * np.std(scores, ddof=1) / len(scores) ** 0.5
    low, high = mean - half, mean + half
    if min(scores) >= 0 and max(scores) <= 1:
        low, high = max(low, 0), min(high, 1)
    return Estimate(mean=mean, low=low, high=high, count=len(scores))


def success_rate(successes: Sequence[bool]) -> Estimate | None:
    """With Wilson's interval, which is sound at 0 and 100% too."""
    if not successes:
        return None
    low, high = stats.binomtest(sum(successes), len(successes)).proportion_ci(CONFIDENCE, "wilson")
    return Estimate(mean=sum(successes) / len(successes), low=low, high=high, count=len(successes))


def paired_p_values(differences: NDArray[np.float64]) -> NDArray[np.float64]:
    """For each column of (start, pair): how often flipping signs at random gives so large a sum.

    They are adjusted for the number of pairs, by Benjamini and Hochberg's rule.
    """
    rng, seen = np.random.default_rng(0), np.abs(differences.sum(axis=0)) * (1 - 1e-9)
    as_large = np.ones(differences.shape[1])
    for _ in range(FLIPS // FLIPS_AT_ONCE):
        signs = rng.choice([-1.0, 1.0], (FLIPS_AT_ONCE, len(differences)))
        as_large += (np.abs(signs @ differences) >= seen).sum(axis=0)
    return np.atleast_1d(stats.false_discovery_control(as_large / (FLIPS + 1)))


def correlation(first: Sequence[float], second: Sequence[float]) -> Correlation | None:
    if len(first) < LEAST_FOR_CORRELATION or min(np.ptp(first), np.ptp(second)) < 1e-9:
        return None
    pearson = stats.pearsonr(first, second)
    low, high = pearson.confidence_interval(CONFIDENCE)
    return Correlation(
        pearson=pearson.statistic, low=low, high=high, spearman=stats.spearmanr(first, second)[0]
    )
