"""The features of `fast` for the gap before each character.

Each position in a line has one value in each of a few feature streams. The value is the first row
of a block in the weights. The block has one row for each gap near that position, so an n-gram is
looked up only once.
"""

import numpy as np

from ..native.kernels import kernel
from ..native.prefetch import prefetch
from ..text.perfect_hash import EMPTY_KEY, extend_key, locate_slot, look_up_key, read_slot_value

MAX_WORD_LENGTH = 10
PADDING_ID, UNKNOWN_ID = 0, 1  # character ids
PADDING_LENGTH = 4  # on each side of a line

# An n-gram's value in the hash table has, from the low bits up: its class, a flag that it is a
# prefix of longer entries, and the first of its dedicated weight rows, if it has any.
CLASS_BITS = 12
CLASS_MASK = (1 << CLASS_BITS) - 1
FIRST_LISTED_CLASS = 1024  # Lower classes are those of strings that the word list lacks.
HAS_LONGER = 1 << CLASS_BITS
ROW_SHIFT = CLASS_BITS + 1
MAX_ROW_COUNT = 1 << 32 - ROW_SHIFT
# The class of an entry of four or more characters consists of flags. They are set in three separate
# bit fields: at the gap before the entry, at the gaps inside it, and at the gap after it.
LONG_FLAG_BITS = 3

CHARACTER, BIGRAM, TRIGRAM, BIGRAM_CLASS, TRIGRAM_CLASS, LONG_ENTRY_FLAGS = range(6)
# For each stream, the positions that a gap reads, as offsets from the character after the gap.
WINDOWS = ((-3, -2, -1, 0, 1, 2), (-2, -1, 0), (-2, -1), (-2, -1, 0), (-3, -2, -1, 0), (0,))
STREAM_COUNT = len(WINDOWS)
# Each template is (stream, offset, row within the block).
TEMPLATES = np.array(
    [
        (stream, offset, row)
        for stream, window in enumerate(WINDOWS)
        for row, offset in enumerate(window)
    ]
)
BLOCK_SIZES = tuple(len(window) for window in WINDOWS)

# Rows 0 to 2 are the block of n-grams without dedicated rows. Dedicated rows follow the characters.
FIRST_BIGRAM_CLASS_ROW = BLOCK_SIZES[BIGRAM]
FIRST_TRIGRAM_CLASS_ROW = FIRST_BIGRAM_CLASS_ROW + (BLOCK_SIZES[BIGRAM_CLASS] << CLASS_BITS)
FIRST_LONG_FLAG_ROW = FIRST_TRIGRAM_CLASS_ROW + (BLOCK_SIZES[TRIGRAM_CLASS] << CLASS_BITS)
FIRST_CHARACTER_ROW = FIRST_LONG_FLAG_ROW + (1 << 3 * LONG_FLAG_BITS)


@kernel(refcounts=False, forceinline=True)
def extract_features(
    ids: np.ndarray, pilots: np.ndarray, slots: np.ndarray, weights: np.ndarray, streams: np.ndarray
) -> None:
    """Fill `streams` [positions, STREAM_COUNT]. `ids` must end with PADDING_LENGTH padding ids.

    Each pass prefetches the memory that the next pass, or scoring, will read.
    """
    one, two = np.uint64(1), np.uint64(2)
    position_count = np.uint64(len(ids) - 2)  # unsigned, to avoid the check for negative indices
    width = weights.shape[1]
    for position in range(position_count):
        key = extend_key(
            extend_key(EMPTY_KEY, np.uint64(ids[position])), np.uint64(ids[position + one])
        )
        trigram_key = extend_key(key, np.uint64(ids[position + two]))
        # Until the next pass, these four streams store slot indices and fingerprints.
        streams[position, BIGRAM], streams[position, BIGRAM_CLASS] = locate_slot(pilots, slots, key)
        streams[position, TRIGRAM], streams[position, TRIGRAM_CLASS] = locate_slot(
            pilots, slots, trigram_key
        )
        streams[position, CHARACTER] = FIRST_CHARACTER_ROW + ids[position] * BLOCK_SIZES[CHARACTER]
        streams[position, LONG_ENTRY_FLAGS] = FIRST_LONG_FLAG_ROW
        prefetch(weights, streams[position, CHARACTER] * width)
        prefetch(weights, (streams[position, CHARACTER] + BLOCK_SIZES[CHARACTER]) * width - 1)
    streams[position_count, LONG_ENTRY_FLAGS] = FIRST_LONG_FLAG_ROW
    streams[position_count + one, LONG_ENTRY_FLAGS] = FIRST_LONG_FLAG_ROW
    for position in range(position_count):
        bigram = read_slot_value(slots, streams[position, BIGRAM], streams[position, BIGRAM_CLASS])
        trigram = read_slot_value(
            slots, streams[position, TRIGRAM], streams[position, TRIGRAM_CLASS]
        )
        streams[position, BIGRAM] = bigram >> ROW_SHIFT
        streams[position, TRIGRAM] = trigram >> ROW_SHIFT
        streams[position, BIGRAM_CLASS] = (
            FIRST_BIGRAM_CLASS_ROW + (bigram & CLASS_MASK) * BLOCK_SIZES[BIGRAM_CLASS]
        )
        streams[position, TRIGRAM_CLASS] = (
            FIRST_TRIGRAM_CLASS_ROW + (trigram & CLASS_MASK) * BLOCK_SIZES[TRIGRAM_CLASS]
        )
        prefetch(weights, (bigram >> ROW_SHIFT) * width)
        prefetch(weights, ((bigram >> ROW_SHIFT) + BLOCK_SIZES[BIGRAM]) * width - 1)
        prefetch(weights, (trigram >> ROW_SHIFT) * width)
        if trigram & HAS_LONGER:
            _flag_long_entries(ids, pilots, slots, streams, position)


@kernel(refcounts=False)
def _flag_long_entries(
    ids: np.ndarray, pilots: np.ndarray, slots: np.ndarray, streams: np.ndarray, start: np.uint64
) -> None:
    """Set the flags of every entry that extends the trigram at `start`."""
    one = np.uint64(1)
    key, end, value = EMPTY_KEY, start + np.uint64(3), np.uint32(HAS_LONGER)
    for index in range(start, end):
        key = extend_key(key, np.uint64(ids[index]))
    while value & HAS_LONGER and end + one < np.uint64(len(ids)):
        key = extend_key(key, np.uint64(ids[end]))
        value, end = look_up_key(pilots, slots, key), end + one
        flags = value & (1 << LONG_FLAG_BITS) - 1
        if flags:
            position, shift = start, 0
            while position < end:  # A `for` loop would be vectorised, with slow gathers.
                _set_long_flags(streams, position, flags << shift)
                position, shift = position + one, LONG_FLAG_BITS
            _set_long_flags(streams, end, flags << 2 * LONG_FLAG_BITS)


@kernel(refcounts=False, forceinline=True)
def _set_long_flags(streams: np.ndarray, position: np.uint64, flags: int) -> None:
    previous_flags = streams[position, LONG_ENTRY_FLAGS] - FIRST_LONG_FLAG_ROW
    streams[position, LONG_ENTRY_FLAGS] = FIRST_LONG_FLAG_ROW + (previous_flags | flags)
