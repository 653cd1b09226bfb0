"""The rules that override every model's word boundaries."""

import numpy as np

from ..native.kernels import inline_kernel, internal_kernel, signed, unsigned
from ..text.characters import ALPHANUMERIC, DIGIT, LETTER, SPACE
from ..text.matching import ABSENT, ROOT, descend_trie, get_child_node, look_up_node
from .boundary_flags import (
    BEGIN,
    INSIDE,
    OUTSIDE,
    PROTECTED,
    insert_boundary,
    is_continuation,
    isolate_span,
    protect_span,
)
from .contexts import PREFIX_KEY, SUFFIX_KEY, SYMBOL_KEY, WORD_EDGE, look_up_context
from .conventions import encode_neighbor
from .mixed_words import join_mixed_word
from .normalization import DETACHED, IN_GRAPHEME, NO_PATTERN, SYMBOL, UNSEEN
from .patterns import find_run_end, match_date, match_email, match_identifier, match_time, match_url
from .preprocessing import find_class

_PERIOD, _COMMA, _COLON, _AT_SIGN, _UNDERSCORE = map(ord, ".,:@_")
_APOSTROPHE, _CURLY_APOSTROPHE = map(ord, "'’")
_DATE_TIME_SEPARATOR = ord("t")  # as in 2024-03-15T14:30, after normalisation
_DIGITS_PER_GROUP = 3  # as in 1,234
_NON_CHINESE_CLASSES = SPACE | ALPHANUMERIC | SYMBOL | UNSEEN
_FIXED_BOUNDARY_CLASSES = SPACE | ALPHANUMERIC | IN_GRAPHEME | UNSEEN


@inline_kernel
def apply_rules(
    contexts: np.ndarray,
    lexicon: np.ndarray,
    codes: np.ndarray,
    normalized: np.ndarray,
    classes: np.ndarray,
    boundaries: np.ndarray,
) -> None:
    """Convert a model's word starts in `boundaries` to boundary flags, in place."""
    present_classes, joined_classes = 0, 0
    boundaries[0] = BEGIN
    for position in range(len(boundaries) - 1):
        present_classes |= classes[position]
        is_joined = boundaries[position + 1] == INSIDE
        joined_classes |= (classes[position] | classes[position + 1]) * is_joined
    boundaries[len(boundaries) - 1] = OUTSIDE
    if present_classes & _FIXED_BOUNDARY_CLASSES:
        _set_fixed_boundaries(codes, normalized, classes, boundaries)
    if joined_classes & SYMBOL:
        _detach_symbols(contexts, normalized, classes, boundaries)
    if present_classes & LETTER:
        _detach_latin_words(contexts, lexicon, normalized, classes, boundaries)


@internal_kernel
def _set_fixed_boundaries(
    codes: np.ndarray, normalized: np.ndarray, classes: np.ndarray, boundaries: np.ndarray
) -> None:
    """Handle white space, graphemes, unseen scripts, numbers, Latin words and the patterns."""
    position, previous, pattern_end, address_end = signed(0), signed(SPACE), 0, 0
    while position < len(boundaries):
        if not previous & _FIXED_BOUNDARY_CLASSES:  # The search stops at the final line feed.
            position = find_class(classes, position, _FIXED_BOUNDARY_CLASSES)
            previous = signed(classes[unsigned(position - 1)])
        current = signed(classes[unsigned(position)])
        if current & SPACE:
            boundaries[position] = OUTSIDE
        elif previous & SPACE:
            boundaries[position] = BEGIN
        elif current & IN_GRAPHEME or current & previous & ALPHANUMERIC:
            boundaries[position] = PROTECTED
        elif current & DETACHED:
            insert_boundary(boundaries, position)
        elif (current | previous) & UNSEEN:
            if boundaries[position] != PROTECTED:
                boundaries[position] = INSIDE if current & previous & UNSEEN else BEGIN
        elif (
            previous & ALPHANUMERIC
            and current & SYMBOL
            and _is_word_internal_symbol(codes, normalized, classes, position)
        ):
            protect_span(boundaries, position - 1, position + 2)
        is_run_start = current & ALPHANUMERIC and not previous & ALPHANUMERIC
        if is_run_start and position >= pattern_end and not current & NO_PATTERN:
            pattern_end = _protect_pattern(
                codes, normalized, classes, boundaries, position, pattern_end
            )
        if (
            position >= address_end
            and current & SYMBOL
            and codes[position] in (_PERIOD, _COLON, _AT_SIGN)
        ):
            start, end = _match_address(codes, position, address_end)
            if end:
                isolate_span(boundaries, start, end)
                pattern_end = address_end = end
        position, previous = position + 1, current


@inline_kernel
def _match_address(codes: np.ndarray, position: int, min_start: int) -> tuple[int, int]:
    if codes[position] == _AT_SIGN:
        return match_email(codes, position, min_start)
    return match_url(codes, position, min_start)


@inline_kernel
def _is_word_internal_symbol(
    codes: np.ndarray, normalized: np.ndarray, classes: np.ndarray, position: int
) -> bool:
    """Test for an apostrophe between letters, a decimal point or a thousands separator."""
    if classes[position - 1] & LETTER:
        is_apostrophe = codes[position] in (_APOSTROPHE, _CURLY_APOSTROPHE)
        return is_apostrophe and classes[position + 1] & LETTER != 0
    if normalized[position] == _PERIOD:
        return classes[position + 1] & DIGIT != 0
    group_end = position + 1 + _DIGITS_PER_GROUP
    return codes[position] == _COMMA and find_run_end(classes, position + 1, DIGIT) == group_end


