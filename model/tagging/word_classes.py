"""Derive each word's class from the counts of its tags."""

from typing import NamedTuple

import numpy as np

from .features import (
    CANDIDATES,
    CLASS_FIELD_COUNT,
    LIST_TAG,
    MAX_CANDIDATE_COUNT,
    NO_TAG,
    PRIMARY_TAG,
    SECONDARY_TAG,
    WINDOWS,
    WORD,
)

# Only the most frequent words have blocks of their own.
_MAX_WORD_BLOCK_COUNT, _MIN_WORD_BLOCK_FREQUENCY = 2500, 3
# The level of the primary tag is one of two count buckets if the word is rare and has one tag, and
# otherwise a bucket of the fraction of the word's occurrences that have the tag.
_PRIMARY_COUNT_EDGES, _PRIMARY_FRACTION_EDGES = (2, 5), (0.65, 0.85, 0.97)
_PRIMARY_LEVEL_COUNT = len(_PRIMARY_COUNT_EDGES) + len(_PRIMARY_FRACTION_EDGES) + 1
_SECONDARY_FRACTION_EDGES = (0.05, 0.25)
_SECONDARY_LEVEL_COUNT = len(_SECONDARY_FRACTION_EDGES) + 1
# A word with at least this many occurrences can get only the tags that it had in training.
_MIN_FREQUENCY_FOR_CANDIDATES = 10
_MIN_CANDIDATE_FRACTION = 0.015


class TagCounts(NamedTuple):
    """One item for each distinct pair of a word and a tag."""

    word_ids: np.ndarray
    tag_ids: np.ndarray
    counts: np.ndarray


class ClassLayout:
    """The rows of the weights, from `first_row` to `end_row`, to which classes refer."""

    def __init__(
        self, first_row: int, word_frequencies: np.ndarray, tag_count: int, list_tag_count: int
    ) -> None:
        """`word_frequencies` is indexed by word id, and sorted in descending order."""
        word_count = int((word_frequencies >= _MIN_WORD_BLOCK_FREQUENCY).sum())
        self._block_counts = {
            WORD: min(word_count, _MAX_WORD_BLOCK_COUNT),
            PRIMARY_TAG: tag_count * _PRIMARY_LEVEL_COUNT + 1,  # Block 0 is for unknown words.
            SECONDARY_TAG: tag_count * _SECONDARY_LEVEL_COUNT,
            LIST_TAG: list_tag_count + 1,  # Block 0 is for words that the list lacks.
        }
        self._first_rows, self.end_row = {}, first_row
        for field, block_count in self._block_counts.items():
            self._first_rows[field] = self.end_row
            self.end_row += block_count * len(WINDOWS[field])

    def build_classes(self, tag_counts: TagCounts, list_tag_ids: np.ndarray) -> np.ndarray:
        """Return the class of each word id. `list_tag_ids` has an item for each, 0 for no tag."""
        tag_ids, counts, totals = _rank_tags(tag_counts, len(list_tag_ids))
        fractions, is_known = counts / np.maximum(totals, 1)[:, None], totals > 0
        primary_levels = np.where(
            (counts[:, 0] == totals) & (totals < _PRIMARY_COUNT_EDGES[-1]),
            np.digitize(totals, _PRIMARY_COUNT_EDGES),
            np.digitize(fractions[:, 0], _PRIMARY_FRACTION_EDGES) + len(_PRIMARY_COUNT_EDGES),
        )
        primary_blocks = 1 + tag_ids[:, 0] * _PRIMARY_LEVEL_COUNT + primary_levels
        secondary_levels = np.digitize(fractions[:, 1], _SECONDARY_FRACTION_EDGES)
        secondary_blocks = tag_ids[:, 1] * _SECONDARY_LEVEL_COUNT + secondary_levels
        classes = np.empty((len(totals), CLASS_FIELD_COUNT), np.uint16)
        for field, blocks in {
            WORD: np.where(is_known, np.arange(len(totals)), -1),
            PRIMARY_TAG: np.where(is_known, primary_blocks, 0),
            SECONDARY_TAG: np.where(counts[:, 1] > 0, secondary_blocks, -1),
            LIST_TAG: list_tag_ids,
        }.items():
            has_block = (blocks >= 0) & (blocks < self._block_counts[field])
            classes[:, field] = (self._first_rows[field] + blocks * len(WINDOWS[field])) * has_block
        is_candidate = fractions >= _MIN_CANDIDATE_FRACTION
        is_candidate &= ((totals >= _MIN_FREQUENCY_FOR_CANDIDATES) & ~is_candidate[:, -1])[:, None]
        classes[:, CANDIDATES:] = np.where(is_candidate, tag_ids, NO_TAG)[:, :MAX_CANDIDATE_COUNT]
        return classes


def _rank_tags(tag_counts: TagCounts, word_count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each word's most frequent tags, their counts, and the sum of all its counts."""
    order = np.lexsort((-tag_counts.counts, tag_counts.word_ids))
    word_ids = tag_counts.word_ids[order]
    ranks = np.arange(len(order)) - np.searchsorted(word_ids, word_ids)
    is_included = ranks <= MAX_CANDIDATE_COUNT  # The extra column shows whether a word has more.
    tag_ids, counts = np.zeros((2, word_count, MAX_CANDIDATE_COUNT + 1), np.int64)
    cells = word_ids[is_included], ranks[is_included]
    tag_ids[cells] = tag_counts.tag_ids[order[is_included]]
    counts[cells] = tag_counts.counts[order[is_included]]
    return tag_ids, counts, np.bincount(tag_counts.word_ids, tag_counts.counts, word_count)
