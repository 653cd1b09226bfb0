"""Usage counts: how often a string occurs in labelled text, and how often it is a word there.

A neural model is trained on the usage counts from the other folds. Otherwise every training word
would be known, and the model would not learn to handle unknown words.
"""

import numpy as np

from ..text.matching import Matches

# The columns of a usage count: occurrences, and those that are a gold word. `fast` adds more.
OCCURRENCE_COLUMN, AS_WORD_COLUMN = range(2)
_OCCURRENCE_BIN_EDGES = (1, 2, 5, 20)
_WORD_RATE_BIN_EDGES = (1e-9, 0.15, 0.5, 0.85)
WORD_RATE_BUCKET_COUNT = len(_WORD_RATE_BIN_EDGES) + 1
USAGE_CLASS_COUNT = (len(_OCCURRENCE_BIN_EDGES) + 1) * WORD_RATE_BUCKET_COUNT
# A fold spans many documents, so a name that is specific to one document is held out with it.
_MAX_FOLD_CHARACTERS = 100_000
_MIN_FOLD_COUNT = 10


def compute_fold_size(corpus_characters: int) -> int:
    return min(_MAX_FOLD_CHARACTERS, corpus_characters // _MIN_FOLD_COUNT + 1)


def compute_word_lengths(starts: np.ndarray) -> np.ndarray:
    """Return the length of the word that begins at each position, or 0 if none does.

    `starts` is 1 where a gold word begins.
    """
    bounds = np.flatnonzero(np.r_[starts, 1])
    lengths = np.zeros(len(starts), np.int32)
    lengths[bounds[:-1]] = np.diff(bounds)
    return lengths


def is_gold_word(matches: Matches, starts: np.ndarray) -> np.ndarray:
    return compute_word_lengths(starts)[matches.starts] == matches.lengths


def sum_usage(
    entries: np.ndarray, flags: np.ndarray, entry_count: int, weights: np.ndarray | int = 1
) -> np.ndarray:
    """Sum the weighted `flags` [occurrences, columns] by entry, into [columns, entry_count]."""
    return np.stack([np.bincount(entries, column * weights, entry_count) for column in flags.T])


def count_usage(matches: Matches, starts: np.ndarray, entry_count: int) -> np.ndarray:
    """Return [entry_count, 2]: each entry's number of matches, and how many are gold words."""
    flags = np.c_[np.ones(len(matches.entries), bool), is_gold_word(matches, starts)]
    return np.ascontiguousarray(sum_usage(matches.entries, flags, entry_count).T, np.int32)


def count_in_fold_usage(matches: Matches, starts: np.ndarray, fold_characters: int) -> np.ndarray:
    """Return [matches, 2]: the usage of each match's string within the fold of that match."""
    folds = matches.starts // fold_characters
    _, groups = np.unique(folds << 32 | matches.entries, return_inverse=True)
    return count_usage(matches._replace(entries=groups), starts, len(groups))[groups]


def bucket_word_rate(occurrence_counts: np.ndarray, word_counts: np.ndarray) -> np.ndarray:
    """Bucket the fraction of occurrences that are words. Bucket 0 means that none is a word."""
    return np.digitize(word_counts / np.maximum(occurrence_counts, 1), _WORD_RATE_BIN_EDGES)


def classify_usage(usage: np.ndarray) -> np.ndarray:
    """Map usage counts to classes below USAGE_CLASS_COUNT. Class 0 means no occurrences."""
    occurrence_counts, word_counts = usage.T
    occurrence_buckets = np.digitize(occurrence_counts, _OCCURRENCE_BIN_EDGES)
    word_rate_buckets = bucket_word_rate(occurrence_counts, word_counts)
    return occurrence_buckets * WORD_RATE_BUCKET_COUNT + word_rate_buckets