@inline_kernel
def _protect_pattern(
    codes: np.ndarray,
    normalized: np.ndarray,
    classes: np.ndarray,
    boundaries: np.ndarray,
    start: int,
    min_start: int,
) -> int:
    """Protect a date, time or identifier at `start`. Return where the next pattern may begin."""
    if classes[start] & DIGIT and boundaries[start] != PROTECTED:
        end = match_date(normalized, classes, start)
        if end and normalized[end] == _DATE_TIME_SEPARATOR and classes[end + 1] & DIGIT:
            end = max(end, match_time(normalized, classes, end + 1))
        end = end or match_time(normalized, classes, start)
        if end:
            isolate_span(boundaries, start, end)
            return end
    identifier_start = start
    while identifier_start > min_start and normalized[identifier_start - 1] == _UNDERSCORE:
        identifier_start -= 1
    end = match_identifier(codes, normalized, classes, boundaries, identifier_start)
    protect_span(boundaries, identifier_start, end)
    while not end and (classes[start] & ALPHANUMERIC or normalized[start] == _UNDERSCORE):
        start += 1  # No identifier begins later in this run either.
    return end or start


@internal_kernel
def _detach_symbols(
    contexts: np.ndarray, normalized: np.ndarray, classes: np.ndarray, boundaries: np.ndarray
) -> None:
    """Split a symbol from its word, unless a training word has it between similar neighbours."""
    next_position = find_class(classes, signed(0), SYMBOL)
    while next_position < len(classes):
        position, next_position = next_position, find_class(classes, next_position + 1, SYMBOL)
        if (boundaries[position] != INSIDE) & (boundaries[position + 1] != INSIDE):
            continue
        left = general_left = right = general_right = signed(WORD_EDGE)
        if is_continuation(boundaries, position):
            outer = classes[position - 2] if is_continuation(boundaries, position - 1) else 0
            left, general_left = encode_neighbor(
                signed(normalized[position - 1]), classes[position - 1], outer
            )
        if is_continuation(boundaries, position + 1):
            outer = classes[position + 2] if is_continuation(boundaries, position + 2) else 0
            right, general_right = encode_neighbor(
                signed(normalized[position + 1]), classes[position + 1], outer
            )
        # A sign cannot directly follow a number: 3-5 is not 3 and -5.
        is_false_sign = (
            left == WORD_EDGE and classes[position - 1] & ALPHANUMERIC and right != WORD_EDGE
        )
        symbol = normalized[position]
        if (is_false_sign and classes[position + 1] & ALPHANUMERIC) or (
            look_up_context(contexts, SYMBOL_KEY, left, symbol, right) == ABSENT
            and look_up_context(contexts, SYMBOL_KEY, general_left, symbol, general_right) == ABSENT
        ):
            insert_boundary(boundaries, position)
            insert_boundary(boundaries, position + 1)


@internal_kernel
def _detach_latin_words(
    contexts: np.ndarray,
    lexicon: np.ndarray,
    normalized: np.ndarray,
    classes: np.ndarray,
    boundaries: np.ndarray,
) -> None:
    """Split Chinese characters from a Latin word, unless a training word has that affix (卡拉OK).

    A single letter may also keep one following character (B超), because such words are coined
    freely. The only words that this rule joins are those of `mixed_words`.
    """
    start = find_class(classes, signed(0), LETTER)
    while start < len(classes):
        end = start
        while classes[start - 1] & DIGIT or boundaries[start] == PROTECTED:
            start -= 1
        while classes[end] & ALPHANUMERIC or boundaries[end] == PROTECTED:
            end += 1
        prefix_start, suffix_end = start, end
        while (
            boundaries[prefix_start] == INSIDE
            and not classes[prefix_start - 1] & _NON_CHINESE_CLASSES
        ):
            prefix_start -= 1
        while boundaries[suffix_end] == INSIDE and not classes[suffix_end] & _NON_CHINESE_CLASSES:
            suffix_end += 1
        if prefix_start < start and not _has_affix(
            contexts, PREFIX_KEY, normalized, prefix_start, start
        ):
            insert_boundary(boundaries, start)
        if suffix_end > end and not _has_affix(contexts, SUFFIX_KEY, normalized, end, suffix_end):
            is_word = (
                look_up_node(lexicon, descend_trie(ROOT, normalized, end, suffix_end))[0] != ABSENT
            )
            is_one_character_kept = end == start + 1 and (suffix_end == end + 1 or not is_word)
            insert_boundary(boundaries, end + is_one_character_kept)
        join_mixed_word(contexts, lexicon, normalized, boundaries, start, end)
        start = find_class(classes, end, LETTER)


@inline_kernel
def _has_affix(
    contexts: np.ndarray, key_type: int, normalized: np.ndarray, start: int, end: int
) -> bool:
    node = descend_trie(get_child_node(ROOT, signed(key_type)), normalized, start, end)
    return look_up_node(contexts, node)[0] != ABSENT
