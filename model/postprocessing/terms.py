"""The terms of a text for a search index, from its tokens in search mode.

A *unit* is a run of letters, a run of digits, or any other single character that is neither white
space nor a symbol. Positions count units, so they do not depend on how the text is segmented.
"""

import numpy as np

from ..native.kernels import inline_kernel, internal_kernel, signed
from ..text.characters import ALPHANUMERIC, GRAPHEME_JOINING, SPACE
from ..text.matching import ABSENT
from .dictionary import look_up_span
from .normalization import OTHER_SCRIPT, SYMBOL

_END_OF_LIST = -1


@internal_kernel
def find_terms(
    normalized: np.ndarray,
    class_table: np.ndarray,
    stop_words: np.ndarray,
    spans: np.ndarray,
    scratch: np.ndarray,
    terms: np.ndarray,
) -> int:
    """Write each term's start, end and position to `terms`, and return the term count.

    `spans` are the tokens in search mode, and `stop_words` are the nodes of a trie. Each unit
    precedes the words that begin with it, even a word that equals it: without that second term,
    BM25 would give a one-character word less weight than a character of a longer word.
    """
    positions, unit_starts, unit_ends = scratch[0], scratch[1], scratch[2]
    first_spans, next_spans = scratch[3], scratch[4]  # a linked list of spans for each position
    unit_count = _find_units(normalized, class_table, positions, unit_starts, unit_ends)
    for position in range(unit_count):
        first_spans[position] = _END_OF_LIST

    # In reverse order, only a token ends before the start of the token that follows it.
    token_start, is_stop_token = len(normalized), False
    for index in range(len(spans) - 1, -1, -1):
        start, end = signed(spans[index, 0]), signed(spans[index, 1])
        is_stop_word = look_up_span(stop_words, normalized, start, end) != ABSENT
        if end <= token_start:
            token_start, is_stop_token = start, is_stop_word
        position = positions[start]
        if is_stop_token and start >= token_start:
            while unit_starts[position] < end:
                unit_ends[position] = 0  # marks a unit to omit
                position += 1
        elif not is_stop_word and unit_starts[position] < end:
            next_spans[index], first_spans[position] = first_spans[position], index

    term_count = 0
    for position in range(unit_count):
        start, end = signed(unit_starts[position]), signed(unit_ends[position])
        if end and look_up_span(stop_words, normalized, start, end) == ABSENT:
            terms[term_count, 0], terms[term_count, 1], terms[term_count, 2] = start, end, position
            term_count += 1
        index = signed(first_spans[position])
        while index != _END_OF_LIST:
            terms[term_count, 0], terms[term_count, 1] = spans[index, 0], spans[index, 1]
            terms[term_count, 2] = position
            term_count += 1
            index = signed(next_spans[index])
    return term_count


@inline_kernel
def _find_units(
    normalized: np.ndarray,
    class_table: np.ndarray,
    positions: np.ndarray,
    unit_starts: np.ndarray,
    unit_ends: np.ndarray,
) -> int:
    """Fill the arrays, and return the unit count. A separator has the position of the next unit."""
    unit_count, previous = 0, signed(SPACE)
    for index in range(len(normalized)):
        current = signed(class_table[normalized[index]])
        is_modifier = current & (GRAPHEME_JOINING | OTHER_SCRIPT | SYMBOL) == GRAPHEME_JOINING
        if is_modifier:
            current = previous
        if current & (SPACE | SYMBOL):
            positions[index] = unit_count
        else:
            if not (is_modifier or current & previous & ALPHANUMERIC):
                unit_starts[unit_count] = index
                unit_count += 1
            positions[index], unit_ends[unit_count - 1] = unit_count - 1, index + 1
        previous = current
    unit_starts[unit_count] = len(normalized)
    return unit_count
