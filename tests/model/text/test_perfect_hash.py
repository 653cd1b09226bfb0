import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from cwsflow.model.text.perfect_hash import assign_slots, fill_slots, look_up_key


@given(st.integers(0, 1000), st.integers(0, 3000))
def test_the_perfect_hash_table_contains_exactly_its_keys(seed, size):
    keys = np.random.default_rng(seed).integers(1 << 64, size=size + 50, dtype=np.uint64)
    pilots, slot_indices, slot_count = assign_slots(keys[:size])
    slots = fill_slots(keys[:size], np.arange(1, size + 1), slot_indices, slot_count)
    assert [look_up_key(pilots, slots, key) for key in keys] == [*range(1, size + 1), *[0] * 50]
