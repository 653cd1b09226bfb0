"""The compiled path from a text and its search tokens to the result of `analyze_text`.

It is a second entry point, so that a program that only segments never compiles it.
"""

from collections.abc import Callable
from functools import cache, lru_cache
from typing import Annotated, Any, NamedTuple

import numpy as np
from numba import types

from ..native.buffers import allocate_term_buffers, free_buffers
from ..native.interpreter import NULL, compile_entry_point, to_return_value
from ..native.records import (
    PinnedRecord,
    get_record_address,
    get_record_type,
    load_record,
    pin_record,
)
from ..native.results import build_term_list
from ..native.string_cache import StringCache, get_string_cache
from ..native.text_groups import copy_code_points, unpack_text_and_spans
from ..postprocessing.normalization import get_class_table, get_normalization_table, normalize_text
from ..postprocessing.terms import find_terms
from ..text.characters import IGNORABLE
from ..text.cleaning import find_visible_spans, has_ignorable, remove_invisible
from ..text.matching import Trie
from ..text.packing import NEWLINE_CODE, PackedStrings, encode
from .objects import Term

_MAX_CACHED_STOP_LISTS = 16
_SKIP_IF_IGNORABLE = 1  # With this option, a text that may have invisible characters has no terms.


class _Tables(NamedTuple):
    normalization_table: Annotated[np.ndarray, types.uint32[::1]]
    class_table: Annotated[np.ndarray, types.uint16[::1]]
    stop_words: Annotated[np.ndarray, types.uint64[:, ::1]]
    string_cache_rows: Annotated[np.ndarray, types.int64[:, ::1]]
    max_cached_word_length: Annotated[int, types.int64]
    term_class: Annotated[type, types.int64]


_TABLES_TYPE = get_record_type(_Tables)


def build_terms(text: str, span_bytes: bytearray, stop_words: frozenset[str]) -> list[Term]:
    """Return the terms of `text`. `span_bytes` must be the engine's spans of it in search mode."""
    analyze, tables = _load_entry_point(), _pin_tables(stop_words)
    terms = analyze(tables, (text, span_bytes), _SKIP_IF_IGNORABLE)
    if terms or not has_ignorable(encode(text)):
        return terms
    visible_spans = find_visible_spans(text)
    spans = visible_spans[:, 0].searchsorted(np.frombuffer(span_bytes, np.int32)).reshape(-1, 2)
    span_bytes = bytearray(spans[spans[:, 0] < spans[:, 1]].astype(np.int32).tobytes())
    starts, ends = visible_spans.T.tolist()
    return [
        Term(term, starts[start], ends[end - 1], position)
        for term, start, end, position in analyze(tables, (remove_invisible(text), span_bytes), 0)
    ]


@lru_cache(maxsize=_MAX_CACHED_STOP_LISTS)
def _pin_tables(stop_words: frozenset[str]) -> PinnedRecord:
    words = [normalize_text(remove_invisible(word).strip()) for word in stop_words]
    trie = Trie(PackedStrings.from_strings(words))
    return pin_record(
        _Tables(get_normalization_table(), get_class_table(), trie.nodes, *get_string_cache(), Term)
    )


@cache
def _load_entry_point() -> Callable[[PinnedRecord, Any, int], list[Term]]:
    return compile_entry_point(_analyze_text)


def _analyze_text(pinned_tables: Any, text_and_spans: Any, options: int) -> Any:
    tables = load_record(get_record_address(pinned_tables), _TABLES_TYPE)
    group, spans = unpack_text_and_spans(text_and_spans)
    address, keys, terms, scratch, codes = allocate_term_buffers(group.size, len(spans))
    if not address:
        return to_return_value(NULL)
    copy_code_points(group, NEWLINE_CODE, codes)
    present_classes = 0
    for position in range(len(codes)):
        present_classes |= tables.class_table[codes[position]]
        codes[position] = tables.normalization_table[codes[position]]
    term_count = 0
    if not (options & _SKIP_IF_IGNORABLE and present_classes & IGNORABLE):
        term_count = find_terms(codes, tables.class_table, tables.stop_words, spans, scratch, terms)
    string_cache = StringCache(tables.string_cache_rows, tables.max_cached_word_length)
    result = build_term_list(string_cache, tables.term_class, codes, terms[:term_count], keys)
    free_buffers(address)
    return to_return_value(result)
