"""Predict whether a string that does not occur in the labelled text is one word in its standard.

Each fold of the labelled text has n-grams that occur in no other fold, and its labels show which of
them are words. A classifier is trained on those n-grams, with features of their characters and
substrings that are computed from the other folds.
"""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from ..text.matching import Matches
from ..text.tables import get_gold_starts, pack_folded_text
from .usage import AS_WORD_COLUMN, OCCURRENCE_COLUMN, compute_fold_size, count_usage, is_gold_word
from .vocabulary import Vocabulary

_BMP_SIZE = 0x10000  # the code points of Unicode's Basic Multilingual Plane
# A character's tag is its position in its word: the only character; the first or last of two; or
# the first, an inner or the last of three or more.
_TAG_COUNT = 6
_TAG_SMOOTHING = 0.1
_MIN_EXAMPLES_PER_CLASS = 20
_MAX_FOLD_COUNT = 20


@dataclass(frozen=True)
class _CharacterStatistics:
    """The counts of character tags and of words in a span of labelled text."""

    tag_counts: np.ndarray  # [code points, _TAG_COUNT]
    word_counts: np.ndarray

    def __sub__(self, other: "_CharacterStatistics") -> "_CharacterStatistics":
        return _CharacterStatistics(
            self.tag_counts - other.tag_counts, self.word_counts - other.word_counts
        )


def compute_av_ratio(vocabulary: Vocabulary, ngram_ids: np.ndarray) -> np.ndarray:
    """Return log(accessor variety) / log(count) for each of `ngram_ids`.

    The ratio is 1 if every occurrence has different neighbours, and near 0 for a fragment of a
    longer word.
    """
    varieties, counts = vocabulary.ngram_varieties[ngram_ids], vocabulary.ngram_counts[ngram_ids]
    return np.log(varieties) / np.log(counts.clip(min=2))


