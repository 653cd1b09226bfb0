from itertools import product

import numpy as np
import pytest

from cwsflow.model.fast.adagrad import _WRONG_LABEL_BONUS, compute_score_gradients


def compute_loss_by_enumeration(scores, starts, is_trainable, pair_offset):
    is_free = np.r_[False, is_trainable[1:-1], False]
    paths = np.array(list(product((0, 1), repeat=len(starts))))
    paths = paths[(paths == starts)[:, ~is_free].all(1)]
    left, right, is_wrong = paths[:, :-1], paths[:, 1:], paths != starts
    totals = left @ scores[:, 0] + (left - pair_offset) * right @ scores[:, 1]
    totals += _WRONG_LABEL_BONUS * is_wrong.sum(1)
    return np.logaddexp.reduce(totals) - totals[~is_wrong.any(1)][0]


@pytest.mark.parametrize("pair_offset", [0.0, 0.5])
@pytest.mark.parametrize("seed", range(5))
def test_the_loss_and_its_gradients_match_an_enumeration_of_all_paths(seed, pair_offset):
    rng = np.random.default_rng(seed)
    scores = rng.normal(0, 2, (7, 2))
    labels = rng.integers(2, size=8, dtype=np.uint8), rng.random(8) < 0.8, pair_offset
    expected_loss = compute_loss_by_enumeration(scores, *labels)
    expected_gradients = [
        (compute_loss_by_enumeration(scores + step, *labels) - expected_loss) / 1e-6
        for step in 1e-6 * np.eye(scores.size).reshape(-1, *scores.shape)
    ]
    assert compute_score_gradients(scores, *labels) == pytest.approx(expected_loss, abs=1e-4)
    assert scores.ravel() == pytest.approx(expected_gradients, abs=1e-4)
