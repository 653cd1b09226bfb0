"""Search mode: the tokens of a document, and the words that a query may have in their place.

A query lacks the document's context, so a model may segment it differently. Each token is therefore
preceded by alternatives inside it, and followed by those that extend it over the next tokens.
"""

import numpy as np

from ..native.kernels import inline_kernel, internal_kernel, signed, unsigned
from ..text.matching import ABSENT, ROOT, descend_trie, get_child_node, look_up_node, prefetch_node
from .boundary_flags import PROTECTED, is_continuation
from .dictionary import SPLIT, look_up_span

_FIRST_IDEOGRAPH, _IDEOGRAPHS_END = 0x3400, 0xA000
_PLACE_SUFFIXES = tuple(map(ord, "省市县区州旗镇乡村"))
_AUTONOMY_CHARACTER = ord("治")  # In 自治区, the suffix is longer than one character.
_MAX_PLACE_NAME_LENGTH = 8
_WORD_MASK_BITS = 16
_MAX_UNKNOWN_WORD_LENGTH = 3
_MAX_FREQUENT_WORD_COST = 76  # that of the training word of rank 300


@internal_kernel
def add_search_words(
    entries: np.ndarray,
    lexicon: np.ndarray,
    has_large_lexicon: int,
    normalized: np.ndarray,
    boundaries: np.ndarray,
    word_masks: np.ndarray,
    tokens: np.ndarray,
    spans: np.ndarray,
) -> int:
    """Write `tokens` and their alternatives to `spans`, and return the span count.

    If the count exceeds `len(spans)`, the remaining spans are counted but not written.
    """
    for index in range(len(tokens)):
        start = signed(tokens[index, 0])
        first_node = get_child_node(ROOT, normalized[unsigned(start)])
        pair_node = get_child_node(first_node, normalized[unsigned(start + 1)])
        prefetch_node(lexicon, pair_node if tokens[index, 1] > start + 1 else first_node)
    count = signed(0)
    for index in range(len(tokens)):
        start, end = signed(tokens[index, 0]), signed(tokens[index, 1])
        length, initial_count = end - start, count
        if length > 2:
            is_place = _is_place_name(normalized, start, end)
            if is_place and length == 3 and has_large_lexicon:
                count = _add_characters(entries, lexicon, normalized, start, end - 1, spans, count)
            for inner_start in range(start, end - 1):
                mask = signed(word_masks[unsigned(inner_start)])
                mask |= 1 << length - 1 if is_place and inner_start == start else 0
                max_end = end - (inner_start == start)
                count = _add_inner_words(
                    entries,
                    lexicon,
                    normalized,
                    boundaries,
                    mask,
                    inner_start,
                    max_end,
                    spans,
                    count,
                )
        part_count = 1
        if 1 < length <= _MAX_UNKNOWN_WORD_LENGTH and count == initial_count and has_large_lexicon:
            count = _add_characters(entries, lexicon, normalized, start, end, spans, count)
            part_count = max(1, count - initial_count)
        count = _append_span(spans, count, start, end)

        is_pair = length == 1 and index + 1 < len(tokens) and tokens[index + 1, 1] == end + 1
        is_rare_pair = is_pair and has_large_lexicon and _is_rare_pair(lexicon, normalized, start)
        for part_start in range(start, start + part_count):
            shift = min(end + 1 - part_start, _WORD_MASK_BITS)
            mask, word_end = signed(word_masks[unsigned(part_start)]) >> shift | is_rare_pair, end
            while mask:  # Its lowest bit is for the word that ends one character after `word_end`.
                word_end += 1
                is_joined = mask & 1 and not is_continuation(boundaries, word_end)
                if is_joined and look_up_span(entries, normalized, part_start, word_end) < SPLIT:
                    count = _append_span(spans, count, part_start, word_end)
                mask >>= 1
    return count


@inline_kernel
def _append_span(spans: np.ndarray, count: int, start: int, end: int) -> int:
    if count < len(spans):
        spans[unsigned(count), 0], spans[unsigned(count), 1] = start, end
    return count + 1


@inline_kernel
def _is_ideograph(normalized: np.ndarray, position: int) -> bool:
    return _FIRST_IDEOGRAPH <= normalized[unsigned(position)] < _IDEOGRAPHS_END


@inline_kernel
def _is_place_name(normalized: np.ndarray, start: int, end: int) -> bool:
    return (
        normalized[end - 1] in _PLACE_SUFFIXES
        and end - start <= _MAX_PLACE_NAME_LENGTH
        and _is_ideograph(normalized, end - 2)
        and normalized[end - 2] != _AUTONOMY_CHARACTER
    )


@inline_kernel
def _is_rare_pair(lexicon: np.ndarray, normalized: np.ndarray, start: int) -> bool:
    """Test for two ideographs that are seldom words, and so may be a name or a new word."""
    for position in range(start, start + 2):
        if not _is_ideograph(normalized, position):
            return False
        cost = look_up_node(lexicon, get_child_node(ROOT, normalized[unsigned(position)]))[0]
        if ABSENT < cost <= _MAX_FREQUENT_WORD_COST:
            return False
    return True


@inline_kernel
def _add_characters(
    entries: np.ndarray,
    lexicon: np.ndarray,
    normalized: np.ndarray,
    start: int,
    end: int,
    spans: np.ndarray,
    count: int,
) -> int:
    """Add each character of a Chinese word that is neither a training word nor an entry."""
    node = descend_trie(ROOT, normalized, start, end)
    if look_up_node(lexicon, node)[0] != ABSENT or look_up_node(entries, node)[0] != ABSENT:
        return count
    for position in range(start, end):
        if not _is_ideograph(normalized, position):
            return count
    for position in range(start, end):
        count = _append_span(spans, count, position, position + 1)
    return count


@inline_kernel
def _add_inner_words(
    entries: np.ndarray,
    lexicon: np.ndarray,
    normalized: np.ndarray,
    boundaries: np.ndarray,
    word_mask: int,
    start: int,
    max_end: int,
    spans: np.ndarray,
    count: int,
) -> int:
    """Add the words from `start` that are in `entries`, in `lexicon` or in `word_mask`."""
    if boundaries[unsigned(start)] == PROTECTED:
        return count
    node, word_mask = get_child_node(ROOT, normalized[unsigned(start)]), word_mask >> 1
    for end in range(start + 2, max_end + 1):
        node, word_mask = get_child_node(node, normalized[unsigned(end - 1)]), word_mask >> 1
        cost, has_longer_word = look_up_node(lexicon, node)
        action, has_longer_entry = look_up_node(entries, node)
        is_word = (word_mask & 1 != 0) | (cost != ABSENT) | (action != ABSENT)
        if is_word and action < SPLIT and boundaries[unsigned(end)] != PROTECTED:
            count = _append_span(spans, count, start, end)
        if not has_longer_word | has_longer_entry | word_mask >> 1:
            break
    return count
