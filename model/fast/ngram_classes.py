"""The class of a bigram or trigram, from its usage in the training text and its word list entry.

A class consists of a coarse frequency in the word list and a state. The state of a string that
occurs in the training text says how often each of its gaps is a word boundary. The state of any
other string has the details of its entry in the word list.
"""

from functools import cache

import numpy as np

from ..lexicon.usage import AS_WORD_COLUMN, OCCURRENCE_COLUMN
from ..lexicon.word_list import FREQUENCY_LEVEL_COUNT, TAG_GROUP_COUNT
from .features import CLASS_BITS, FIRST_LISTED_CLASS

# Further columns of a usage count: the occurrences with a word boundary before the string, after
# its first character, after its second character and after the string.
BOUNDARY_COLUMNS = range(2, 6)
USAGE_OF_ONE_BIGRAM_WORD = (1, 1, 1, 0, 1, 1)
_STATE_COUNT = FIRST_LISTED_CLASS
# These map the word list's frequency levels and tag groups to coarser buckets.
_FREQUENCY_BUCKETS = np.array([0, 1, 2, 2, 3, 3, 3])
_TAG_BUCKETS = np.array([0, 1, 0, 2, 3, 3, 4, 4, 4])
# An unseen string's state: its tag group, its level, and whether it begins a longer listed word.
_UNSEEN_SHAPE = (TAG_GROUP_COUNT, FREQUENCY_LEVEL_COUNT, 2)
_FIRST_SEEN_STATE = 128
# A seen string's state, by length: the buckets of its count, of its inner boundaries, of its outer
# boundaries and of the rate at which it is a word.
_SEEN_SHAPES = {2: (4, 5, 9, 4), 3: (3, 9, 9, 3)}
_OCCURRENCE_THRESHOLDS = {2: (2, 5, 20), 3: (2, 5)}
_WORD_RATE_THRESHOLDS = {2: (1e-9, 0.2, 0.7), 3: (1e-9, 0.5)}
_BIGRAM_SPLIT_THRESHOLDS = (1e-9, 0.2, 0.5, 0.8)
_BOUNDARY_THRESHOLDS = (0.2, 0.8)


def compute_short_classes(
    length: int, lexicon_features: np.ndarray, counts: np.ndarray
) -> np.ndarray:
    """Return the classes of strings of one `length`.

    `lexicon_features` is [strings, 3]: the level, the tag group and the flag of a listed prefix.
    `counts` is [columns, strings].
    """
    levels, tags, is_prefix = lexicon_features.T
    states = np.asarray(np.ravel_multi_index((tags, levels, is_prefix), _UNSEEN_SHAPE))
    seen = np.flatnonzero(counts[OCCURRENCE_COLUMN])
    occurrences = counts[OCCURRENCE_COLUMN, seen]
    rates = counts[:, seen] / occurrences
    before, first, second, after = np.digitize(rates[BOUNDARY_COLUMNS], _BOUNDARY_THRESHOLDS)
    radix = len(_BOUNDARY_THRESHOLDS) + 1
    buckets = (
        np.digitize(occurrences, _OCCURRENCE_THRESHOLDS[length]),
        np.digitize(rates[BOUNDARY_COLUMNS[1]], _BIGRAM_SPLIT_THRESHOLDS)
        if length == 2
        else first * radix + second,
        before * radix + after,
        np.digitize(rates[AS_WORD_COLUMN], _WORD_RATE_THRESHOLDS[length]),
    )
    states[seen] = _FIRST_SEEN_STATE + np.ravel_multi_index(buckets, _SEEN_SHAPES[length])
    return _FREQUENCY_BUCKETS[levels] * _STATE_COUNT + states


@cache
def build_class_groupings(length: int) -> list[np.ndarray]:
    """Return each view's group for every class. Most classes are too rare to be trained alone."""
    frequency, state = np.divmod(np.arange(1 << CLASS_BITS), _STATE_COUNT)

    def unravel_states(states: np.ndarray, shape: tuple[int, ...]) -> tuple[np.ndarray, ...]:
        return np.unravel_index(states % np.prod(shape), shape)

    tag, level, is_prefix = unravel_states(state, _UNSEEN_SHAPE)
    count, inner, outer, word_rate = unravel_states(state - _FIRST_SEEN_STATE, _SEEN_SHAPES[length])
    is_seen, zeros = state >= _FIRST_SEEN_STATE, np.zeros_like(state)
    # For each view: the fields that it has for seen strings, and those for unseen strings.
    views = [
        ((count, inner, outer), (frequency > 0, is_prefix, zeros)),
        ((count, word_rate, frequency), (level, zeros, zeros)),
        ((inner, word_rate, frequency), (_TAG_BUCKETS[tag], frequency, zeros)),
    ]
    return [
        np.unique(np.c_[is_seen, np.where(is_seen, *fields).T], axis=0, return_inverse=True)[1]
        for fields in views
    ]
