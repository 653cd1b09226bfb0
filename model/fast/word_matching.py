"""Find the words of the general word list in a text, from the feature streams of `fast`.

A bundle has no other copy of that list. The class of a bigram or trigram says whether it is listed.
A longer entry has only flags, so it counts as a word if the model gives it a chance of being one.
"""

import numpy as np

from ..native.kernels import inline_kernel, internal_kernel, signed, unsigned
from ..text.perfect_hash import EMPTY_KEY, extend_key, look_up_key
from .features import (
    BIGRAM_CLASS,
    BLOCK_SIZES,
    FIRST_BIGRAM_CLASS_ROW,
    FIRST_LONG_FLAG_ROW,
    FIRST_TRIGRAM_CLASS_ROW,
    HAS_LONGER,
    LONG_ENTRY_FLAGS,
    LONG_FLAG_BITS,
    MAX_WORD_LENGTH,
    TRIGRAM_CLASS,
    UNKNOWN_ID,
)

_LONG_FLAG_MASK = (1 << LONG_FLAG_BITS) - 1
_MIN_LONG_LENGTH = 4
_DIGIT_CODE, _LETTER_CODE = map(ord, "0a")


@inline_kernel
def write_word_masks(
    character_ids: np.ndarray,
    pilots: np.ndarray,
    slots: np.ndarray,
    first_listed_class: int,
    ids: np.ndarray,
    streams: np.ndarray,
    word_masks: np.ndarray,
) -> None:
    """Fill `word_masks` for the first positions of `ids` and of their `streams`."""
    first_bigram_row = FIRST_BIGRAM_CLASS_ROW + first_listed_class * BLOCK_SIZES[BIGRAM_CLASS]
    first_trigram_row = FIRST_TRIGRAM_CLASS_ROW + first_listed_class * BLOCK_SIZES[TRIGRAM_CLASS]
    for position in range(len(word_masks)):
        is_bigram = streams[position, BIGRAM_CLASS] >= first_bigram_row
        is_trigram = streams[position, TRIGRAM_CLASS] >= first_trigram_row
        mask = signed(is_bigram) << 2 | signed(is_trigram) << 3
        if signed(streams[position, LONG_ENTRY_FLAGS]) - FIRST_LONG_FLAG_ROW & _LONG_FLAG_MASK:
            mask |= _match_long_words(character_ids, pilots, slots, ids, position)
        word_masks[position] = mask


@internal_kernel
def _match_long_words(
    character_ids: np.ndarray, pilots: np.ndarray, slots: np.ndarray, ids: np.ndarray, start: int
) -> int:
    key, mask = EMPTY_KEY, 0
    digit_id, letter_id = character_ids[_DIGIT_CODE], character_ids[_LETTER_CODE]
    for length in range(1, min(MAX_WORD_LENGTH, len(ids) - start) + 1):
        character_id = ids[start + length - 1]
        if (character_id <= UNKNOWN_ID) | (character_id == digit_id) | (character_id == letter_id):
            break  # Many characters share such an id, so the entry may be another word.
        key = extend_key(key, unsigned(character_id))
        if length >= _MIN_LONG_LENGTH:
            value = look_up_key(pilots, slots, key)
            mask |= signed(value & _LONG_FLAG_MASK != 0) << length
            if not value & HAS_LONGER:
                break
    return mask
