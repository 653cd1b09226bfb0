import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cwsflow.model.neural.batching import BatchPlanner
from cwsflow.model.neural.layout import Collator

SENTENCES = st.lists(st.tuples(st.integers(1, 252), st.integers(0, 900)), min_size=1, max_size=60)


def create_planner(can_share_rows, token_budget, has_fixed_shapes):
    collator = Collator()
    collator.can_share_rows = can_share_rows
    return BatchPlanner.from_collator(collator, token_budget, False, has_fixed_shapes)


@given(SENTENCES, st.booleans(), st.booleans(), st.integers(20, 1500), st.integers(0, 99))
def test_every_sentence_gets_its_own_tokens_within_the_budget_and_the_capacity(
    sentences, can_share_rows, has_fixed_shapes, token_budget, seed
):
    token_counts, item_counts = np.array(sentences).T
    planner = create_planner(can_share_rows, token_budget, has_fixed_shapes)
    rng = np.random.default_rng(seed)
    if has_fixed_shapes:
        planner = planner.fit_capacities(token_counts, item_counts[:, None])
    plans = planner.plan_batches(
        token_counts, item_counts[:, None], rng, rng.random(len(sentences)) < 0.2
    )
    assert sorted(index for plan in plans for index in plan.sentence_indices) == [
        *range(len(sentences))
    ]
    for indices, layout in plans:
        token_indices = layout.get_indices(token_counts[indices])
        assert (
            len(set(token_indices)) == len(token_indices)
            and token_indices.max() < layout.token_count
        )
        rows, columns = np.divmod(layout.sentence_starts, layout.row_length)
        assert all(columns + token_counts[indices] <= layout.row_length)
        assert can_share_rows or not columns.any()
        assert layout.token_count <= token_budget or layout.row_count == 1
        if has_fixed_shapes:
            assert layout.row_length in planner.row_lengths
            assert layout.row_count == max(1, token_budget // layout.row_length)
            assert item_counts[indices].sum() <= layout.capacities[0]
            assert layout.capacities == planner.capacities or len(set(rows)) == 1


@pytest.mark.parametrize(("can_share_rows", "max_padding"), [(True, 0.04), (False, 0.12)])
def test_fixed_shapes_need_little_padding_for_news_sentence_lengths(can_share_rows, max_padding):
    rng = np.random.default_rng(0)
    token_counts = rng.gamma(2.5, 18, 20_000).astype(int).clip(1, 252)
    plans = create_planner(can_share_rows, 4096, True).plan_batches(token_counts, rng=rng)
    assert 1 - token_counts.sum() / sum(plan.layout.token_count for plan in plans) < max_padding


@pytest.mark.parametrize("can_share_rows", [True, False])
def test_the_copies_of_a_correction_spread_over_many_batches(can_share_rows):
    rng = np.random.default_rng(0)
    token_counts = np.r_[rng.integers(5, 120, 2000), [10] * 30]
    is_correction = np.arange(len(token_counts)) >= 2000
    planner = create_planner(can_share_rows, 1024, False)
    plans = planner.plan_batches(token_counts, None, rng, is_correction)
    assert sum(is_correction[plan.sentence_indices].any() for plan in plans) >= 12
