"""The inference kernel: greedy tagging from left to right, with 8-bit weights."""

from typing import Annotated, NamedTuple

import numpy as np
from numba import types

from ..native.arrays import allocate_stack_array, assume_shape
from ..native.kernels import NO_RUNTIME_OPTIONS, inline_kernel, kernel, signed, unsigned
from ..native.prefetch import prefetch
from ..native.records import get_record_type, load_record
from ..text.packing import NEWLINE_CODE
from ..text.perfect_hash import locate_slot, read_slot_value
from .features import (
    CANDIDATES,
    CLASS_FIELD_COUNT,
    CONTEXT_LENGTH,
    FIELD_COUNT,
    HIDDEN_SIZE,
    MAX_CANDIDATE_COUNT,
    NO_TAG,
    PADDING_RECORD,
    PAIR_TEMPLATE_COUNT,
    TAG,
    TEMPLATE_COUNT,
    compute_pair_offset,
    get_tag_block,
    get_weight_row,
    write_spelling_fields,
)

PAIR_WEIGHT_SHIFT = 12  # A pair weight of 1 adds `1 << PAIR_WEIGHT_SHIFT` to a tag's score.
# Words are looked up in chunks of this many records, so that their cache misses overlap.
_CHUNK_LENGTH = 64
_BUFFER_LENGTH = _CHUNK_LENGTH + CONTEXT_LENGTH
_PADDING = -1  # the span index of a padding record


class TaggerTables(NamedTuple):
    # By code point. The last item is for all higher code points.
    character_ids: Annotated[np.ndarray, types.uint16[::1]]
    character_count: Annotated[int, types.int64]  # the number of character blocks in `weights`
    # A perfect hash table from a word's key to its row in `classes`. Row 0 is for unknown words.
    pilots: Annotated[np.ndarray, types.uint16[::1]]
    slots: Annotated[np.ndarray, types.uint64[::1]]
    classes: Annotated[np.ndarray, types.uint16[:, ::1]]  # [classes, CLASS_FIELD_COUNT]
    weights: Annotated[np.ndarray, types.int8[:, ::1]]  # [rows, HIDDEN_SIZE]
    output_weights: Annotated[np.ndarray, types.int16[:, ::1]]  # [tags, HIDDEN_SIZE]
    pair_weights: Annotated[np.ndarray, types.int8[::1]]


_TABLES_TYPE = get_record_type(TaggerTables)


@kernel(**NO_RUNTIME_OPTIONS)
def predict_tags(
    tables_address: int, codes: np.ndarray, spans: np.ndarray, tag_ids: np.ndarray
) -> None:
    """Replace each NO_TAG in `tag_ids` with a prediction. It needs no GIL and allocates nothing.

    Args:
        tables_address: The address of a pinned `TaggerTables`.
        codes: uint32 code points. Words in different lines do not affect each other.
        spans: int32 [words, 2]: the start and end of each word, in order. None may be empty.
        tag_ids: uint16 [words]. An id that the tagger has also becomes the next words' context.
    """
    tables = load_record(tables_address, _TABLES_TYPE)
    records = allocate_stack_array((_BUFFER_LENGTH, FIELD_COUNT), np.uint16)
    span_indices = allocate_stack_array((_BUFFER_LENGTH,), np.int64)
    locations = allocate_stack_array((_BUFFER_LENGTH, 2), np.uint32)  # slot and fingerprint
    record_count = _append_padding(records, span_indices, signed(0))
    span_index = 0
    while span_index < len(spans):
        first_new_index = record_count
        while span_index < len(spans) and record_count < _CHUNK_LENGTH:
            start, end = signed(spans[unsigned(span_index), 0]), spans[unsigned(span_index), 1]
            row = unsigned(record_count)
            key = write_spelling_fields(
                tables.character_ids, tables.character_count, codes, start, end, records[row]
            )
            locations[row, 0], locations[row, 1] = locate_slot(tables.pilots, tables.slots, key)
            span_indices[row] = span_index
            record_count, span_index = record_count + 1, span_index + 1
            if _is_line_start(codes, spans, span_index):
                record_count = _append_padding(records, span_indices, record_count)
        for index in range(first_new_index, record_count):
            row = unsigned(index)
            if span_indices[row] != _PADDING:
                class_id = read_slot_value(tables.slots, locations[row, 0], locations[row, 1])
                for field in range(CLASS_FIELD_COUNT):
                    records[row, field] = tables.classes[class_id, field]
        _tag_chunk(tables, records[:record_count], span_indices, tag_ids)
        # Keep the words that lack their right context, and the left context of those words.
        for index in range(2 * CONTEXT_LENGTH):
            row = unsigned(record_count - 2 * CONTEXT_LENGTH + index)
            span_indices[index] = span_indices[row]
            for field in range(FIELD_COUNT):
                records[index, field] = records[row, field]
        record_count = 2 * CONTEXT_LENGTH


@inline_kernel
def _append_padding(records: np.ndarray, span_indices: np.ndarray, record_count: int) -> int:
    """Return the new record count."""
    for index in range(record_count, record_count + CONTEXT_LENGTH):
        span_indices[unsigned(index)] = _PADDING
        for field in range(FIELD_COUNT):
            records[unsigned(index), field] = PADDING_RECORD[field]
    return record_count + CONTEXT_LENGTH


