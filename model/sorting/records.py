"""Sort and merge records: rows of 64-bit fields, whose key is every field except the last.

The last field stores a signed count in its high bits, and a payload in its low PAYLOAD_BITS.
Records with equal keys are combined by summing their counts, and are dropped if the sum is 0. A
negative count therefore removes text from an earlier total.
"""

import heapq
from collections.abc import Sequence

import numpy as np

from ..native.kernels import kernel

PAYLOAD_BITS = 21
_COUNT_MASK = np.uint64(2**64 - 2**PAYLOAD_BITS)
_INSERTION_SORT_LENGTH = 8

# Kernels receive the record width as the length of a tuple, which is a compile-time constant.
Width = tuple[int, ...]


def sort_records(records: np.ndarray) -> np.ndarray:
    width = (0,) * records.shape[1]
    # numpy's vectorised sort orders the first field, which leaves only short runs of ties.
    sorted_records = records.take(np.argsort(records[:, 0]), axis=0)
    _sort_ties(sorted_records, np.empty_like(sorted_records), width)
    return sorted_records[: _combine_duplicates(sorted_records, width)]


def merge_records(arrays: Sequence[np.ndarray]) -> np.ndarray:
    """Merge sorted `arrays` of records, smallest first, so that a large array is copied once."""
    width = (0,) * arrays[0].shape[1]
    heap = sorted((len(array), index, array) for index, array in enumerate(arrays))
    while len(heap) > 1:
        (_, index, left), (_, _, right) = heapq.heappop(heap), heapq.heappop(heap)
        merged = np.empty((len(left) + len(right), len(width)), np.uint64)
        size = _merge_pair(left, right, merged, True, width)
        heapq.heappush(heap, (size, index, merged[:size]))
    return heap[0][2]


@kernel(inline="always")
def _compare_keys(
    left: np.ndarray, left_row: int, right: np.ndarray, right_row: int, width: Width
) -> np.int64:
    """Return a negative, zero or positive value if the left key is less, equal or greater."""
    order = np.int64(0)
    for field in range(len(width) - 1):
        left_key, right_key = left[np.uint64(left_row), field], right[np.uint64(right_row), field]
        order = 2 * order + np.int64(left_key > right_key) - np.int64(left_key < right_key)
    return order


@kernel(inline="always")
def _copy_record(
    source: np.ndarray, source_row: int, target: np.ndarray, target_row: int, width: Width
) -> None:
    for field in range(len(width)):
        target[np.uint64(target_row), field] = source[np.uint64(source_row), field]


@kernel
def _merge_pair(
    left: np.ndarray, right: np.ndarray, output: np.ndarray, combine_duplicates: bool, width: Width
) -> int:
    """Merge two sorted arrays into `output`, and return the number of records written."""
    left_row = right_row = size = 0
    count_field = len(width) - 1
    while left_row < len(left) and right_row < len(right):
        order = _compare_keys(left, left_row, right, right_row, width)
        if order > 0:
            _copy_record(right, right_row, output, size, width)
            right_row += 1
        else:
            _copy_record(left, left_row, output, size, width)
            left_row += 1
            if order == 0 and combine_duplicates:
                output[size, count_field] += right[right_row, count_field] & _COUNT_MASK
                right_row += 1
                size -= output[size, count_field] & _COUNT_MASK == 0
        size += 1
    for row in range(left_row, len(left)):
        _copy_record(left, row, output, size, width)
        size += 1
    for row in range(right_row, len(right)):
        _copy_record(right, row, output, size, width)
        size += 1
    return size


@kernel
def _sort_ties(records: np.ndarray, scratch: np.ndarray, width: Width) -> None:
    """Sort each run of `records` that have the same first field, in place."""
    start = 0
    while start < len(records):
        end = start + 1
        while end < len(records) and records[end, 0] == records[start, 0]:
            row, chunk_start = end, end - (end - start) % _INSERTION_SORT_LENGTH
            _copy_record(records, end, scratch, 0, width)
            while row > chunk_start and _compare_keys(records, row - 1, scratch, 0, width) > 0:
                _copy_record(records, row - 1, records, row, width)
                row -= 1
            _copy_record(scratch, 0, records, row, width)
            end += 1
        if end - start > _INSERTION_SORT_LENGTH:
            _merge_sorted_chunks(records[start:end], scratch[: end - start], width)
        start = end


@kernel
def _merge_sorted_chunks(records: np.ndarray, scratch: np.ndarray, width: Width) -> None:
    """Merge-sort `records`, in which each chunk of _INSERTION_SORT_LENGTH is already sorted."""
    step, is_swapped = _INSERTION_SORT_LENGTH, False
    while step < len(records):
        for start in range(0, len(records), 2 * step):
            middle, end = start + step, start + 2 * step
            _merge_pair(
                records[start:middle], records[middle:end], scratch[start:end], False, width
            )
        records, scratch, step, is_swapped = scratch, records, 2 * step, not is_swapped
    for row in range(len(records) * is_swapped):
        _copy_record(records, row, scratch, row, width)


@kernel
def _combine_duplicates(records: np.ndarray, width: Width) -> int:
    """Combine adjacent records with equal keys in place, and return the number that remain."""
    size, count_field = 0, len(width) - 1
    for row in range(len(records)):
        if size and _compare_keys(records, size - 1, records, row, width) == 0:
            records[size - 1, count_field] += records[row, count_field] & _COUNT_MASK
            size -= records[size - 1, count_field] & _COUNT_MASK == 0
        else:
            _copy_record(records, row, records, size, width)
            size += 1
    return size
