"""The input features of the words and n-grams that match in a batch, for neural models."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ..lexicon.settings import MAX_NGRAM_LENGTH
from ..lexicon.usage import (
    AS_WORD_COLUMN,
    OCCURRENCE_COLUMN,
    USAGE_CLASS_COUNT,
    WORD_RATE_BUCKET_COUNT,
    classify_usage,
    count_in_fold_usage,
)
from ..lexicon.vocabulary import Vocabulary
from ..lexicon.word_list import FREQUENCY_LEVEL_COUNT, TAG_GROUP_COUNT
from ..text.matching import Matches
from ..text.packing import lengths_to_offsets
from ..text.tables import flatten_column, get_gold_starts, group_by_sentence
from .building import SPAN_KINDS, get_character_offsets, get_span_matches

LENGTH_BUCKET_COUNT = MAX_NGRAM_LENGTH + 1
_LOG_BUCKET_COUNT = 12
FREQUENCY_BUCKET_COUNT = _LOG_BUCKET_COUNT + 1
SHAPE_COUNT = LENGTH_BUCKET_COUNT * FREQUENCY_BUCKET_COUNT

# A span has four lexicon features: its usage class, its frequency level and its tag group in the
# word list, and the combination of its word rate and level.
_FEATURE_SIZES = (
    USAGE_CLASS_COUNT,
    FREQUENCY_LEVEL_COUNT,
    TAG_GROUP_COUNT + 1,
    (WORD_RATE_BUCKET_COUNT + 1) * FREQUENCY_LEVEL_COUNT,
)
# Each feature has separate ids for words and n-grams, and for lengths of 2, 3 and 4 or more.
_SPAN_TYPE_COUNT = 6
LEXICON_FEATURE_COUNT = _SPAN_TYPE_COUNT * sum(_FEATURE_SIZES)
_INVERSE_GOLDEN_RATIO = 0.6180339887


class SpanFeatures(NamedTuple):
    """The features of all word spans, followed by those of all n-gram spans.

    An n-gram is represented by its length, variety, count and usage, and has no embedding of its
    own. An n-gram from new raw text is therefore as informative as one that occurred in training.
    """

    matches: Matches
    shapes: np.ndarray  # encodes the length and, for an n-gram, the accessor variety
    frequencies: np.ndarray
    word_ids: np.ndarray  # the 1-based index in the lexicon, or 0 if it is not a training word
    lexicon_features: np.ndarray  # [spans, 4]


def add_usage_columns(
    graphs: pa.Table, vocabulary: Vocabulary, fold_characters: int = 0
) -> pa.Table:
    """Return `graphs` with the usage class of each span.

    If `fold_characters` is not 0, `graphs` is divided into folds of that size, and a span's usage
    excludes the occurrences in its own fold.
    """
    offsets = get_character_offsets(graphs)
    for kind in SPAN_KINDS:
        matches = get_span_matches(graphs, kind, offsets)
        in_fold_usage = np.zeros((len(matches.entries), 2), np.int32)
        if fold_characters:
            in_fold_usage = count_in_fold_usage(matches, get_gold_starts(graphs), fold_characters)
        classes = _classify_out_of_fold_usage(vocabulary, kind, matches.entries, in_fold_usage)
        column = group_by_sentence(offsets, matches.starts, classes)[1]
        graphs = graphs.append_column(f"{kind}_usage", column)
    return graphs


def build_span_features(
    graphs: pa.Table,
    offsets: np.ndarray,
    vocabulary: Vocabulary,
    rng: np.random.Generator | None,
    word_dropout: float,
    use_lexicon: bool = True,
    ngram_fraction: float = 1,
) -> SpanFeatures:
    """Select the spans of `graphs` that a model receives, and compute their features.

    With `rng`, each word span is dropped with probability `word_dropout`. `ngram_fraction` selects
    a fixed subset of the n-gram vocabulary.
    """
    if "word_usage" not in graphs.column_names:
        graphs = add_usage_columns(graphs, vocabulary)
    words = get_span_matches(graphs, "word", offsets)
    ngrams = get_span_matches(graphs, "ngram", offsets)
    word_usage = flatten_column(graphs, "word_usage")
    ngram_usage = flatten_column(graphs, "ngram_usage")
    mask = use_lexicon & (
        (word_usage % WORD_RATE_BUCKET_COUNT > 0) | (vocabulary.list_levels[words.entries] > 0)
    )
    if rng is not None:
        mask &= rng.random(len(mask)) >= word_dropout
    words, word_usage = Matches(*(column[mask] for column in words)), word_usage[mask]
    # Multiples of the golden ratio are uniform modulo 1, so the subset covers all frequencies.
    mask = ngrams.entries * _INVERSE_GOLDEN_RATIO % 1 < ngram_fraction
    ngrams, ngram_usage = Matches(*(column[mask] for column in ngrams)), ngram_usage[mask]

    matches = Matches(*np.concatenate([words, ngrams], axis=1))
    word_zeros, ngram_zeros = np.zeros_like(words.entries), np.zeros_like(ngrams.entries)
    varieties = np.r_[word_zeros, _to_log_buckets(vocabulary.ngram_varieties[ngrams.entries])]
    return SpanFeatures(
        matches,
        varieties * LENGTH_BUCKET_COUNT + matches.lengths.clip(max=MAX_NGRAM_LENGTH),
        np.r_[word_zeros, _to_log_buckets(vocabulary.ngram_counts[ngrams.entries])],
        np.r_[(words.entries + 1) * (word_usage % WORD_RATE_BUCKET_COUNT > 0), ngram_zeros],
        _encode_lexicon_features(
            matches.lengths.clip(max=4) - 2 + _SPAN_TYPE_COUNT // 2 * (varieties > 0),
            np.r_[word_usage, ngram_usage],
            np.r_[vocabulary.list_levels[words.entries], ngram_zeros],
            np.r_[vocabulary.list_tags[words.entries], ngram_zeros],
        ),
    )


def _classify_out_of_fold_usage(
    vocabulary: Vocabulary, kind: str, entries: np.ndarray, in_fold_usage: np.ndarray
) -> np.ndarray:
    total_usage = vocabulary.word_usage if kind == "word" else vocabulary.ngram_usage
    usage = np.maximum(total_usage[entries] - in_fold_usage, 0)
    if kind == "word":  # a large corpus's usage is counted in a sample, which misses rare words
        is_word = vocabulary.word_counts[entries] > in_fold_usage[:, AS_WORD_COLUMN]
        usage[:, AS_WORD_COLUMN] = np.maximum(usage[:, AS_WORD_COLUMN], is_word)
    usage[:, OCCURRENCE_COLUMN] = usage.max(1)
    return classify_usage(usage)


def _encode_lexicon_features(
    span_types: np.ndarray, usage_classes: np.ndarray, levels: np.ndarray, tags: np.ndarray
) -> np.ndarray:
    word_rates = usage_classes % WORD_RATE_BUCKET_COUNT + (usage_classes > 0)
    rates_and_levels = word_rates * FREQUENCY_LEVEL_COUNT + levels
    features = np.column_stack([usage_classes, levels, tags + (levels > 0), rates_and_levels])
    feature_offsets = lengths_to_offsets(_FEATURE_SIZES)[:-1]
    return (features + feature_offsets) * _SPAN_TYPE_COUNT + span_types[:, None]


def _to_log_buckets(values: np.ndarray) -> np.ndarray:
    return 1 + np.log2(values).astype(np.int64).clip(max=_LOG_BUCKET_COUNT - 1)
