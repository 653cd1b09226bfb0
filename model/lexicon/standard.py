"""Distinguish segmentation standards by the strings that a corpus segments consistently.

Text from another domain contains new strings. Text in another standard segments known strings
differently, for example 一个 as 一 个.
"""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ..native.kernels import kernel
from ..text.hashing import update_hash
from ..text.packing import decode
from ..text.tables import get_gold_starts, pack_folded_text

# The conflict rate is below this value within one standard, and above it between two standards.
_MAX_CONFLICT_RATE = 0.016
_MIN_OCCURRENCE_COUNT = 10  # a rarer string can be a word in one domain and a phrase in another
_MIN_CONFLICTING_STRINGS = 10
_MAX_STRING_COUNT = 1_000_000
_IDEOGRAPH_START, _IDEOGRAPH_END = 0x3400, 0xA000
_SCHEMA = pa.schema([("string", pa.uint64()), ("whole", pa.int64()), ("split", pa.int64())])


class Occurrences(NamedTuple):
    """The words of ideographs in labelled sentences, and the adjacent pairs of such words."""

    codes: np.ndarray
    hashes: np.ndarray
    spans: np.ndarray  # [occurrences, 3]: start, inner boundary (0 for a single word), end

    @classmethod
    def from_sentences(cls, sentences: pa.Table) -> "Occurrences":
        codes, offsets = pack_folded_text(sentences)
        bounds = np.r_[np.flatnonzero(get_gold_starts(sentences)), len(codes)]
        return cls(codes, *_collect_occurrences(codes, bounds, np.isin(bounds, offsets)))

    @property
    def is_single_word(self) -> np.ndarray:
        return self.spans[:, 1] == 0

    def format_occurrence(self, index: int) -> str:
        start, boundary, end = self.spans[index]
        word_spans = [(start, boundary), (boundary, end)] if boundary else [(start, end)]
        return " ".join(
            decode(self.codes[word_start:word_end]) for word_start, word_end in word_spans
        )


@dataclass(frozen=True)
class Conflicts:
    """How a text segments the strings that a standard segments consistently."""

    checked_count: int = 0  # the occurrences of those strings in the text
    # The count of each segmentation that contradicts the standard.
    segmentation_counts: Counter[str] = field(default_factory=Counter)

    @classmethod
    def merge_all(cls, parts: Collection["Conflicts"]) -> "Conflicts":
        segmentation_counts = Counter(
            chain.from_iterable(part.segmentation_counts.elements() for part in parts)
        )
        return cls(sum(part.checked_count for part in parts), segmentation_counts)

    @property
    def conflict_rate(self) -> float:
        return self.segmentation_counts.total() / max(1, self.checked_count)

    @property
    def is_different_standard(self) -> bool:
        return (
            len(self.segmentation_counts) >= _MIN_CONFLICTING_STRINGS
            and self.conflict_rate - self._margin_of_error > _MAX_CONFLICT_RATE
        )

    @property
    def _margin_of_error(self) -> float:
        """Two standard errors of `conflict_rate`."""
        return 2 * np.sqrt(self.segmentation_counts.total()) / max(1, self.checked_count)


@dataclass(frozen=True)
class Standard:
    """How often each string occurs as one word and as two. Strings are stored as sorted hashes."""

    counts: pa.Table = field(default_factory=_SCHEMA.empty_table)

    def merge_occurrences(self, occurrences: Occurrences) -> "Standard":
        """Return a new standard whose counts include `occurrences`."""
        is_word = occurrences.is_single_word.astype(np.int64)
        new_counts = pa.table([occurrences.hashes, is_word, 1 - is_word], schema=_SCHEMA)
        all_hashes, *count_columns = (
            column.to_numpy() for column in pa.concat_tables([self.counts, new_counts]).columns
        )
        hashes, hash_indices = np.unique(all_hashes, return_inverse=True)
        word_counts, split_counts = (
            np.bincount(hash_indices, column).astype(np.int64) for column in count_columns
        )
        rows = np.sort(np.argsort(-(word_counts + split_counts), kind="stable")[:_MAX_STRING_COUNT])
        return Standard(
            pa.table([hashes[rows], word_counts[rows], split_counts[rows]], schema=_SCHEMA)
        )

    def find_conflicts(self, occurrences: Occurrences) -> Conflicts:
        hashes, is_always_word = self._consistent_strings
        if not len(hashes):
            return Conflicts()
        rows = np.searchsorted(hashes, occurrences.hashes).clip(max=len(hashes) - 1)
        is_checked = hashes[rows] == occurrences.hashes
        conflict_indices = np.flatnonzero(
            is_checked & (is_always_word[rows] != occurrences.is_single_word)
        )
        segmentations = map(occurrences.format_occurrence, conflict_indices.tolist())
        return Conflicts(int(is_checked.sum()), Counter(segmentations))

    @cached_property
    def _consistent_strings(self) -> tuple[np.ndarray, np.ndarray]:
        """The hashes of frequent strings with only one segmentation, and which are single words."""
        hashes, word_counts, split_counts = (column.to_numpy() for column in self.counts.columns)
        is_frequent = word_counts + split_counts >= _MIN_OCCURRENCE_COUNT
        is_consistent = is_frequent & (word_counts * split_counts == 0)
        return hashes[is_consistent], word_counts[is_consistent] > 0


@kernel
def _collect_occurrences(
    codes: np.ndarray, bounds: np.ndarray, is_sentence_start: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    hashes, spans = np.empty(2 * len(bounds), np.uint64), np.empty((2 * len(bounds), 3), np.int64)
    count = 0
    for word in range(len(bounds) - 1):
        start, state, is_all_ideographs = bounds[word], np.uint64(1), True
        for last_word in range(word, word + (1 if is_sentence_start[word + 1] else 2)):
            end = bounds[last_word + 1]
            for code in codes[bounds[last_word] : end]:
                state = update_hash(state, code)
                is_all_ideographs &= _IDEOGRAPH_START <= code < _IDEOGRAPH_END
            if is_all_ideographs and end - start > 1:
                hashes[count] = state
                spans[count] = start, bounds[last_word] * (last_word > word), end
                count += 1
    return hashes[:count], spans[:count]
