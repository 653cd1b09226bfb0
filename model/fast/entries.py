"""The entries of `fast`'s hash table, and their classes according to the training text."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..lexicon.usage import (
    AS_WORD_COLUMN,
    OCCURRENCE_COLUMN,
    USAGE_CLASS_COUNT,
    WORD_RATE_BUCKET_COUNT,
    classify_usage,
    compute_word_lengths,
    sum_usage,
)
from ..lexicon.vocabulary import Vocabulary
from ..lexicon.word_list import (
    FREQUENCY_LEVEL_COUNT,
    GROUP_BY_TAG,
    TAG_GROUP_COUNT,
    USER_ENTRY_LEVEL,
)
from ..text.corrections import CORRECTION_WEIGHT
from ..text.packing import PackedStrings, lengths_to_offsets
from ..text.perfect_hash import EMPTY_KEY, assign_slots, extend_key, fill_slots
from .features import (
    BIGRAM,
    BLOCK_SIZES,
    CLASS_MASK,
    HAS_LONGER,
    MAX_ROW_COUNT,
    MAX_WORD_LENGTH,
    PADDING_ID,
    ROW_SHIFT,
    TRIGRAM,
    UNKNOWN_ID,
)
from .ngram_classes import USAGE_OF_ONE_BIGRAM_WORD, compute_short_classes

# By n-gram length: how many n-grams get dedicated weight rows, and how often each must occur.
_MAX_DEDICATED_COUNTS = {2: 80_000, 3: 40_000}
_MIN_DEDICATED_OCCURRENCES = {2: 10, 3: 30}
# The same limits for the n-grams that get a class although they are not words.
_MAX_CLASSIFIED_COUNT = 400_000
_MIN_CLASSIFIED_OCCURRENCES = {2: 1, 3: 3}
_MAX_LISTED_WORD_COUNT = 400_000
_MAX_SHORT_LENGTH = 3  # A longer entry has flags instead of a class.
_MAX_LONG_FREQUENCY_LEVEL = 3
# A long entry's flag is that of the highest threshold that its probability of being a word reaches.
_WORD_PROBABILITY_THRESHOLDS = (0.15, 0.45, 0.8)
_PRIOR_WEIGHT = 2  # in observations
# The minimum frequency level of a word of the raw text, by length. With a higher level for three
# characters, the model joins full names and compounds even if its corpus splits them.
_NEW_WORD_LEVELS = {2: 4, 3: 2}
_NEW_WORD_TAG = GROUP_BY_TAG["n"]
_MIN_LISTED_OCCURRENCES = 1000


class _ListedWords(NamedTuple):
    ids: PackedStrings
    levels: np.ndarray
    tags: np.ndarray


class _Usage(NamedTuple):
    """The usage counts in one part of the text, for the entries that occur there."""

    entries: np.ndarray
    counts: np.ndarray  # [columns, entries]


@dataclass
class _EntryGroup:
    """The entries of one length."""

    length: int
    keys: np.ndarray
    lexicon_features: np.ndarray  # [entries, 3]: level, tag group, and the flag of a listed prefix
    fixed_bits: np.ndarray  # the bits of each value that do not depend on the held-out fold
    min_occurrences: float  # with which a string is an entry even if it is no word
    usages: list[_Usage]  # in each fold, and then in the corrections
    new_word_entries: np.ndarray

    @cached_property
    def _total_counts(self) -> np.ndarray:
        totals = np.zeros((len(self.usages[0].counts), len(self.keys)), np.int32)
        for entries, counts in self.usages:
            totals[:, entries] += counts
        return totals

    def count_usage(self, held_out_fold: int | None) -> _Usage:
        """Return the counts of all entries, or those that differ without `held_out_fold`.

        An entry that exists only because of that fold has no usage. Otherwise its class would
        reveal that it is a word there.
        """
        entries, counts = np.arange(len(self.keys)), self._total_counts
        if held_out_fold is not None:
            entries, fold_counts = self.usages[held_out_fold]
            counts = counts[:, entries] - fold_counts
        is_word = (counts[AS_WORD_COLUMN] > 0) | (self.lexicon_features[entries, 0] > 0)
        is_frequent = counts[OCCURRENCE_COLUMN] >= self.min_occurrences
        return _Usage(entries, counts * (is_word | is_frequent))

    def classify_new_words(self, classes: np.ndarray) -> np.ndarray:
        """Return the classes that replace the `classes` of `new_word_entries`."""
        if self.length > _MAX_SHORT_LENGTH:
            return classes.clip(min=1)  # the flag of the lowest probability
        features = self.lexicon_features[self.new_word_entries]
        counts = np.zeros_like(self._total_counts[:, self.new_word_entries])
        is_listed = self.lexicon_features[:, 0] > 0
        if self._total_counts[OCCURRENCE_COLUMN, is_listed].sum() >= _MIN_LISTED_OCCURRENCES:
            features[features[:, 0] == 0, 1] = _NEW_WORD_TAG
            features[:, 0] = features[:, 0].clip(min=_NEW_WORD_LEVELS[self.length])
        elif self.length == 2:  # The classes of listed words are untrained.
            counts[:] = np.array(USAGE_OF_ONE_BIGRAM_WORD)[:, None]
        return compute_short_classes(self.length, features, counts)


class NgramEntries:
    """The entries of the hash table. `row_count` is that of the weights."""

    def __init__(self, groups: list[_EntryGroup], row_count: int) -> None:
        self.row_count, self._groups = row_count, groups
        self._keys = np.concatenate([group.keys for group in groups])
        self._offsets = lengths_to_offsets([len(group.keys) for group in groups])
        self.pilots, self._slot_indices, self._slot_count = assign_slots(self._keys)
        self._long_flags = _estimate_long_flags(groups)
        values = np.concatenate([self._compute_values(group, None)[1] for group in groups])
        self._slots = fill_slots(self._keys, values, self._slot_indices, self._slot_count)

    def build_slots(self, held_out_fold: int | None = None) -> np.ndarray:
        """Return the hash table's slots, with classes that ignore the text in `held_out_fold`."""
        slots = self._slots.copy()
        if held_out_fold is not None:
            for group, offset in zip(self._groups, self._offsets, strict=False):
                entries, values = self._compute_values(group, held_out_fold)
                slots.view(np.uint32)[::2][self._slot_indices[offset + entries]] = values
        return slots

    def compute_new_word_patch(self) -> np.ndarray:
        """Return the `FastModel.new_word_patch` that lists the new words in `build_slots()`."""
        patches = []
        for group, offset in zip(self._groups, self._offsets, strict=False):
            slot_indices = self._slot_indices[offset + group.new_word_entries]
            classes = self._slots[slot_indices].astype(np.int64) & CLASS_MASK
            patches.append(np.c_[slot_indices, classes ^ group.classify_new_words(classes)])
        patch = np.concatenate(patches)
        return patch[patch[:, 1] != 0]

    def _compute_values(
        self, group: _EntryGroup, held_out_fold: int | None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the entries of `group.count_usage`, and their values in the hash table."""
        entries, counts = group.count_usage(held_out_fold)
        features = group.lexicon_features[entries]
        classes = (
            compute_short_classes(group.length, features, counts)
            if group.length <= _MAX_SHORT_LENGTH
            else self._long_flags[_compute_long_categories(features, counts)]
        )
        return entries, group.fixed_bits[entries] | classes


def _compute_long_categories(lexicon_features: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Categorise entries by usage if they occur in the text, and otherwise by the word list."""
    levels, tags, _ = lexicon_features.T
    usage = classify_usage(counts[[OCCURRENCE_COLUMN, AS_WORD_COLUMN]].T)
    list_levels = np.where(usage > 0, levels > 0, np.minimum(levels, _MAX_LONG_FREQUENCY_LEVEL))
    return (usage * FREQUENCY_LEVEL_COUNT + list_levels) * TAG_GROUP_COUNT + tags * (usage == 0)


def _estimate_long_flags(groups: list[_EntryGroup]) -> np.ndarray:
    """Return each category's flag, from how often its strings are words in a held-out fold."""
    category_count = USAGE_CLASS_COUNT * FREQUENCY_LEVEL_COUNT * TAG_GROUP_COUNT
    entry_counts, word_rate_sums = np.zeros((2, category_count))
    for group in (group for group in groups if group.length > _MAX_SHORT_LENGTH):
        for fold, (entries, counts) in enumerate(group.usages[:-1]):
            other_counts = group.count_usage(fold).counts
            categories = _compute_long_categories(group.lexicon_features[entries], other_counts)
            word_rates = counts[AS_WORD_COLUMN] / counts[OCCURRENCE_COLUMN]
            entry_counts += np.bincount(categories, minlength=category_count)
            word_rate_sums += np.bincount(categories, word_rates, category_count)
    usage, list_levels = np.divmod(
        np.arange(category_count) // TAG_GROUP_COUNT, FREQUENCY_LEVEL_COUNT
    )
    usage_prior = usage % WORD_RATE_BUCKET_COUNT / (WORD_RATE_BUCKET_COUNT - 1)
    prior = np.where(usage > 0, usage_prior, 0.5 * (list_levels > 0))
    probabilities = (word_rate_sums + _PRIOR_WEIGHT * prior) / (entry_counts + _PRIOR_WEIGHT)
    flags = 1 << np.digitize(probabilities, _WORD_PROBABILITY_THRESHOLDS) >> 1
    flags[0] = 0  # Category 0 has neither usage nor a word list entry.
    return flags


def build_entries(
    ids: np.ndarray,
    starts: np.ndarray,
    folds: list[slice],
    vocabulary: Vocabulary,
    character_ids: np.ndarray,
    next_row: int,
    new_words: PackedStrings,
) -> NgramEntries:
    """Select the entries for a text with character `ids` and gold word `starts`.

    Frequent bigrams and trigrams get dedicated weight rows, starting at `next_row`. So does every
    bigram and trigram of the corrections, which follow the last fold. The `new_words` get entries
    too, but only `compute_new_word_patch` makes their classes those of words.
    """
    word_lengths = compute_word_lengths(starts)
    word_lengths[(ids == PADDING_ID) | (word_lengths > MAX_WORD_LENGTH)] = 0
    words = _select_listed_words(vocabulary, character_ids)
    codes = np.r_[words.ids.codes, character_ids.take(new_words.codes, mode="clip")]
    lengths = np.r_[words.ids.lengths, new_words.lengths]
    offsets, is_listed = lengths_to_offsets(lengths), np.arange(len(lengths)) < len(words.levels)
    word_keys = extend_key(np.full(len(lengths), EMPTY_KEY), codes[offsets[:-1]])
    # The positions at which an entry of the next length may begin, and the keys of their prefixes.
    positions = np.arange(len(ids) - _MAX_SHORT_LENGTH, dtype=np.int32)
    text_keys = extend_key(np.full(len(positions), EMPTY_KEY), ids[positions].astype(np.uint64))
    part_starts, groups = [0, *(fold.stop for fold in folds)], []
    for length in range(2, MAX_WORD_LENGTH + 1):
        text_keys = extend_key(text_keys, ids[positions + length - 1].astype(np.uint64))
        word_keys = extend_key(word_keys, codes.take(offsets[:-1] + length - 1, mode="clip"))
        gold_lengths, is_complete = word_lengths[positions], lengths == length
        listed_prefix_keys = _merge_keys(word_keys[is_listed & (lengths > length)])
        prefix_keys = _merge_keys(text_keys[gold_lengths > length], word_keys[lengths > length])
        block_size = BLOCK_SIZES[BIGRAM if length == 2 else TRIGRAM]
        frequent_keys = dedicated_keys = np.empty(0, np.uint64)
        min_occurrences = np.inf
        if length <= _MAX_SHORT_LENGTH:
            frequent_keys, dedicated_keys, min_occurrences = _select_frequent_keys(
                text_keys, length, part_starts[-1], (MAX_ROW_COUNT - next_row) // block_size
            )
        gold_keys = text_keys[gold_lengths == length]
        keys = _merge_keys(
            frequent_keys, dedicated_keys, prefix_keys, gold_keys, word_keys[is_complete]
        )
        if not len(keys):
            break

        fixed_bits = np.zeros(len(keys), np.int64)
        fixed_bits[keys.searchsorted(prefix_keys)] = HAS_LONGER
        dedicated_rows = next_row + block_size * np.arange(len(dedicated_keys))
        fixed_bits[keys.searchsorted(dedicated_keys)] |= dedicated_rows << ROW_SHIFT
        next_row += block_size * len(dedicated_keys)
        features = np.zeros((len(keys), 3), np.uint8)
        listed_entries = keys.searchsorted(word_keys[is_listed & is_complete])
        features[listed_entries, :2] = np.c_[words.levels, words.tags][is_complete[is_listed]]
        features[keys.searchsorted(listed_prefix_keys), 2] = 1

        entries = pc.index_in(text_keys, pa.array(keys)).fill_null(-1).to_numpy()
        is_entry = entries >= 0
        gaps = (starts[positions + offset] > 0 for offset in (0, 1, 2, length))
        flags = np.column_stack([is_entry, gold_lengths == length, *gaps])[is_entry]
        usages = _count_usage_by_part(entries[is_entry], flags, positions[is_entry], part_starts)
        new_entries = keys.searchsorted(word_keys[is_complete & ~is_listed])
        groups.append(
            _EntryGroup(length, keys, features, fixed_bits, min_occurrences, usages, new_entries)
        )
        if length >= _MAX_SHORT_LENGTH:
            has_longer = is_entry & (fixed_bits[entries] & HAS_LONGER > 0)
            positions, text_keys = positions[has_longer], text_keys[has_longer]
    return NgramEntries(groups, next_row)


def _merge_keys(*key_arrays: np.ndarray) -> np.ndarray:
    """Return the sorted, distinct keys. With counts, numpy sorts, which is faster than hashing."""
    return np.unique(np.concatenate(key_arrays), return_counts=True)[0]


def _select_frequent_keys(
    text_keys: np.ndarray, length: int, corrections_start: int, max_dedicated_count: int
) -> tuple[np.ndarray, np.ndarray, float]:
    """Return the keys that get a class, those that get rows, and the minimum count for a class."""
    keys, counts = np.unique(text_keys, return_counts=True)
    min_occurrences = _MIN_CLASSIFIED_OCCURRENCES[length]
    if len(keys) > _MAX_CLASSIFIED_COUNT:
        min_occurrences = max(min_occurrences, np.sort(counts)[-_MAX_CLASSIFIED_COUNT - 1] + 1)
    frequent_keys = keys[counts >= min_occurrences]
    min_dedicated_occurrences = _MIN_DEDICATED_OCCURRENCES[length]
    counts[keys.searchsorted(text_keys[corrections_start:])] += 2 * min_dedicated_occurrences
    candidates = np.flatnonzero(counts >= min_dedicated_occurrences)
    order = candidates[np.argsort(-counts[candidates], kind="stable")]
    dedicated_count = min(_MAX_DEDICATED_COUNTS[length], max_dedicated_count)
    return frequent_keys, keys[order[:dedicated_count]], min_occurrences


def _count_usage_by_part(
    entries: np.ndarray, flags: np.ndarray, positions: np.ndarray, part_starts: list[int]
) -> list[_Usage]:
    """Sum the `flags` of the occurrences in each part of the text. The last is the corrections."""
    usages = []
    for start, end in pairwise([*positions.searchsorted(part_starts), len(positions)]):
        encoded = pc.dictionary_encode(entries[start:end])
        indices, distinct = encoded.indices.to_numpy(), encoded.dictionary.to_numpy()
        counts = sum_usage(indices, flags[start:end], len(distinct))
        usages.append(_Usage(distinct, counts.astype(np.int32)))
    usages[-1].counts[:] *= CORRECTION_WEIGHT
    return usages


def _select_listed_words(vocabulary: Vocabulary, character_ids: np.ndarray) -> _ListedWords:
    levels = vocabulary.list_levels.astype(np.int64)
    # Words at the level of a user's entries are exempt from the limit, so they evict no other word.
    is_selected = levels == USER_ENTRY_LEVEL
    limited_levels = levels * ~is_selected
    listed_count = min(_MAX_LISTED_WORD_COUNT, np.count_nonzero(limited_levels))
    is_selected[np.argsort(-limited_levels, kind="stable")[:listed_count]] = True
    codes = character_ids.take(vocabulary.words.codes, mode="clip").astype(np.uint64)
    ids = PackedStrings(codes, vocabulary.words.offsets)
    # All unknown characters share one id, so a string that contains one would match other strings.
    is_selected &= np.diff(lengths_to_offsets(codes == UNKNOWN_ID)[ids.offsets]) == 0
    indices = np.flatnonzero(is_selected & (ids.lengths <= MAX_WORD_LENGTH))
    return _ListedWords(ids.take(indices), levels[indices], vocabulary.list_tags[indices])
