"""The kernel that scores a text's distinct candidates and selects the best ones."""

from typing import Annotated, NamedTuple

import numpy as np
from numba import types

from ..native.kernels import inline_kernel, kernel, signed
from ..native.prefetch import prefetch
from ..native.records import get_record_type, load_record
from ..text.hashing import reduce_hash
from .candidates import describe_word
from .key_table import look_up_value

_WINDOW_LENGTH = 5  # Two words are linked if both are among this many consecutive tokens.
_DAMPING = 0.85
_ITERATION_COUNT = 20
_NO_WORD = -1


class KeywordTables(NamedTuple):
    normalization_table: Annotated[np.ndarray, types.uint32[::1]]
    class_table: Annotated[np.ndarray, types.uint16[::1]]
    # Two `KeyTable`s. A stop word has the value 1, and any other word has 0.
    stop_keys: Annotated[np.ndarray, types.uint64[::1]]
    stop_bucket_offsets: Annotated[np.ndarray, types.int32[::1]]
    stop_values: Annotated[np.ndarray, types.float32[::1]]
    idf_keys: Annotated[np.ndarray, types.uint64[::1]]
    idf_bucket_offsets: Annotated[np.ndarray, types.int32[::1]]
    idf_values: Annotated[np.ndarray, types.float32[::1]]


_TABLES_TYPE = get_record_type(KeywordTables)


class _Words(NamedTuple):
    """A text's distinct candidates. Word ids are assigned in the order of first occurrence."""

    ids: np.ndarray  # by token: its word id, or _NO_WORD
    keys: np.ndarray
    first_tokens: np.ndarray
    counts: np.ndarray


@kernel(error_model="numpy")
def rank_words(
    tables_address: int,
    codes: np.ndarray,
    spans: np.ndarray,
    is_allowed: np.ndarray,
    use_textrank: bool,
    top_k: int,
) -> list[tuple[int, int, int, float]]:
    """Return the first token index, start, end and weight of the `top_k` best words, best first.

    `is_allowed` has a bool for each span, or is empty to allow all. Among words with equal weights,
    the earliest one is first.
    """
    tables = load_record(tables_address, _TABLES_TYPE)
    token_count = len(spans)
    integers, floats = np.empty((4, token_count), np.int64), np.empty((3, token_count), np.float64)
    words = _Words(integers[0], np.empty(token_count, np.uint64), integers[1], integers[2])
    slots = np.empty(2 * token_count, np.int32)
    word_count = _index_words(tables, codes, spans, is_allowed, slots, words)
    weights, heap = floats[0][:word_count], integers[3][:word_count]
    if use_textrank:
        edges = np.empty(((_WINDOW_LENGTH - 1) * token_count, 2), np.int32)
        _compute_textrank(words.ids, edges, floats[1], floats[2], weights)
    else:
        _compute_tfidf(tables, words, weights)
    # A partial heapsort compiles much faster than `np.argsort`.
    _build_heap(weights, heap)
    keywords = []
    for rank in range(min(top_k, word_count)):
        token, weight = words.first_tokens[heap[0]], weights[heap[0]]
        keywords.append((token, spans[token, 0], spans[token, 1], weight))
        heap[0] = heap[word_count - 1 - rank]
        _sift_down(weights, heap, signed(0), word_count - 1 - rank)
    return keywords


