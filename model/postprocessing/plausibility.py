"""Deciding whether a dictionary entry replaces the model's segmentation of its span.

A cost is -log P(word) in tenths of a nat. A margin is the model's, in twelfths of a nat.
"""

import numpy as np

from ..native.kernels import inline_kernel, internal_kernel, signed
from ..text.matching import ABSENT, ROOT, get_child_node, prefetch_node
from .boundary_flags import BEGIN, INSIDE, OUTSIDE, is_continuation
from .contexts import UNKNOWN_CHARACTER_COST
from .dictionary import KEEP, SPLIT, look_up_span

_MAX_CONTEXT_LENGTH = 32  # characters of the model's words on each side of an entry

_ENTRY_COST = 90  # that of the word of rank about 1,000, because the user expects the entry
_DICTIONARY_WORD_COST = 100  # of a model's word that is in the dictionary but not in the lexicon
_UNKNOWN_WORD_COST = 160
_MIN_WORD_COST = 43  # that of the most frequent training word
_MARGIN_UNITS_PER_COST, _MAX_MARGIN_COST = 3, 30

# An entry that is a training word overrides the model only below these margins, at which both are
# correct equally often. An entry of _UNCONDITIONAL_JOIN_LENGTH always joins the model's words.
_BIGRAM_JOIN_THRESHOLD, _TRIGRAM_JOIN_THRESHOLD, _SPLIT_THRESHOLD = 8, 12, 4
_UNCONDITIONAL_JOIN_LENGTH = 4


@inline_kernel
def is_entry_plausible(
    entries: np.ndarray,
    lexicon: np.ndarray,
    is_known: bool,
    normalized: np.ndarray,
    margins: np.ndarray,
    boundaries: np.ndarray,
    start: int,
    end: int,
) -> bool:
    """Decide for the entry from `start` to `end`. `is_known` says that it is a training word."""
    is_join_only = (boundaries[start] == BEGIN) & (not is_continuation(boundaries, end))
    if is_join_only and (not is_known or end - start >= _UNCONDITIONAL_JOIN_LENGTH):
        return True
    margin = 0  # the largest among the gaps that the entry would change
    for position in range(start, end + 1):
        is_changed = boundaries[position] == (BEGIN if start < position < end else INSIDE)
        margin = max(margin, signed(margins[position]) * is_changed)
    # A training word is no new evidence: the model knew it, and chose another segmentation.
    if is_join_only:
        return margin < (_BIGRAM_JOIN_THRESHOLD if end - start == 2 else _TRIGRAM_JOIN_THRESHOLD)
    if is_known and (margin >= _SPLIT_THRESHOLD or end - start == 1):
        return False
    return _is_split_plausible(
        entries, lexicon, is_known, normalized, margin, boundaries, start, end
    )


@internal_kernel
def _is_split_plausible(
    entries: np.ndarray,
    lexicon: np.ndarray,
    is_known: bool,
    normalized: np.ndarray,
    margin: int,
    boundaries: np.ndarray,
    start: int,
    end: int,
) -> bool:
    """Decide for an entry that begins or ends inside one of the model's words.

    It may always split unknown words. It may split a known word only if the entry and the
    remainders are together far more probable than the model's words.
    """
    context_start, context_end = start, end  # the span of the words that the entry overlaps
    while (
        is_continuation(boundaries, context_start) and context_start > start - _MAX_CONTEXT_LENGTH
    ):
        context_start -= 1
    while is_continuation(boundaries, context_end) and context_end < end + _MAX_CONTEXT_LENGTH:
        context_end += 1
    # The words' rows are far apart in memory, so prefetch all of them before reading any.
    node = ROOT
    for position in range(context_start, context_end):
        node = get_child_node(node, normalized[position])
        prefetch_node(lexicon, node)
        node = node if is_continuation(boundaries, position + 1) else ROOT
    baseline_cost, is_known_word_split, word_start = 0, False, context_start
    for position in range(context_start + 1, context_end + 1):
        if position == context_end or not is_continuation(boundaries, position):
            if boundaries[word_start] != OUTSIDE:
                cost = _get_word_cost(entries, lexicon, normalized, word_start, position)
                baseline_cost += cost
                is_known_word_split |= cost < UNKNOWN_CHARACTER_COST and (
                    word_start < start or position > end
                )
            word_start = position
    if not is_known_word_split or is_known:
        return not is_known_word_split
    candidate_cost = _ENTRY_COST + min(margin // _MARGIN_UNITS_PER_COST, _MAX_MARGIN_COST)
    if candidate_cost + _MIN_WORD_COST >= baseline_cost:  # The common case: skip two lookups.
        return False
    candidate_cost += _get_word_cost(entries, lexicon, normalized, context_start, start)
    candidate_cost += _get_word_cost(entries, lexicon, normalized, end, context_end)
    return candidate_cost < baseline_cost


@internal_kernel
def _get_word_cost(
    entries: np.ndarray, lexicon: np.ndarray, normalized: np.ndarray, start: int, end: int
) -> int:
    """Only a training or dictionary word, or an empty span, costs under UNKNOWN_CHARACTER_COST."""
    if start == end:
        return 0
    cost = look_up_span(lexicon, normalized, start, end)
    if cost != ABSENT:
        return min(cost, UNKNOWN_CHARACTER_COST - 1)
    if KEEP <= look_up_span(entries, normalized, start, end) < SPLIT:
        return _DICTIONARY_WORD_COST
    return UNKNOWN_CHARACTER_COST if end == start + 1 else _UNKNOWN_WORD_COST
