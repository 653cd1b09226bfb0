"""Groups of characters that behave alike, in the word list and in the training text."""

import numpy as np

from ..lexicon.vocabulary import Vocabulary
from ..lexicon.word_list import GROUP_BY_TAG
from .features import CHARACTER
from .trainer import View

_SMOOTHING_COUNT = 2
_POSITION_THRESHOLDS = (0.15, 0.3, 0.5)
_LISTED_COUNT_THRESHOLDS = (1, 8, 60)
# For the fraction of a character's listed words that are names, places, verbs and numbers.
_THRESHOLDS_BY_TAG = {"nr": (0.2, 0.45), "ns": (0.1, 0.3), "v": (0.05, 0.15), "m": (0.15,)}
_SURNAME_THRESHOLDS = (0.2,)
_FULL_NAME_LENGTH = 3
_SINGLE_RATE_THRESHOLDS = (0.02, 0.1, 0.3, 0.6)
_INITIAL_RATE_THRESHOLDS = (0.2, 0.5, 0.8)
_OCCURRENCE_THRESHOLDS = (1, 5, 50)


def create_word_list_views(vocabulary: Vocabulary, character_ids: np.ndarray) -> list[View]:
    """Group characters by their positions in the listed words, and by the tags of those words."""
    listed = np.flatnonzero(vocabulary.list_levels)
    words, tags = vocabulary.words.take(listed), vocabulary.list_tags[listed]
    ids, id_count = character_ids.take(words.codes, mode="clip"), int(character_ids.max()) + 1
    counts = np.bincount(ids, minlength=id_count)

    def compute_fractions(selected_ids: np.ndarray) -> np.ndarray:
        return np.bincount(selected_ids, minlength=id_count) / (counts + _SMOOTHING_COUNT)

    first_ids, last_ids = ids[words.offsets[:-1]], ids[words.offsets[1:] - 1]
    is_full_name = (tags == GROUP_BY_TAG["nr"]) & (words.lengths == _FULL_NAME_LENGTH)
    tags_by_position = np.repeat(tags, words.lengths)
    return [
        _create_view(
            (compute_fractions(first_ids), _POSITION_THRESHOLDS),
            (compute_fractions(last_ids), _POSITION_THRESHOLDS),
            (counts, _LISTED_COUNT_THRESHOLDS),
        ),
        _create_view(
            (compute_fractions(first_ids[is_full_name]), _SURNAME_THRESHOLDS),
            *(
                (compute_fractions(ids[tags_by_position == GROUP_BY_TAG[tag]]), thresholds)
                for tag, thresholds in _THRESHOLDS_BY_TAG.items()
            ),
        ),
    ]


def count_character_positions(ids: np.ndarray, starts: np.ndarray, id_count: int) -> np.ndarray:
    """Return [4, id_count]: the counts inside a word, as its last or first character, and alone."""
    position_types = 2 * starts[:-1].astype(np.int64) + starts[1:]
    return np.bincount(position_types * id_count + ids[:-1], minlength=4 * id_count).reshape(4, -1)


def create_usage_view(position_counts: np.ndarray) -> View:
    """Group characters by the result of `count_character_positions`."""
    _, last, first, single = position_counts
    occurrences = position_counts.sum(0)
    return _create_view(
        (single / (occurrences + 0.5), _SINGLE_RATE_THRESHOLDS),
        ((first + 0.1) / (first + last + 0.2), _INITIAL_RATE_THRESHOLDS),
        (occurrences, _OCCURRENCE_THRESHOLDS),
    )


def _create_view(*features: tuple[np.ndarray, tuple[float, ...]]) -> View:
    """Group by every combination of buckets. Each feature has its values and its thresholds."""
    shape = [len(thresholds) + 1 for _, thresholds in features]
    groups = np.ravel_multi_index([np.digitize(*feature) for feature in features], shape)
    return View(CHARACTER, groups, int(np.prod(shape)))