@inline_kernel
def _is_line_start(codes: np.ndarray, spans: np.ndarray, index: int) -> bool:
    """Return whether a line feed precedes the span at `index`, or `index` is past the last span."""
    if index == len(spans):
        return True
    position, start = spans[unsigned(index - 1), 1], spans[unsigned(index), 0]
    while position < start and codes[unsigned(position)] != NEWLINE_CODE:
        position += 1
    return position < start


@inline_kernel
def _tag_chunk(
    tables: TaggerTables, records: np.ndarray, span_indices: np.ndarray, tag_ids: np.ndarray
) -> None:
    """Tag the words that have CONTEXT_LENGTH records on each side."""
    tag_count = len(tables.output_weights)
    ambiguous_indices = allocate_stack_array((_BUFFER_LENGTH,), np.int64)
    ambiguous_count = 0
    for index in range(CONTEXT_LENGTH, len(records) - CONTEXT_LENGTH):
        row = unsigned(index)
        if span_indices[row] == _PADDING:
            continue
        span_index = unsigned(span_indices[row])
        tag_id = signed(tag_ids[span_index])
        # Both selections compile to conditional moves. A branch would often be mispredicted.
        only_tag_id = records[row, CANDIDATES] if records[row, CANDIDATES + 1] == NO_TAG else NO_TAG
        tag_id = tag_id if tag_id < tag_count else signed(only_tag_id)
        _assign_tag(tables, records, row, tag_ids, span_index, tag_id)
        ambiguous_indices[unsigned(ambiguous_count)] = index
        ambiguous_count += tag_id == NO_TAG
    for number in range(ambiguous_count):
        _prefetch_weights(tables, records, ambiguous_indices[number])
    for number in range(ambiguous_count):
        row = unsigned(ambiguous_indices[number])
        tag_id = _select_tag(tables, records, ambiguous_indices[number])
        _assign_tag(tables, records, row, tag_ids, unsigned(span_indices[row]), tag_id)


@inline_kernel
def _assign_tag(
    tables: TaggerTables,
    records: np.ndarray,
    row: np.uint64,
    tag_ids: np.ndarray,
    span_index: np.uint64,
    tag_id: int,
) -> None:
    records[row, TAG] = get_tag_block(tag_id, tables.character_count)
    tag_ids[span_index] = tag_id if tag_ids[span_index] == NO_TAG else tag_ids[span_index]


@inline_kernel
def _prefetch_weights(tables: TaggerTables, records: np.ndarray, index: int) -> None:
    offset_count = len(tables.pair_weights) - len(tables.output_weights)
    for template in range(PAIR_TEMPLATE_COUNT):
        prefetch(tables.pair_weights, compute_pair_offset(records, index, template, offset_count))
    for template in range(TEMPLATE_COUNT):
        prefetch(tables.weights, get_weight_row(records, index, template) * unsigned(HIDDEN_SIZE))


@inline_kernel
def _select_tag(tables: TaggerTables, records: np.ndarray, index: int) -> int:
    """Return the id of the best candidate of the word at `index`."""
    tag_count = len(tables.output_weights)
    # With constant widths and 16-bit sums, the loops over units are vectorised.
    weights = assume_shape(tables.weights, (len(tables.weights), HIDDEN_SIZE))
    output_weights = assume_shape(tables.output_weights, (tag_count, HIDDEN_SIZE))
    rows = allocate_stack_array((TEMPLATE_COUNT,), np.uint64)
    pair_offsets = allocate_stack_array((PAIR_TEMPLATE_COUNT,), np.uint64)
    hidden = allocate_stack_array((HIDDEN_SIZE,), np.int16)
    for template in range(TEMPLATE_COUNT):
        rows[template] = get_weight_row(records, index, template)
    for template in range(PAIR_TEMPLATE_COUNT):
        offset_count = len(tables.pair_weights) - tag_count
        pair_offsets[template] = compute_pair_offset(records, index, template, offset_count)
    for unit in range(HIDDEN_SIZE):
        total = np.int16(0)
        for template in range(TEMPLATE_COUNT):
            total = np.int16(total + weights[rows[template], unit])
        hidden[unit] = max(total, np.int16(0))

    has_candidates = records[unsigned(index), CANDIDATES] != NO_TAG
    best_tag_id, best_score = 0, -1 << 62
    for number in range(MAX_CANDIDATE_COUNT if has_candidates else tag_count):
        tag_id = signed(records[unsigned(index), CANDIDATES + number]) if has_candidates else number
        if tag_id == NO_TAG:
            break
        product = np.int32(0)
        for unit in range(HIDDEN_SIZE):
            weight = np.int32(output_weights[unsigned(tag_id), unit])
            product = np.int32(product + np.int32(hidden[unit]) * weight)
        score = signed(product)
        for template in range(PAIR_TEMPLATE_COUNT):
            pair_weight = tables.pair_weights[pair_offsets[template] + unsigned(tag_id)]
            score += signed(pair_weight) << PAIR_WEIGHT_SHIFT
        best_tag_id = tag_id if score > best_score else best_tag_id
        best_score = max(score, best_score)
    return best_tag_id
