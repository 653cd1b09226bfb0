"""The compiled path from Python strings to Python lists, which every segmenter call takes.

Consecutive texts are joined as lines into a group, and `_run_steps` segments one group. With a
compiled model, no Python code runs during a call. `model.native` lists the invariants that apply.
"""

from collections.abc import Callable
from functools import cache, partial
from typing import Annotated, Any, NamedTuple

import numpy as np
from numba import types

from ..native.arrays import allocate_stack_array
from ..native.boundary_kernel import call_compiled_model, call_python_model, create_model_callback
from ..native.buffers import Buffers, allocate_buffers, allocate_overflow_buffers, free_buffers
from ..native.interpreter import (
    NULL,
    acquire_gil,
    compile_entry_point,
    release_gil,
    to_return_value,
)
from ..native.kernels import internal_kernel
from ..native.records import (
    PinnedRecord,
    get_record_address,
    get_record_type,
    load_record,
    pin_record,
)
from ..native.results import (
    TokenFormat,
    build_lists,
    build_span_bytes,
    create_result,
    update_result,
)
from ..native.string_cache import StringCache, get_string_cache
from ..native.tagger_kernel import TaggerKernel, call_tagger
from ..native.text_groups import TextGroup, copy_code_points, select_group, wrap_texts
from ..native.token_pool import get_token_pool
from ..postprocessing.boundary_flags import find_spans
from ..postprocessing.conventions import Conventions
from ..postprocessing.dictionary_matching import apply_dictionary
from ..postprocessing.invisible import restore_spans
from ..postprocessing.normalization import get_normalization_table
from ..postprocessing.prefix_filter import find_prefix_matches
from ..postprocessing.preprocessing import preprocess_text
from ..postprocessing.rules import apply_rules
from ..postprocessing.search import add_search_words
from ..text.packing import NEWLINE_CODE
from .dictionary_state import Snapshot
from .model_protocol import Model, compute_word_masks
from .objects import TaggedToken, Token

# The options of a call. One of the first three selects the result for each text.
WORDS = 0  # a list of str
TOKENS = 1  # a list of Token, or of TaggedToken if the tables have a tagger
SPANS = 2  # a bytearray of int32 (start, end) pairs, followed by a tagger's uint16 tag ids
SEARCH = 4  # Include the words that search mode adds. Tables with a tagger do not support it.
BATCH = 8  # Take a tuple of texts and return a list of results. SPANS does not support it.

_PYTHON_MODEL_GROUP_SIZE = 1 << 15  # enough characters to fill a neural model's batches
_COMPILED_MODEL_GROUP_SIZE = 1 << 12  # few enough characters to stay in the CPU cache
# Reacquiring the GIL can take longer than segmenting this many characters.
_MAX_SIZE_WITH_GIL = 2000
_COMMA_CODE = ord("，")

# numba compiles a kernel together with all its callees. Expanding the steps into the entry point
# before compilation avoids repeating that work at each level of nesting.
_step_kernel = partial(internal_kernel, inline="always")


class _Tables(NamedTuple):
    """Everything that a call reads, apart from its texts."""

    character_table: Annotated[np.ndarray, types.uint32[::1]]
    normalization_table: Annotated[np.ndarray, types.uint32[::1]]
    contexts: Annotated[np.ndarray, types.uint64[:, ::1]]
    lexicon: Annotated[np.ndarray, types.uint64[:, ::1]]
    has_large_lexicon: Annotated[bool, types.int64]
    entries: Annotated[np.ndarray, types.uint64[:, ::1]]
    prefix_filter: Annotated[np.ndarray, types.uint32[::1]]
    has_single_characters: Annotated[bool, types.int64]
    split_offsets: Annotated[np.ndarray, types.uint8[::1]]
    string_cache_rows: Annotated[np.ndarray, types.int64[:, ::1]]
    max_cached_word_length: Annotated[int, types.int64]
    token_class: Annotated[Any, types.int64]
    token_pool: Annotated[np.ndarray, types.int64[::1]]
    model_function: Annotated[int, types.int64]  # NULL if the model runs in Python
    model: Annotated[object, types.int64]  # a compiled model's tables, or a Python model's callback
    # The fields of a `TaggerKernel`, or three times NULL.
    tagger_function: Annotated[int, types.int64]
    tagger: Annotated[object, types.int64]
    tag_names: Annotated[Any, types.int64]
    snapshot: Annotated[Snapshot, types.int64]  # prevents changes to the dictionary's arrays


