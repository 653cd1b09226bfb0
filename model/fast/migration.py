"""Convert the arrays of bundle formats 1 and 2, whose classes had 9 bits, to the current layout."""

import numpy as np

from .features import (
    BIGRAM_CLASS,
    BLOCK_SIZES,
    FIRST_BIGRAM_CLASS_ROW,
    FIRST_LONG_FLAG_ROW,
    FIRST_TRIGRAM_CLASS_ROW,
    HAS_LONGER,
    ROW_SHIFT,
    TRIGRAM_CLASS,
)

WIDE_CLASSES_FORMAT = 3  # the first bundle format with the current layout
CURRENT_FEATURES_FORMAT = 4  # the first one whose trained models have the current features
_OLD_CLASS_BITS = 9
_OLD_CLASS_COUNT = 1 << _OLD_CLASS_BITS
_OLD_ROW_SHIFT = _OLD_CLASS_BITS + 1


def has_wide_classes(rows: np.ndarray) -> bool:
    """Return whether the weights are not converted ones, whose added rows are all zero."""
    first_added_row = FIRST_BIGRAM_CLASS_ROW + _OLD_CLASS_COUNT * BLOCK_SIZES[BIGRAM_CLASS]
    return bool(rows[first_added_row:FIRST_TRIGRAM_CLASS_ROW].any())


def widen_class_bits(arrays: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Return `arrays` with the weight rows and the hash table values in the current layout."""
    old_trigram_row = FIRST_BIGRAM_CLASS_ROW + _OLD_CLASS_COUNT * BLOCK_SIZES[BIGRAM_CLASS]
    old_flag_row = old_trigram_row + _OLD_CLASS_COUNT * BLOCK_SIZES[TRIGRAM_CLASS]
    old_rows, added_row_count = arrays["rows"], FIRST_LONG_FLAG_ROW - old_flag_row
    rows = np.zeros((len(old_rows) + added_row_count, old_rows.shape[1]), np.int8)
    rows[:old_trigram_row] = old_rows[:old_trigram_row]
    rows[FIRST_LONG_FLAG_ROW:] = old_rows[old_flag_row:]
    trigram_rows = old_rows[old_trigram_row:old_flag_row]
    rows[FIRST_TRIGRAM_CLASS_ROW:][: old_flag_row - old_trigram_row] = trigram_rows

    slots = arrays["slots"].copy()
    values = slots.view(np.uint32)[::2]
    old_dedicated_rows = values >> _OLD_ROW_SHIFT
    has_longer, classes = values >> _OLD_CLASS_BITS & 1, values & _OLD_CLASS_COUNT - 1
    dedicated_rows = (old_dedicated_rows + added_row_count) * (old_dedicated_rows > 0)
    values[:] = dedicated_rows << ROW_SHIFT | has_longer * HAS_LONGER | classes
    return arrays | {"rows": rows, "slots": slots}
