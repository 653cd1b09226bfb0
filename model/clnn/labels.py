"""CLNN's shared vocabulary of characters and words, and the label of each character."""

import numpy as np

from ..lexicon.vocabulary import Vocabulary
from ..neural.tags import TAG_COUNT, convert_starts_to_tags
from ..text.characters import CODE_POINT_COUNT
from ..text.packing import SPACE_CODE, PackedStrings
from .settings import CLNNSettings

# The first labels are the tags B, M, E and S: the fallback for words without a dedicated label.
UNKNOWN_LABEL = TAG_COUNT
_RESERVED_LABEL_COUNT = UNKNOWN_LABEL + 1
_MIN_WORD_COUNT = 3  # for a dedicated label, if `rare_classes` is set


class LabelVocabulary:
    def __init__(self, vocabulary: Vocabulary, settings: CLNNSettings) -> None:
        characters = [SPACE_CODE, *vocabulary.characters.tolist()]
        is_frequent = vocabulary.word_counts >= (_MIN_WORD_COUNT if settings.rare_classes else 1)
        words = vocabulary.get_training_words(int(np.count_nonzero(is_frequent)))[
            : settings.max_words
        ]
        self.names = [*[""] * _RESERVED_LABEL_COUNT, *map(chr, characters), *words]
        self.packed_names = PackedStrings.from_strings(self.names)
        self.rare_classes = settings.rare_classes
        self._ids = {name: label for label, name in enumerate(self.names)}
        self._character_ids = np.full(CODE_POINT_COUNT, UNKNOWN_LABEL, np.int32)
        self._character_ids[characters] = _RESERVED_LABEL_COUNT + np.arange(len(characters))

    def get_character_labels(self, folded_codes: np.ndarray) -> np.ndarray:
        return self._character_ids[folded_codes]

    def get_word_labels(self, folded_codes: np.ndarray, starts: np.ndarray) -> np.ndarray:
        """Return the label of each character's word. `starts` flags the first characters."""
        words = PackedStrings(folded_codes, np.r_[np.flatnonzero(starts), len(folded_codes)])
        labels = np.repeat([self._ids.get(word, -1) for word in words.to_strings()], words.lengths)
        fallback_labels = (
            convert_starts_to_tags(starts)
            if self.rare_classes
            else self.get_character_labels(folded_codes)
        )
        return np.where(labels >= 0, labels, fallback_labels)