def predict_word_log_odds(
    vocabulary: Vocabulary, labeled_sentences: pa.Table, ngram_ids: np.ndarray
) -> np.ndarray | None:
    """Return the log-odds that each of `ngram_ids` is a word.

    Return None if `ngram_ids` is empty, or if `labeled_sentences` yield too few training examples.
    """
    # This import takes a second, and no other function needs it.
    from sklearn.ensemble import HistGradientBoostingClassifier

    text, starts = pack_folded_text(labeled_sentences), get_gold_starts(labeled_sentences)
    words = vocabulary.word_trie.find_matches(text)
    ngrams = vocabulary.ngram_trie.find_matches(text)
    words = Matches(*(column[is_gold_word(words, starts)] for column in words))
    codes = text.codes.clip(max=_BMP_SIZE - 1).astype(np.int64)
    tagged_codes = codes * _TAG_COUNT + _compute_position_tags(starts)

    def compute_statistics(start: int, end: int) -> _CharacterStatistics:
        word_ids = words.entries[slice(*words.starts.searchsorted([start, end]))]
        tag_counts = np.bincount(tagged_codes[start:end], minlength=_BMP_SIZE * _TAG_COUNT)
        return _CharacterStatistics(
            tag_counts.reshape(-1, _TAG_COUNT),
            np.bincount(word_ids, minlength=len(vocabulary.word_counts)),
        )

    total_statistics = compute_statistics(0, len(codes))
    fold_size = max(compute_fold_size(len(codes)), len(codes) // _MAX_FOLD_COUNT)
    total_counts = np.bincount(ngrams.entries, minlength=len(vocabulary.ngram_counts))
    fold_features, fold_labels = [], []
    for start in range(0, len(codes), fold_size):
        fold_slice = slice(*ngrams.starts.searchsorted([start, start + fold_size]))
        fold_ngrams = Matches(*(column[fold_slice] for column in ngrams))
        usage = count_usage(fold_ngrams, starts, len(total_counts))
        fold_counts, word_counts = usage[:, OCCURRENCE_COLUMN], usage[:, AS_WORD_COLUMN]
        example_ids = np.flatnonzero((fold_counts == total_counts) & (total_counts > 1))
        out_of_fold_statistics = total_statistics - compute_statistics(start, start + fold_size)
        fold_features.append(_compute_features(vocabulary, out_of_fold_statistics, example_ids))
        fold_labels.append(2 * word_counts[example_ids] > fold_counts[example_ids])
    labels = np.concatenate(fold_labels)
    if not len(ngram_ids) or np.bincount(labels, minlength=2).min() < _MIN_EXAMPLES_PER_CLASS:
        return None
    classifier = HistGradientBoostingClassifier(
        max_iter=150, learning_rate=0.06, max_leaf_nodes=16, early_stopping=False, random_state=0
    )
    classifier.fit(np.concatenate(fold_features), labels)
    return classifier.decision_function(_compute_features(vocabulary, total_statistics, ngram_ids))


def _compute_position_tags(starts: np.ndarray) -> np.ndarray:
    lengths = np.diff(np.flatnonzero(np.r_[starts, 1]))
    word_length, ends = np.repeat(lengths, lengths), np.roll(starts, -1).astype(np.int64)
    return np.select([word_length == 1, word_length == 2], [0, 1 + ends], 4 - starts + ends)


def _compute_features(
    vocabulary: Vocabulary, statistics: _CharacterStatistics, ngram_ids: np.ndarray
) -> np.ndarray:
    strings = vocabulary.ngrams.take(ngram_ids)
    lengths, counts = strings.lengths, vocabulary.ngram_counts[ngram_ids]
    av_ratios = compute_av_ratio(vocabulary, ngram_ids)
    tag_counts = statistics.tag_counts[strings.codes.clip(max=_BMP_SIZE - 1)] + _TAG_SMOOTHING
    tag_log_probs = np.log(tag_counts / tag_counts.sum(1, keepdims=True))
    first, last = strings.offsets[:-1], strings.offsets[1:] - 1
    # The mean log-probability that a character of the string is a one-character word.
    single_log_probs = np.diff(np.r_[0, tag_log_probs[:, 0].cumsum()][strings.offsets]) / lengths
    log_counts = np.log(tag_counts.sum(1))
    columns = [
        lengths,
        av_ratios,
        single_log_probs,
        tag_log_probs[first],
        tag_log_probs[last],
        log_counts[first],
        log_counts[last],
    ]

    def classify_matches(matches: Matches) -> tuple[np.ndarray, ...]:
        """Return each match's row, and masks of the exact, prefix and suffix matches."""
        rows = strings.offsets.searchsorted(matches.starts, "right") - 1
        is_at_start = matches.starts == first[rows]
        is_at_end = matches.starts + matches.lengths - 1 == last[rows]
        return rows, is_at_start & is_at_end, is_at_start & ~is_at_end, is_at_end & ~is_at_start

    def compute_row_max(rows: np.ndarray, values: np.ndarray, mask: np.ndarray) -> np.ndarray:
        result = np.zeros(len(ngram_ids))
        np.maximum.at(result, rows[mask], values[mask])
        return result

    words = vocabulary.word_trie.find_matches(strings)
    rows, is_exact, *affix_masks = classify_matches(words)
    levels = vocabulary.list_levels[words.entries]
    word_counts = statistics.word_counts[words.entries]
    columns += [
        compute_row_max(rows, levels, is_exact),
        compute_row_max(rows, vocabulary.list_tags[words.entries], is_exact),
    ]
    for is_affix in affix_masks:
        columns += [
            lengths - compute_row_max(rows, words.lengths, is_affix & (word_counts > 0)),
            compute_row_max(rows, word_counts, is_affix),
            compute_row_max(rows, levels, is_affix),
        ]
    ngrams = vocabulary.ngram_trie.find_matches(strings)
    rows, _, *affix_masks = classify_matches(ngrams)
    # How much more frequent the string is without its last character, and without its first.
    for is_affix in affix_masks:
        mask = is_affix & (ngrams.lengths == lengths[rows] - 1)
        affix_counts = compute_row_max(rows, vocabulary.ngram_counts[ngrams.entries], mask)
        columns.append(affix_counts / counts)
    return np.column_stack(columns)
