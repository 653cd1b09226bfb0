"""Discover a domain's terms in its raw text, and compute the decoder's bonus for each term.

A neural model that was trained on news splits an unknown compound into words that it knows. A term
is a string that does not occur in the labelled text, has a high accessor variety in the raw text,
and resembles the strings that are single words in the labelled text.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from ..text.matching import Matches, Trie
from ..text.packing import SPACE_CODE, PackedStrings, lengths_to_offsets
from .term_classifier import compute_av_ratio, predict_word_log_odds
from .vocabulary import Vocabulary

# The manual gives the formula for the bonus. The same constants must work for every domain.
_MIN_AV_RATIO = 0.55
_AV_RATIO_WEIGHT = 8
_LENGTH_OFFSET = 1.5  # two characters are as often a phrase as a word, so their bonus is small
# Few new n-grams are words, so even a low probability distinguishes a compound from a phrase.
_NEUTRAL_LOG_ODDS, _MAX_CLASSIFIER_SCORE = -4, 1
# Most standards split two known words, however fixed their combination is in the raw text.
_MIN_PHRASE_LOG_ODDS = -2
# The bonus only decides near ties. Raw text does not show whether a standard joins a name and a
# title, and forcing one such frequent string wrongly would lose more F1 than all other terms gain.
_MAX_BONUS = 2
# Folding maps every letter, digit and white space character to one of these.
_PLACEHOLDER_CODES = [ord("a"), ord("0"), SPACE_CODE]


@dataclass(frozen=True)
class Terms:
    strings: PackedStrings = field(default_factory=lambda: PackedStrings.from_strings([]))  # folded
    bonuses: np.ndarray = field(default_factory=lambda: np.empty(0, np.float32))
    is_join_only: bool = True  # a term can join the model's words, but never splits one

    @classmethod
    def discover(
        cls, vocabulary: Vocabulary, is_in_training_text: np.ndarray, training_sample: pa.Table
    ) -> "Terms":
        """Select terms from the n-grams of `vocabulary` for which `is_in_training_text` is false.

        `training_sample` contains the labelled sentences on which the term classifier is trained.
        """
        ngrams = vocabulary.ngrams
        is_placeholder = np.isin(ngrams.codes, _PLACEHOLDER_CODES)
        has_placeholder = np.diff(lengths_to_offsets(is_placeholder)[ngrams.offsets]) > 0
        candidate_ids = np.flatnonzero(~is_in_training_text & ~has_placeholder)
        scores = _AV_RATIO_WEIGHT * (compute_av_ratio(vocabulary, candidate_ids) - _MIN_AV_RATIO)
        log_odds = predict_word_log_odds(vocabulary, training_sample, candidate_ids)
        if log_odds is not None:
            scores += np.minimum(log_odds - _NEUTRAL_LOG_ODDS, _MAX_CLASSIFIER_SCORE)
            is_phrase = _is_word_pair(vocabulary, ngrams.take(candidate_ids))
            scores[is_phrase & (log_odds < _MIN_PHRASE_LOG_ODDS)] = 0
        length_factors = ngrams.lengths[candidate_ids] - _LENGTH_OFFSET
        bonuses = np.minimum(length_factors * scores, _MAX_BONUS).astype(np.float32)
        return cls(ngrams.take(candidate_ids[bonuses > 0]), bonuses[bonuses > 0])

    def scale_bonuses(self, strength: float) -> "Terms":
        return replace(self, bonuses=self.bonuses * np.float32(strength))

    @cached_property
    def _trie(self) -> Trie:
        return Trie(self.strings)

    def find_matches(self, folded_text: PackedStrings) -> Matches:
        return self._trie.find_matches(folded_text)

    def compute_word_bonuses(self, folded_text: PackedStrings) -> np.ndarray:
        """Return the bonus of each possible word, indexed by [last position, length]."""
        starts, lengths, entries = self.find_matches(folded_text)
        bonuses = np.zeros((len(folded_text.codes), lengths.max(initial=0) + 1), np.float32)
        bonuses[starts + lengths - 1, lengths] = self.bonuses[entries]
        return bonuses

    def decode_starts(
        self, folded_text: PackedStrings, decode: Callable[[np.ndarray], np.ndarray]
    ) -> np.ndarray:
        """Return the word starts with the bonuses applied.

        `decode` maps an array in the format of `compute_word_bonuses` to word starts.
        """
        bonuses = self.compute_word_bonuses(folded_text)
        if self.is_join_only and bonuses.any():
            boundaries = np.r_[decode(np.zeros_like(bonuses)), 1]
            last_positions, lengths = np.nonzero(bonuses)
            ends = last_positions + 1
            bonuses[last_positions, lengths] *= boundaries[ends] & boundaries[ends - lengths]
        return decode(bonuses)

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {
            "codes": self.strings.codes,
            "offsets": self.strings.offsets,
            "bonuses": self.bonuses,
            "only_join": np.array([self.is_join_only]),
        }

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> "Terms":
        # Bundle format 2 lacks this key, and its terms can also split words.
        is_join_only = bool(np.any(arrays.get("only_join", False)))
        strings = PackedStrings(arrays["codes"], arrays["offsets"])
        return cls(strings, arrays["bonuses"], is_join_only)


def _is_word_pair(vocabulary: Vocabulary, strings: PackedStrings) -> np.ndarray:
    """Return a mask of the `strings` that are two training words of two or more characters."""
    starts, lengths, entries = vocabulary.word_trie.find_matches(strings)
    ends, is_training_word = starts + lengths, vocabulary.word_counts[entries] > 0
    rows = strings.offsets.searchsorted(starts, "right") - 1
    is_prefix = is_training_word & (starts == strings.offsets[rows])
    is_suffix = is_training_word & (ends == strings.offsets[rows + 1])
    boundaries = np.intersect1d(ends[is_prefix & ~is_suffix], starts[is_suffix & ~is_prefix])
    return np.diff(boundaries.searchsorted(strings.offsets)) > 0