_TABLES_TYPE = get_record_type(_Tables)


def pin_tables(
    model: Model, conventions: Conventions, snapshot: Snapshot, tagger: TaggerKernel | None = None
) -> PinnedRecord:
    """Return the engine's first argument."""
    dictionary = snapshot.dictionary
    string_cache, boundary_kernel = get_string_cache(), getattr(model, "compiled", None)
    model_function, model_data = boundary_kernel or (
        NULL,
        create_model_callback(model.predict_word_starts, partial(compute_word_masks, model)),
    )
    tagger_function, tagger_tables, tag_names = tagger or (NULL, NULL, NULL)
    return pin_record(
        _Tables(
            character_table=conventions.character_table,
            normalization_table=get_normalization_table(),
            contexts=conventions.contexts.nodes,
            lexicon=conventions.lexicon.nodes,
            has_large_lexicon=conventions.has_large_lexicon,
            entries=dictionary.entries.nodes,
            prefix_filter=dictionary.prefix_filter,
            has_single_characters=dictionary.has_single_characters,
            split_offsets=dictionary.split_offsets,
            string_cache_rows=string_cache.rows,
            max_cached_word_length=string_cache.max_word_length,
            token_class=TaggedToken if tagger else Token,
            token_pool=get_token_pool(is_tagged=tagger is not None),
            model_function=model_function,
            model=model_data,
            tagger_function=tagger_function,
            tagger=tagger_tables,
            tag_names=tag_names,
            snapshot=snapshot,
        )
    )


@cache
def load_engine() -> Callable[[PinnedRecord, Any, int], Any]:
    """Compile `_segment_texts`, or load it from the disk cache."""
    return compile_entry_point(_segment_texts)


def _segment_texts(pinned_tables: Any, argument: Any, options: int) -> Any:
    """Segment `argument`, which is a str or, with the option BATCH, a tuple of str."""
    tables = load_record(get_record_address(pinned_tables), _TABLES_TYPE)
    texts = wrap_texts(argument, options & BATCH != 0)
    group_size = _COMPILED_MODEL_GROUP_SIZE if tables.model_function else _PYTHON_MODEL_GROUP_SIZE
    result, start = create_result(texts), 0
    while result and start < texts.text_count:
        group = select_group(texts, start, group_size)
        group_result = _segment_group(tables, group, options, result) if group.size else NULL
        result, start = update_result(texts, result, group_result), group.end
    return to_return_value(result)


@_step_kernel
def _segment_group(tables: _Tables, group: TextGroup, options: int, result: int) -> int:
    """Return a single text's result, or a batch's `result` with this group's lists, or NULL."""
    buffers = allocate_buffers(group.size, options & SEARCH != 0)
    if not buffers.address:
        return NULL
    copy_code_points(group, NEWLINE_CODE, buffers.codes)
    result = _run_steps(tables, group, buffers, options, result)
    free_buffers(buffers.address)
    return result


@_step_kernel
def _run_steps(
    tables: _Tables, group: TextGroup, buffers: Buffers, options: int, result: int
) -> int:
    # A Python model needs the GIL, and only a Python model can fail.
    is_gil_released = group.size > _MAX_SIZE_WITH_GIL and tables.model_function != NULL
    thread_state = release_gil() if is_gil_released else NULL

    removed_count = _normalize_text(tables, buffers)
    # This precedes the model so that the matches' trie rows are prefetched while the model runs.
    match_count = _find_dictionary_matches(tables, buffers)
    if not _predict_boundaries(tables, buffers):
        return NULL
    _apply_rules(tables, buffers)
    if match_count:
        _apply_dictionary(tables, buffers, match_count)
    tokens = buffers.spans[: find_spans(buffers.boundaries, buffers.spans)]
    spans, span_count = tokens, len(tokens)
    if options & SEARCH:
        spans = buffers.search_spans
        span_count = _add_search_words(tables, buffers, tokens, spans)
    if tables.tagger_function:
        call_tagger(tables.tagger_function, tables.tagger, buffers.codes, tokens, buffers.classes)

    if thread_state:
        acquire_gil(thread_state)
    keys, overflow_address = buffers.cache_keys, NULL
    if span_count + removed_count > group.size:  # Search mode found more words than characters.
        overflow_address, spans, keys = allocate_overflow_buffers(span_count + removed_count)
        if not overflow_address:
            return NULL
        _add_search_words(tables, buffers, tokens, spans)
    if removed_count:
        spans = spans if options & SEARCH else buffers.spans
        span_count = _restore_invisible(tables, group, buffers, spans, span_count)
    result = _build_tokens(tables, group, buffers, spans[:span_count], keys, options, result)
    if overflow_address:
        free_buffers(overflow_address)
    return result


