"""Applying a dictionary's entries to the boundary flags of a text."""

import numpy as np

from ..native.kernels import inline_kernel, signed, unsigned
from ..text.matching import ROOT, get_child_node, look_up_node
from .boundary_flags import (
    BEGIN,
    IN_ENTRY,
    PROTECTED,
    insert_boundary,
    is_boundary_allowed,
    is_continuation,
)
from .dictionary import FORCE, KEEP, KEEP_KNOWN, SPLIT, look_up_span
from .plausibility import is_entry_plausible

# A match is an entry's length above its action (KEEP, KEEP_KNOWN or FORCE), or 0 for no entry.
_ACTION_BITS = 2
_ACTION_MASK = (1 << _ACTION_BITS) - 1
_START, _MATCH = range(2)  # the columns of `matches`


@inline_kernel
def apply_dictionary(
    entries: np.ndarray,
    has_single_characters: int,
    split_offsets: np.ndarray,
    lexicon: np.ndarray,
    normalized: np.ndarray,
    margins: np.ndarray,
    matches: np.ndarray,
    boundaries: np.ndarray,
) -> None:
    """Apply the entries that begin at the positions from `find_prefix_matches`, longest first.

    Each row of `matches` stores one match at a time, so overlapping entries need no extra memory.
    """
    _split_tokens(entries, split_offsets, normalized, matches, boundaries)
    match_count = length = 0
    for index in range(len(matches)):
        start = signed(matches[index, _START])
        match = _find_longest_entry(
            entries, has_single_characters, normalized, boundaries, start, len(normalized)
        )
        row = unsigned(match_count)
        matches[row, _START], matches[row, _MATCH] = start, match
        # The second `_split_tokens` needs every position, even one without a match.
        match_count += (match > 0) | (len(split_offsets) > 0)
        length = max(length, match >> _ACTION_BITS)
    while length:
        next_length = 0
        for index in range(match_count):
            match = signed(matches[index, _MATCH])
            if match >> _ACTION_BITS == length:
                start, action, match = signed(matches[index, _START]), match & _ACTION_MASK, 0
                end, is_known = start + length, action == KEEP_KNOWN
                if is_boundary_allowed(boundaries, start):
                    if is_boundary_allowed(boundaries, end) and (
                        action == FORCE
                        or is_entry_plausible(
                            entries, lexicon, is_known, normalized, margins, boundaries, start, end
                        )
                    ):
                        _accept_entry(boundaries, start, end)
                    elif length > 1 + (not has_single_characters):
                        match = _find_longest_entry(
                            entries, has_single_characters, normalized, boundaries, start, end - 1
                        )
                matches[index, _MATCH] = match
            next_length = max(next_length, match >> _ACTION_BITS)
        length = next_length
    # The part of a token that an entry leaves over may itself be a word to split.
    _split_tokens(entries, split_offsets, normalized, matches, boundaries)


@inline_kernel
def _find_longest_entry(
    entries: np.ndarray,
    has_single_characters: int,
    normalized: np.ndarray,
    boundaries: np.ndarray,
    start: int,
    max_end: int,
) -> int:
    """Return the longest match from `start` that ends where a boundary is allowed."""
    node, match, end = get_child_node(ROOT, normalized[start]), 0, start + 1
    if not has_single_characters:
        node, end = get_child_node(node, normalized[end]), end + 1
    while end <= max_end:
        action, has_longer_entry = look_up_node(entries, node)
        if KEEP <= action < SPLIT and is_boundary_allowed(boundaries, end):
            match = (end - start) << _ACTION_BITS | action
        if not has_longer_entry:
            break
        node, end = get_child_node(node, normalized[unsigned(end)]), end + 1
    return match


@inline_kernel
def _accept_entry(boundaries: np.ndarray, start: int, end: int) -> None:
    insert_boundary(boundaries, start)
    for position in range(start + 1, end):
        boundaries[position] = PROTECTED if boundaries[position] == PROTECTED else IN_ENTRY
    insert_boundary(boundaries, end)


@inline_kernel
def _split_tokens(
    entries: np.ndarray,
    split_offsets: np.ndarray,
    normalized: np.ndarray,
    matches: np.ndarray,
    boundaries: np.ndarray,
) -> None:
    """Split each token that equals an entry with the action SPLIT."""
    for index in range(len(matches) if len(split_offsets) else 0):
        start = signed(matches[index, _START])
        if boundaries[start] == BEGIN:
            end = start + 1
            while is_continuation(boundaries, end):
                end += 1
            offset_index = look_up_span(entries, normalized, start, end) - SPLIT
            while offset_index >= 0 and split_offsets[offset_index]:
                insert_boundary(boundaries, start + split_offsets[offset_index])
                offset_index += 1
