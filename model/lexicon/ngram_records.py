"""Encode text as sortable window records, and compute accessor variety from the sorted records.

A window is the record for one position in a run. Its 64-bit fields are:

- the next `max_len` + 1 characters, three in each field, padded with 0 after the end of the run;
- a tag. At either end of a run it is the run's hash, so distinct runs give distinct windows there;
- the occurrence count in the high bits, and the preceding character in the low bits.
"""

import numpy as np

from ..native.kernels import kernel
from ..sorting.records import PAYLOAD_BITS, Width
from ..text.characters import CODE_POINT_COUNT, PUNCTUATION, SPACE, get_character_flags
from ..text.hashing import update_hash

_CODE_BITS = np.uint64(PAYLOAD_BITS)
_CODE_MASK = np.uint64(2**PAYLOAD_BITS - 1)
_CODES_PER_FIELD = 3
_LAST_SLOT = _CODES_PER_FIELD - 1


def get_key_width(max_len: int) -> int:
    """Return the number of fields that store a window's characters."""
    return max_len // _CODES_PER_FIELD + 1


def build_windows(codes: np.ndarray, max_len: int, count: int = 1) -> np.ndarray:
    """Return the unsorted windows of `codes`. A `count` of -1 subtracts the text from a total."""
    masks = build_prefix_masks(max_len)[max_len + 1]
    return _build_windows(codes, get_character_flags(), max_len, count, masks, (0,) * len(masks))


def build_prefix_masks(max_len: int) -> np.ndarray:
    """Return [lengths, key width] bit masks. Row n selects the first n characters of a window."""
    field_starts = _CODES_PER_FIELD * np.arange(get_key_width(max_len))
    code_counts = (np.arange(max_len + 2)[:, None] - field_starts).clip(0, _CODES_PER_FIELD)
    cleared_bits = (PAYLOAD_BITS * (_CODES_PER_FIELD - code_counts)).astype(np.uint64)
    return np.uint64(2**63 - 1) >> cleared_bits << cleared_bits


def get_characters_at(keys: np.ndarray, position: int) -> np.ndarray:
    field, slot = divmod(position, _CODES_PER_FIELD)
    return (keys[:, field] >> PAYLOAD_BITS * (_LAST_SLOT - slot) & _CODE_MASK).astype(np.uint32)


def unpack_left_neighbors_and_counts(windows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    last_fields = windows[:, -1].astype(np.int64)
    return last_fields & int(_CODE_MASK), last_fields >> PAYLOAD_BITS


@kernel
def find_run_end(codes: np.ndarray, character_flags: np.ndarray, position: int) -> int:
    while (
        position < len(codes)
        and codes[position]
        and not character_flags[codes[position]] & (SPACE | PUNCTUATION)
    ):
        position += 1
    return position


@kernel
def _build_windows(
    codes: np.ndarray,
    character_flags: np.ndarray,
    max_len: int,
    count: int,
    masks: np.ndarray,
    key_width: Width,
) -> np.ndarray:
    field_count = len(key_width)
    windows = np.empty((len(codes) + 1, field_count + 2), np.uint64)
    start = size = 0
    while start < len(codes):
        end = find_run_end(codes, character_flags, start)
        run_hash = np.uint64(1)
        for position in range(start, end):
            run_hash = update_hash(run_hash, codes[position])
        # Iterate backwards: each window is the next window, shifted by one character.
        for field in range(field_count):
            windows[size + end - start, field] = 0
        for position in range(end - 1, start - 1, -1):
            row, carry = np.uint64(size + position - start), np.uint64(codes[position])
            for field in range(field_count):
                next_value = windows[row + np.uint64(1), field]
                windows[row, field] = (
                    carry << _CODE_BITS << _CODE_BITS | next_value >> _CODE_BITS
                ) & masks[field]
                carry = next_value & _CODE_MASK
            left_code = np.uint64(codes[position - 1] if position > start else 0)
            windows[row, field_count] = (
                run_hash if position == start or position + max_len >= end else left_code
            )
            windows[row, field_count + 1] = np.uint64(count << PAYLOAD_BITS) | left_code
        size += max(0, end - start - 1)  # no n-gram starts at the last character
        start = end + 1
    return windows[:size]


@kernel
def scan_windows(
    windows: np.ndarray, max_len: int, min_count: int, min_av: int
) -> tuple[np.ndarray, np.ndarray]:
    """Find the n-grams of sorted `windows` by a depth-first search over their prefixes.

    The first array returned is [n-grams, 5]: the row of a window that starts with the n-gram, and
    the n-gram's length, count, left variety and right variety.

    The second is [n-grams, 3], for the n-grams at either end of `windows`, which can continue in
    an adjacent key range: the start row, the end row and the length.
    """
    size, count_field = len(windows), windows.shape[1] - 1
    last_group_by_code = np.zeros(CODE_POINT_COUNT, np.int32)
    child_starts, cumulative_counts = np.empty(size + 1, np.int64), np.empty(size + 1, np.int64)
    ngrams, partial_ngrams = [0][:0], [0][:0]  # empty lists whose item type numba can infer
    stack, group_id = [(0, size, 1)], 0
    while stack:
        start, end, length = stack.pop()
        field, shift = (
            length // _CODES_PER_FIELD,
            np.uint64(PAYLOAD_BITS * (_LAST_SLOT - length % _CODES_PER_FIELD)),
        )
        group_id += 1
        count = left_variety = child_count = 0
        previous_prefix = ~np.uint64(0)
        for row in range(np.uint64(start), np.uint64(end)):
            prefix, count_and_left = windows[row, field] >> shift, windows[row, count_field]
            child_starts[np.uint64(child_count)] = row
            cumulative_counts[np.uint64(child_count)] = count
            child_count += prefix != previous_prefix
            previous_prefix = prefix
            count += int(np.int64(count_and_left >> _CODE_BITS))
            left_code = count_and_left & _CODE_MASK
            left_variety += (left_code == 0) | (last_group_by_code[left_code] != group_id)
            last_group_by_code[left_code] = group_id
        child_starts[child_count], cumulative_counts[child_count] = end, count
        has_run_ends = size > 0 and windows[start, field] >> shift & _CODE_MASK == 0
        right_variety = child_count + (child_starts[1] - start - 1) * has_run_ends
        if length > 1 and (start == 0 or end == size):
            partial_ngrams.extend((start, end, length))
        elif length > 1 and min(left_variety, right_variety) >= min_av:
            ngrams.extend((start, length, count, left_variety, right_variety))
        for child in range(has_run_ends, child_count * (length < max_len)):
            child_start, child_end = child_starts[child], child_starts[child + 1]
            is_frequent = (child_end - child_start >= min_av) & (
                cumulative_counts[child + 1] - cumulative_counts[child] >= min_count
            )
            if is_frequent | (child_start == 0) | (child_end == size):
                stack.append((child_start, child_end, length + 1))
    return np.array(ngrams).reshape(-1, 5), np.array(partial_ngrams).reshape(-1, 3)
