"""Segmenting a text as if it had no invisible characters, and restoring its offsets afterwards.

All other steps run on the *compacted* text: the visible characters, padded with line feeds to the
original length. These kernels remove the same characters as `cleaning.remove_invisible`.
"""

import numpy as np

from ..native.kernels import inline_kernel, internal_kernel, signed
from ..text.characters import GRAPHEME_JOINING, IGNORABLE, SPACE
from ..text.cleaning import EMOJI_RANGES, ZERO_WIDTH_JOINER
from ..text.packing import NEWLINE_CODE
from .boundary_flags import is_continuation
from .normalization import CODE_POINT_BITS

_FIRST_SYMBOL, _LAST_SYMBOL = EMOJI_RANGES[0]
_FIRST_PICTOGRAPH, _LAST_PICTOGRAPH = EMOJI_RANGES[1]


@inline_kernel
def _is_invisible(character_table: np.ndarray, codes: np.ndarray, position: int) -> bool:
    if codes[position] != ZERO_WIDTH_JOINER:
        return character_table[codes[position]] >> CODE_POINT_BITS & IGNORABLE != 0
    code = codes[position + 1]
    return not (
        _FIRST_SYMBOL <= code <= _LAST_SYMBOL or _FIRST_PICTOGRAPH <= code <= _LAST_PICTOGRAPH
    )


@internal_kernel
def compact_text(character_table: np.ndarray, codes: np.ndarray) -> int:
    """Compact `codes` in place, and return the number of removed characters."""
    size = 0
    for position in range(len(codes)):
        if not _is_invisible(character_table, codes, position):
            codes[size] = codes[position]
            size += 1
    for position in range(size, len(codes)):
        codes[position] = NEWLINE_CODE
    return len(codes) - size


@internal_kernel
def restore_spans(
    character_table: np.ndarray,
    codes: np.ndarray,
    boundaries: np.ndarray,
    positions: np.ndarray,
    spans: np.ndarray,
    span_count: int,
    tag_ids: np.ndarray,
    symbol_tag_id: int,
) -> int:
    """Convert spans of the compacted text to spans of `codes`, and return the new span count.

    Each run of invisible characters between two tokens becomes a token with `symbol_tag_id`, so
    `spans` needs a free row for each invisible character. `tag_ids` is empty or has as many items
    as `spans`. `boundaries` are those of the compacted text, and `positions` is scratch memory.
    """
    size = 0
    for position in range(len(codes)):
        if not _is_invisible(character_table, codes, position):
            positions[size] = position
            size += 1
    shift = len(codes) - size  # The old spans move this far, so the new ones never overtake them.
    for row in range(span_count - 1, -1, -1):
        tag_id = signed(tag_ids[row]) if len(tag_ids) else 0
        _write_span(spans, tag_ids, row + shift, spans[row, 0], spans[row, 1], tag_id)

    count = next_index = 0
    for row in range(shift, shift + span_count + 1):
        is_span = row < shift + span_count  # The last iteration adds the runs after the last span.
        start = signed(spans[row, 0]) if is_span else size - 1
        while next_index <= start:
            run_start = _find_end(character_table, codes, positions, next_index)
            if run_start < positions[next_index] and not is_continuation(boundaries, next_index):
                _write_span(spans, tag_ids, count, run_start, positions[next_index], symbol_tag_id)
                count += 1
            next_index += 1
        if is_span:
            end = _find_end(character_table, codes, positions, signed(spans[row, 1]))
            tag_id = signed(tag_ids[row]) if len(tag_ids) else 0
            _write_span(spans, tag_ids, count, positions[start], end, tag_id)
            count += 1
    return count


@inline_kernel
def _write_span(
    spans: np.ndarray, tag_ids: np.ndarray, row: int, start: int, end: int, tag_id: int
) -> None:
    spans[row, 0], spans[row, 1] = start, end
    if len(tag_ids):
        tag_ids[row] = tag_id


@inline_kernel
def _find_end(
    character_table: np.ndarray, codes: np.ndarray, positions: np.ndarray, index: int
) -> int:
    """Convert an end in the compacted text. A token keeps its invisible grapheme extenders."""
    if not index:
        return 0
    end = signed(positions[index - 1]) + 1
    if not character_table[codes[end - 1]] >> CODE_POINT_BITS & SPACE:
        while (
            end < positions[index]
            and character_table[codes[end]] >> CODE_POINT_BITS & GRAPHEME_JOINING
        ):
            end += 1
    return end