@inline_kernel
def _index_words(
    tables: KeywordTables,
    codes: np.ndarray,
    spans: np.ndarray,
    is_allowed: np.ndarray,
    slots: np.ndarray,
    words: _Words,
) -> int:
    """Fill `words`, and return the word count. `slots` becomes a hash table of word ids."""
    for slot in range(len(slots)):
        slots[slot] = _NO_WORD
    word_count = 0
    for token in range(len(spans)):
        start, end = signed(spans[token, 0]), signed(spans[token, 1])
        words.ids[token] = _NO_WORD
        if end - start < 2 or (len(is_allowed) and not is_allowed[token]):
            continue
        if start < 0 or end > len(codes):
            raise ValueError("spans must be inside the text")
        key, is_candidate = describe_word(
            tables.normalization_table, tables.class_table, codes, start, end
        )
        if not is_candidate or look_up_value(
            tables.stop_keys, tables.stop_bucket_offsets, tables.stop_values, key
        ):
            continue
        slot = signed(reduce_hash(key, len(slots)))
        while slots[slot] != _NO_WORD and words.keys[slots[slot]] != key:
            slot = (slot or len(slots)) - 1
        if slots[slot] == _NO_WORD:
            slots[slot], words.keys[word_count] = word_count, key
            words.first_tokens[word_count], words.counts[word_count] = token, 0
            word_count += 1
            bucket_offsets = tables.idf_bucket_offsets
            prefetch(bucket_offsets, reduce_hash(key, len(bucket_offsets) - 1))
        words.ids[token] = slots[slot]
        words.counts[slots[slot]] += 1
    return word_count


@inline_kernel
def _compute_tfidf(tables: KeywordTables, words: _Words, weights: np.ndarray) -> None:
    total_count = 0
    for word in range(len(weights)):
        total_count += words.counts[word]
    for word in range(len(weights)):
        idf = look_up_value(
            tables.idf_keys, tables.idf_bucket_offsets, tables.idf_values, words.keys[word]
        )
        weights[word] = words.counts[word] * np.float64(idf) / total_count


@inline_kernel
def _compute_textrank(
    word_ids: np.ndarray,
    edges: np.ndarray,
    degrees: np.ndarray,
    contributions: np.ndarray,
    weights: np.ndarray,
) -> None:
    """Write each word's PageRank in the co-occurrence graph, scaled so that the highest is 1."""
    for word in range(len(weights)):
        degrees[word], weights[word] = 0.0, 1.0
    edge_count = 0
    for token in range(len(word_ids)):
        for neighbor in range(token + 1, min(token + _WINDOW_LENGTH, len(word_ids))):
            first, second = word_ids[token], word_ids[neighbor]
            if first != _NO_WORD and second != _NO_WORD and first != second:
                edges[edge_count, 0], edges[edge_count, 1] = first, second
                degrees[first] += 1
                degrees[second] += 1
                edge_count += 1
    for _ in range(_ITERATION_COUNT):
        for word in range(len(weights)):
            contributions[word] = _DAMPING * weights[word] / max(degrees[word], 1.0)
            weights[word] = 1 - _DAMPING
        for edge in range(edge_count):
            first, second = edges[edge, 0], edges[edge, 1]
            weights[first] += contributions[second]
            weights[second] += contributions[first]
    max_weight = 0.0
    for word in range(len(weights)):
        max_weight = max(max_weight, weights[word])
    for word in range(len(weights)):
        weights[word] /= max_weight


@inline_kernel
def _build_heap(weights: np.ndarray, heap: np.ndarray) -> None:
    for word in range(len(heap)):
        heap[word] = word
    for root in range(len(heap) // 2 - 1, -1, -1):
        _sift_down(weights, heap, root, len(heap))


@inline_kernel
def _sift_down(weights: np.ndarray, heap: np.ndarray, parent: int, heap_size: int) -> None:
    while 2 * parent + 1 < heap_size:
        left, right = 2 * parent + 1, min(2 * parent + 2, heap_size - 1)
        child = right if _is_better(weights, heap[right], heap[left]) else left
        if not _is_better(weights, heap[child], heap[parent]):
            break
        heap[parent], heap[child] = heap[child], heap[parent]
        parent = child


@inline_kernel
def _is_better(weights: np.ndarray, word: int, other_word: int) -> bool:
    weight, other_weight = weights[word], weights[other_word]
    return (weight > other_weight) | ((weight == other_weight) & (word < other_word))
