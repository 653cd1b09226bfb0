from itertools import pairwise

import pytest
from numba import literal_unroll, njit

from cwsflow.model.native import buffers


@njit
def get_byte_ranges(size, is_search):
    """Return each array's start and end, relative to the allocation, and its item size."""
    record = buffers.allocate_buffers(size, is_search)
    ranges = []
    for array in literal_unroll(record[1:]):
        start = buffers.get_array_address(array) - record.address
        ranges.append((start, start + array.size * array.itemsize, array.itemsize))
    buffers.free_buffers(record.address)
    return ranges


@pytest.mark.parametrize("is_search", [False, True])
@pytest.mark.parametrize("size", [1, 7])
def test_buffers_are_aligned_and_exactly_fill_their_allocation(size, is_search):
    ranges = dict(zip(buffers.Buffers._fields[1:], get_byte_ranges(size, is_search), strict=True))
    assert all(start % item_size == 0 for start, _, item_size in ranges.values())
    assert ranges.pop("cache_keys")[:2] == (ranges["normalized"][0], ranges["model_input"][1])
    ordered = sorted(ranges.values())
    assert all(left[1] == right[0] for left, right in pairwise(ordered))
    byte_count = size * (
        buffers._BYTES_PER_CHARACTER + is_search * buffers._SEARCH_BYTES_PER_CHARACTER
    )
    assert (ordered[0][0], ordered[-1][1]) == (0, byte_count)