@_step_kernel
def _normalize_text(tables: _Tables, buffers: Buffers) -> int:
    return preprocess_text(
        tables.character_table,
        tables.normalization_table,
        tables.contexts,
        tables.lexicon,
        buffers.codes,
        buffers.normalized,
        buffers.model_input,
        buffers.classes,
    )


@_step_kernel
def _find_dictionary_matches(tables: _Tables, buffers: Buffers) -> int:
    return find_prefix_matches(
        tables.entries,
        tables.prefix_filter,
        tables.has_single_characters,
        buffers.normalized,
        buffers.spans,
    )


@_step_kernel
def _predict_boundaries(tables: _Tables, buffers: Buffers) -> bool:
    """Return False if the model raised an exception."""
    arrays = buffers.model_input, buffers.boundaries, buffers.margins, buffers.word_masks
    if tables.model_function:
        call_compiled_model(tables.model_function, tables.model, *arrays)
        return True
    return call_python_model(tables.model, *arrays)


@_step_kernel
def _apply_rules(tables: _Tables, buffers: Buffers) -> None:
    apply_rules(
        tables.contexts,
        tables.lexicon,
        buffers.codes,
        buffers.normalized,
        buffers.classes,
        buffers.boundaries,
    )


@_step_kernel
def _apply_dictionary(tables: _Tables, buffers: Buffers, match_count: int) -> None:
    apply_dictionary(
        tables.entries,
        tables.has_single_characters,
        tables.split_offsets,
        tables.lexicon,
        buffers.normalized,
        buffers.margins,
        buffers.spans[:match_count],
        buffers.boundaries,
    )


@_step_kernel
def _add_search_words(
    tables: _Tables, buffers: Buffers, tokens: np.ndarray, spans: np.ndarray
) -> int:
    return add_search_words(
        tables.entries,
        tables.lexicon,
        tables.has_large_lexicon,
        buffers.normalized,
        buffers.boundaries,
        buffers.word_masks,
        tokens,
        spans,
    )


@_step_kernel
def _restore_invisible(
    tables: _Tables, group: TextGroup, buffers: Buffers, spans: np.ndarray, span_count: int
) -> int:
    """Undo the compaction in `codes` and `spans`, and return the new span count."""
    # A token of invisible characters gets the tag of punctuation.
    comma_spans = allocate_stack_array((1, 2), np.int32)
    comma_tag_ids = allocate_stack_array((1,), np.uint16)
    buffers.codes[0], comma_spans[0, 0], comma_spans[0, 1], comma_tag_ids[0] = _COMMA_CODE, 0, 1, 0
    if tables.tagger_function:
        call_tagger(
            tables.tagger_function, tables.tagger, buffers.codes, comma_spans, comma_tag_ids
        )
    copy_code_points(group, NEWLINE_CODE, buffers.codes)
    return restore_spans(
        tables.character_table,
        buffers.codes,
        buffers.boundaries,
        buffers.model_input,
        spans,
        span_count,
        buffers.classes[: group.size if tables.tagger_function else 0],
        comma_tag_ids[0],
    )


@_step_kernel
def _build_tokens(
    tables: _Tables,
    group: TextGroup,
    buffers: Buffers,
    spans: np.ndarray,
    keys: np.ndarray,
    options: int,
    result: int,
) -> int:
    tag_ids = buffers.classes[: len(spans) if tables.tagger_function else 0]
    if options & SPANS:
        return build_span_bytes(spans, tag_ids)
    string_cache = StringCache(tables.string_cache_rows, tables.max_cached_word_length)
    token_class = tables.token_class if options & TOKENS else NULL
    token_format = TokenFormat(token_class, tables.token_pool, tables.tag_names, tag_ids)
    return build_lists(string_cache, token_format, group, buffers.codes, spans, keys, result)
