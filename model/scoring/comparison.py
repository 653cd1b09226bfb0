"""Compare two models' word counts on the same sentences: the F1 difference and its significance."""

from statistics import NormalDist

import numpy as np

from .counts import CORRECT, GOLD, PREDICTED, compute_f1

_SIGNIFICANCE_LEVEL = 0.01


def compute_f1_gain(candidate_counts: np.ndarray, baseline_counts: np.ndarray) -> float:
    """Return the candidate's F1 minus the baseline's F1."""
    return float(compute_f1(candidate_counts.sum(0)) - compute_f1(baseline_counts.sum(0)))


def is_worse(
    candidate_counts: np.ndarray,
    baseline_counts: np.ndarray,
    margin: float = 0,
    test_count: int = 1,
) -> bool:
    """Return whether the candidate's F1 is significantly more than `margin` below the baseline's.

    The variance is estimated around the margin, not around the observed mean as in a bootstrap.
    With n sentences the statistic is therefore at most sqrt(n) standard errors, so a few sentences
    are never significant. `test_count` is the number of tests in the Bonferroni correction.
    """
    excess = compute_f1_gain(candidate_counts, baseline_counts) + margin
    weights = candidate_counts[:, GOLD] / max(1, candidate_counts[:, GOLD].sum())
    influences = _compute_influence(candidate_counts) - _compute_influence(baseline_counts)
    standard_error = np.linalg.norm(influences + excess * weights)
    return bool(excess < NormalDist().inv_cdf(_SIGNIFICANCE_LEVEL / test_count) * standard_error)


def _compute_influence(counts: np.ndarray) -> np.ndarray:
    """Return each sentence's first-order effect on the total F1."""
    word_counts = counts[:, GOLD] + counts[:, PREDICTED]
    residuals = 200 * counts[:, CORRECT] - compute_f1(counts.sum(0)) * word_counts
    return residuals / max(1, word_counts.sum())
