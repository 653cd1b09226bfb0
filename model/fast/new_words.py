"""Find the frequent words of the raw text that the labelled text lacks.

They become entries of the word list in the finished model. Training never sees them, so raw text
changes a segmentation only near one of them, and the model weighs each like any listed word.
"""

import numpy as np
import pyarrow as pa

from ..lexicon.term_classifier import compute_av_ratio, predict_word_log_odds
from ..lexicon.vocabulary import Vocabulary
from ..text.characters import CODE_POINT_COUNT
from ..text.matching import Trie
from ..text.packing import PackedStrings, lengths_to_offsets
from ..text.tables import get_gold_starts, get_sentence_lengths, pack_folded_text
from .features import MAX_WORD_LENGTH, UNKNOWN_ID

_IDEOGRAPH_START, _IDEOGRAPH_END = 0x3400, 0xA000
_MIN_COUNT = 5
_MIN_AV_RATIO = 0.55
_MIN_COHESION = 0.05
# A bigram whose first character is often a word by itself is usually a phrase, such as 太差.
_MAX_SINGLE_WORD_RATE = 0.25
_SMOOTHING_COUNT = 10
# Of the term classifier. A bigram has passed the test of cohesion too, so its limit is lower.
_MIN_BIGRAM_LOG_ODDS, _MIN_LOG_ODDS = -4.5, -3
_MAX_CLASSIFIER_CHARACTERS = 2_000_000
_MAX_CANDIDATE_COUNT = 100_000  # those with the highest accessor variety


def find_new_words(
    vocabulary: Vocabulary, sentences: pa.Table, corrections: pa.Table, character_ids: np.ndarray
) -> PackedStrings:
    """Return the n-grams of `vocabulary` that behave like words and are in no labelled sentence."""
    ngrams, lengths = vocabulary.ngrams, vocabulary.ngrams.lengths
    is_usable = (ngrams.codes >= _IDEOGRAPH_START) & (ngrams.codes < _IDEOGRAPH_END)
    is_usable &= character_ids.take(ngrams.codes, mode="clip") != UNKNOWN_ID
    is_candidate = np.diff(lengths_to_offsets(is_usable)[ngrams.offsets]) == lengths
    is_candidate &= (vocabulary.ngram_counts >= _MIN_COUNT) & (lengths <= MAX_WORD_LENGTH)
    is_candidate[lengths == 2] &= _compute_bigram_cohesion(vocabulary) > _MIN_COHESION
    labeled_sentences = pa.concat_tables([sentences, corrections])
    labeled_text = pack_folded_text(labeled_sentences)
    first_codes = ngrams.codes[ngrams.offsets[:-1]]
    single_rates = _compute_single_word_rates(labeled_text, get_gold_starts(labeled_sentences))
    is_candidate &= (lengths > 2) | (single_rates[first_codes] < _MAX_SINGLE_WORD_RATE)
    ids = np.flatnonzero(is_candidate)
    ids = ids[compute_av_ratio(vocabulary, ids) > _MIN_AV_RATIO]
    seen_indices = Trie(ngrams.take(ids)).find_matches(labeled_text).entries
    ids = np.delete(ids, seen_indices)[:_MAX_CANDIDATE_COUNT]
    if not len(ids):
        return ngrams.take(ids)

    sample = sentences[
        : get_sentence_lengths(sentences).cumsum().searchsorted(_MAX_CLASSIFIER_CHARACTERS)
    ]
    log_odds, is_bigram = predict_word_log_odds(vocabulary, sample, ids), lengths[ids] == 2
    if log_odds is None:  # The labelled text is too short to show which longer strings are words.
        return ngrams.take(ids[is_bigram])
    return ngrams.take(ids[log_odds > np.where(is_bigram, _MIN_BIGRAM_LOG_ODDS, _MIN_LOG_ODDS)])


def _compute_bigram_cohesion(vocabulary: Vocabulary) -> np.ndarray:
    """Return each bigram's count over the geometric mean of the counts of its two characters.

    It is 1 if they occur in no other bigram of `vocabulary`, and near 0 for a chance pair.
    """
    bigram_ids = np.flatnonzero(vocabulary.ngrams.lengths == 2)
    counts = vocabulary.ngram_counts[bigram_ids]
    first_counts, second_counts = (
        np.bincount(codes, counts)[codes]
        for codes in vocabulary.ngrams.take(bigram_ids).codes.reshape(-1, 2).T
    )
    return counts / np.sqrt(first_counts * second_counts)


def _compute_single_word_rates(text: PackedStrings, starts: np.ndarray) -> np.ndarray:
    """Return the fraction of each code point's occurrences in `text` that are an entire word."""
    single_counts = np.bincount(text.codes, starts & np.roll(starts, -1), CODE_POINT_COUNT)
    return single_counts / (np.bincount(text.codes, minlength=CODE_POINT_COUNT) + _SMOOTHING_COUNT)
