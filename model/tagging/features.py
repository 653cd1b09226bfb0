"""The tagger's features. Training and inference both compute them with these kernels.

Each word has a record of uint16 fields. Most fields are the first row of a block in the weights,
and the block has one row for each position from which the word is read. Block 0 is all zeros.
"""

import numpy as np

from ..native.kernels import inline_kernel, signed, unsigned
from ..text.hashing import hash_to_index
from ..text.perfect_hash import EMPTY_KEY, extend_key

HIDDEN_SIZE = 64  # An 8-bit row fills one cache line.
CONTEXT_LENGTH = 2  # words on each side
MAX_CANDIDATE_COUNT = 4
NO_TAG = 0xFFFF

# These fields form the word's class, which the lexicon stores. The candidates are the only tags
# that the word can get, followed by NO_TAG. A word without candidates can get any tag.
WORD, PRIMARY_TAG, SECONDARY_TAG, LIST_TAG, CANDIDATES = range(5)
CLASS_FIELD_COUNT = CANDIDATES + MAX_CANDIDATE_COUNT
FIELD_COUNT = CLASS_FIELD_COUNT + 7
# These depend on the word's spelling, except for TAG, which is set when the word has been tagged.
FIRST_CHARACTER, INNER_CHARACTER, LAST_CHARACTER, SHAPE, WORD_KEY, SUFFIX_KEY, TAG = range(
    CLASS_FIELD_COUNT, FIELD_COUNT
)

# For each field, the offsets of the words in which the tagger reads it.
WINDOWS = {
    WORD: (0, -1, 1),
    PRIMARY_TAG: (0, 1, 2),
    SECONDARY_TAG: (0, 1),
    LIST_TAG: (0,),
    FIRST_CHARACTER: (0,),
    INNER_CHARACTER: (0,),
    LAST_CHARACTER: (0, -1, 1),
    SHAPE: (0, 1),
    TAG: (-1, -2),
}
# The three character fields share one block for each character.
_FIRST_ROW_IN_BLOCK = {INNER_CHARACTER: 1, LAST_CHARACTER: 2}
CHARACTER_BLOCK_SIZE = 5
# Each template is (field, offset, row within the block).
TEMPLATES = np.array(
    [
        (field, offset, row)
        for field, window in WINDOWS.items()
        for row, offset in enumerate(window, _FIRST_ROW_IN_BLOCK.get(field, 0))
    ]
)
TEMPLATE_COUNT = len(TEMPLATES)
# Each is (field, offset, field, offset). The hash of the two values selects a weight for each tag.
PAIR_TEMPLATES = np.array(
    [
        (WORD_KEY, 0, WORD_KEY, 1),
        (WORD_KEY, 0, WORD_KEY, -1),
        (SUFFIX_KEY, 0, SHAPE, 0),
    ]
)
PAIR_TEMPLATE_COUNT = len(PAIR_TEMPLATES)

_MAX_SHAPE_LENGTH = 7
_SHAPE_BLOCK_SIZE, _TAG_BLOCK_SIZE = len(WINDOWS[SHAPE]), len(WINDOWS[TAG])
_PADDING_ROW = CHARACTER_BLOCK_SIZE
_FIRST_SHAPE_ROW = _PADDING_ROW + len(WINDOWS[WORD])
FIRST_CHARACTER_ROW = _FIRST_SHAPE_ROW + 4 * (_MAX_SHAPE_LENGTH + 1) * _SHAPE_BLOCK_SIZE

# The record that is repeated CONTEXT_LENGTH times before and after each line.
PADDING_RECORD = np.zeros(FIELD_COUNT, np.uint16)
PADDING_RECORD[WORD] = _PADDING_ROW


@inline_kernel
def _get_character_id(character_ids: np.ndarray, codes: np.ndarray, position: int) -> int:
    code = min(signed(codes[unsigned(position)]), len(character_ids) - 1)
    return signed(character_ids[unsigned(code)])


@inline_kernel
def _get_character_block(character_id: int, character_count: int) -> int:
    """Characters with an id of `character_count - 1` or more share the last block."""
    return FIRST_CHARACTER_ROW + min(character_id, character_count - 1) * CHARACTER_BLOCK_SIZE


@inline_kernel
def get_tag_block(tag_id: int, character_count: int) -> int:
    return FIRST_CHARACTER_ROW + character_count * CHARACTER_BLOCK_SIZE + tag_id * _TAG_BLOCK_SIZE


@inline_kernel
def write_spelling_fields(
    character_ids: np.ndarray,
    character_count: int,
    codes: np.ndarray,
    start: int,
    end: int,
    record: np.ndarray,
) -> np.uint64:
    """Describe the non-empty word `codes[start:end]` in `record`. Return its key in the lexicon."""
    is_long = end - start > 1
    first = _get_character_id(character_ids, codes, start)
    second = _get_character_id(character_ids, codes, start + is_long) * is_long
    inner = _get_character_id(character_ids, codes, end - 1 - is_long) * is_long
    last = _get_character_id(character_ids, codes, end - 1)
    # The first two characters are hashed without a loop, whose exit would be mispredicted.
    key = extend_key(EMPTY_KEY, unsigned(first << 16 | second))
    for position in range(start + 2, end):
        key = extend_key(key, unsigned(_get_character_id(character_ids, codes, position)))
    # The shape is the length, and whether the word begins or ends with a repeated character.
    shape = 4 * min(end - start, _MAX_SHAPE_LENGTH) + 2 * (first == second) + (inner == last)
    record[FIRST_CHARACTER] = _get_character_block(first, character_count)
    record[INNER_CHARACTER] = _get_character_block(inner, character_count)
    record[LAST_CHARACTER] = _get_character_block(last, character_count)
    record[SHAPE] = _FIRST_SHAPE_ROW + shape * _SHAPE_BLOCK_SIZE
    record[WORD_KEY] = key
    record[SUFFIX_KEY] = extend_key(EMPTY_KEY, unsigned(inner << 16 | last))
    return key


@inline_kernel
def get_weight_row(records: np.ndarray, index: int, template: int) -> np.uint64:
    """Return the row of the weights that `template` selects for the word at `index`."""
    block = records[unsigned(index + TEMPLATES[template, 1]), unsigned(TEMPLATES[template, 0])]
    return unsigned(block) + unsigned(TEMPLATES[template, 2])


@inline_kernel
def compute_pair_offset(
    records: np.ndarray, index: int, template: int, offset_count: int
) -> np.uint64:
    """Return the index in the pair weights of the weight for tag 0. The other tags' follow it."""
    key = template
    for column in (0, 2):
        field, offset = PAIR_TEMPLATES[template, column], PAIR_TEMPLATES[template, column + 1]
        key = key << 16 | signed(records[unsigned(index + offset), unsigned(field)])
    return unsigned(hash_to_index(key, offset_count))
