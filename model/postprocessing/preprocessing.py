"""The first step of segmentation: normalise and classify the text, and build the model's input."""

import numpy as np

from ..native.kernels import inline_kernel, internal_kernel, signed, unsigned
from ..text.characters import ALPHANUMERIC, DIGIT, GRAPHEME_JOINING, IGNORABLE, SPACE
from ..text.cleaning import ZERO_WIDTH_JOINER
from ..text.matching import ABSENT
from .contexts import ANY_CHARACTER, VARIANT_KEY, look_up_context
from .invisible import compact_text
from .normalization import (
    CODE_POINT_BITS,
    IN_GRAPHEME,
    OTHER_SCRIPT,
    PREPEND,
    SYMBOL,
    UNSEEN,
    VARIANT,
)
from .numbers import detach_false_unit, protect_numeral
from .patterns import find_run_end

_BLOCK_LENGTH = 8
_CODE_POINT_MASK = (1 << CODE_POINT_BITS) - 1
_FIRST_REGIONAL_INDICATOR, _LAST_REGIONAL_INDICATOR = 0x1F1E6, 0x1F1FF  # A pair is a flag emoji.
_INHERITED_CLASSES = ALPHANUMERIC | SYMBOL | OTHER_SCRIPT | UNSEEN


@inline_kernel
def preprocess_text(
    character_table: np.ndarray,
    normalization_table: np.ndarray,
    contexts: np.ndarray,
    lexicon: np.ndarray,
    codes: np.ndarray,
    normalized: np.ndarray,
    model_input: np.ndarray,
    classes: np.ndarray,
) -> int:
    """Fill `normalized`, `model_input` and `classes`, and return the number of removed characters.

    If `codes` has invisible characters, it is compacted in place first (see `invisible`).
    """
    tables, arrays = (character_table, normalization_table), (normalized, model_input, classes)
    present_classes, removed_count = _look_up_characters(*tables, codes, *arrays), 0
    if present_classes & IGNORABLE:
        removed_count = compact_text(character_table, codes)
        present_classes = _look_up_characters(*tables, codes, *arrays)
    if present_classes & VARIANT:
        _replace_variants(contexts, lexicon, codes, normalized, model_input, classes)
    if present_classes & DIGIT:
        _detach_false_units(contexts, lexicon, normalized, model_input, classes)
    if present_classes & GRAPHEME_JOINING:
        _flag_graphemes(codes, model_input, classes)
    return removed_count


@inline_kernel
def _look_up_characters(
    character_table: np.ndarray,
    normalization_table: np.ndarray,
    codes: np.ndarray,
    normalized: np.ndarray,
    model_input: np.ndarray,
    classes: np.ndarray,
) -> int:
    """Return the union of the classes."""
    present_classes = 0
    for position in range(len(codes)):
        code = codes[position]
        entry, normalized[position] = character_table[code], normalization_table[code]
        model_input[position] = entry & _CODE_POINT_MASK
        classes[position] = entry >> CODE_POINT_BITS
        present_classes |= entry >> CODE_POINT_BITS
    return present_classes


@inline_kernel
def find_class(classes: np.ndarray, start: int, mask: int) -> int:
    """Return the first position from `start` that has a class in `mask`, or else `len(classes)`.

    A rule that skips with this loop is several times as fast as one that tests each position,
    because the compiler updates all of a rule's index variables in each of its iterations.
    """
    position = start
    while position < len(classes) and not classes[unsigned(position)] & mask:
        position += 1
    return position


@inline_kernel
def _find_rare_class(classes: np.ndarray, start: int, mask: int) -> int:
    """Like `find_class`, but skip a block of positions at a time, with one vector instruction."""
    position = start
    while position + _BLOCK_LENGTH <= len(classes):
        block_classes = np.uint16(0)
        for offset in range(_BLOCK_LENGTH):
            block_classes = np.uint16(block_classes | classes[unsigned(position + offset)])
        if block_classes & mask:
            break
        position += _BLOCK_LENGTH
    return find_class(classes, position, mask)


@internal_kernel
def _replace_variants(
    contexts: np.ndarray,
    lexicon: np.ndarray,
    codes: np.ndarray,
    normalized: np.ndarray,
    model_input: np.ndarray,
    classes: np.ndarray,
) -> None:
    position = _find_rare_class(classes, signed(0), VARIANT)
    while position < len(classes):
        previous, following = signed(normalized[position - 1]), signed(normalized[position + 1])
        for left, right in (
            (previous, ANY_CHARACTER),
            (ANY_CHARACTER, following),
            (ANY_CHARACTER, ANY_CHARACTER),
        ):
            replacement = look_up_context(contexts, VARIANT_KEY, codes[position], left, right)
            if replacement != ABSENT:
                model_input[position] = replacement
                break
        position = protect_numeral(lexicon, normalized, model_input, classes, position)
        position = _find_rare_class(classes, position, VARIANT)


@internal_kernel
def _detach_false_units(
    contexts: np.ndarray,
    lexicon: np.ndarray,
    normalized: np.ndarray,
    model_input: np.ndarray,
    classes: np.ndarray,
) -> None:
    start = _find_rare_class(classes, signed(0), DIGIT)
    while start < len(classes):
        end = find_run_end(classes, start, DIGIT)
        detach_false_unit(contexts, lexicon, normalized, model_input, classes, start, end)
        start = _find_rare_class(classes, end, DIGIT)


@internal_kernel
def _flag_graphemes(codes: np.ndarray, model_input: np.ndarray, classes: np.ndarray) -> None:
    """Set IN_GRAPHEME, and give each modifier the classes and model input of its base character.

    Hangul jamo and Indic conjuncts are joined slightly more than Unicode requires, which avoids
    further tables.
    """
    is_pair_open = False
    for position in range(len(codes)):
        code, current, previous = codes[position], classes[position], classes[position - 1]
        if not (current | previous) & GRAPHEME_JOINING:
            continue
        is_indicator = _FIRST_REGIONAL_INDICATOR <= code <= _LAST_REGIONAL_INDICATOR
        is_pair_end = is_indicator and is_pair_open
        is_pair_open = is_indicator and not is_pair_open
        if (current | previous) & SPACE:
            continue
        is_modifier = current & GRAPHEME_JOINING and not (
            current & (OTHER_SCRIPT | PREPEND) or is_indicator
        )
        if is_modifier:
            if not current & SYMBOL:
                classes[position] |= previous & _INHERITED_CLASSES
            model_input[position] = model_input[position - 1]
        if (
            is_modifier
            or is_pair_end
            or previous & PREPEND
            or (current & previous & OTHER_SCRIPT)
            or (current & previous & SYMBOL and codes[position - 1] == ZERO_WIDTH_JOINER)
        ):
            classes[position] |= IN_GRAPHEME
