"""Content-defined chunking."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from cwsflow.tasks.data.grouping import find_chunk_boundaries


@given(st.integers(0, 2**32), st.integers(1, 300))
def test_chunk_sizes_are_bounded_and_a_deletion_keeps_most_boundaries(seed, deleted_count):
    generator = np.random.default_rng(seed)
    hashes, sizes = generator.integers(0, 2**63, 4000), generator.integers(1, 20, 4000)
    boundaries = find_chunk_boundaries(hashes, sizes, 400)
    lengths = np.diff(np.cumsum(np.r_[0, sizes])[[0, *boundaries]])
    assert lengths.min() >= 100 and lengths.max() < 1020
    new_boundaries = {
        boundary + deleted_count
        for boundary in find_chunk_boundaries(hashes[deleted_count:], sizes[deleted_count:], 400)
    }
    assert len(new_boundaries - set(boundaries)) < len(boundaries) / 8
