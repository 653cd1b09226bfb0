"""Train the tagger: run averaged AdaGrad, quantise the weights, and build the lexicon's table."""

import json
from collections.abc import Sequence

import numpy as np

from ..text.perfect_hash import assign_slots, fill_slots
from .adagrad import DROPOUT_RESOLUTION, Parameters, run_adagrad_epoch
from .corpus import TaggedCorpus, concatenate_corpora
from .decoding import PAIR_WEIGHT_SHIFT, TaggerTables
from .features import (
    CANDIDATES,
    CHARACTER_BLOCK_SIZE,
    HIDDEN_SIZE,
    NO_TAG,
    PAIR_TEMPLATE_COUNT,
    TEMPLATES,
    WORD,
)
from .tagger import Tagger
from .training_text import TrainingText, WordList, build_training_text

MAX_FILE_BYTES = 6_000_000
_RESERVED_BYTES = 5000  # for the file's header and the hash table's extra slots
_BYTES_PER_LEXICON_WORD = 9.6  # its share of the slots and the pilots
_PAIR_WEIGHT_COUNT = 1 << 20

# A small corpus gets more epochs, up to this many words in total.
_TARGET_WORD_COUNT, _MIN_EPOCH_COUNT, _MAX_EPOCH_COUNT = 8_000_000, 6, 25
_UNAMBIGUOUS_SAMPLING_RATE = 0.3  # Inference does not score a word that has one candidate.
_LEARNING_RATES = (0.12, 0.1, 0.25)  # by field of `Parameters`
_INITIAL_ACCUMULATORS = (5.0, 50.0, 1.0)
_INITIAL_STD, _OUTPUT_INITIAL_STD = 0.005, 0.3
_DEFAULT_DROPOUT_RATE, _PAIR_DROPOUT_RATE, _CANDIDATE_DROPOUT_RATE = 0.15, 0.3, 0.2
_DROPOUT_RATES = {WORD: 0.3}  # by field, where it differs from the default
_PAIR_QUANTIZATION_STEP = 1 / 32


def train_tagger(
    corpora: Sequence[TaggedCorpus], word_list: WordList = (), seed: int = 0
) -> Tagger:
    """Train a tagger on `corpora`, which should share a tag set: see `select_compatible_corpora`.

    The tags of `word_list` only provide features, so they may come from any tag set.
    """
    rng = np.random.default_rng(seed)
    corpus = concatenate_corpora(corpora)
    text = build_training_text(corpus, word_list, rng)
    parameters = _quantize_parameters(_fit_parameters(text, len(corpus.tag_names), rng))
    used_bytes = _RESERVED_BYTES + sum(array.nbytes for array in (text.character_ids, *parameters))
    used_bytes += len(json.dumps(corpus.tag_names))
    lexicon = _build_lexicon(text, MAX_FILE_BYTES - used_bytes)
    tables = TaggerTables(text.character_ids, text.character_count, *lexicon, *parameters)
    return Tagger(corpus.tag_names, tables)


def _fit_parameters(text: TrainingText, tag_count: int, rng: np.random.Generator) -> Parameters:
    """Return the parameters averaged over the epochs. This changes the tags in `text.records`."""
    parameters = Parameters(
        rng.standard_normal((text.row_count, HIDDEN_SIZE), np.float32) * _INITIAL_STD,
        rng.standard_normal((tag_count, HIDDEN_SIZE), np.float32) * _OUTPUT_INITIAL_STD,
        np.zeros(_PAIR_WEIGHT_COUNT, np.float32),
    )
    parameters.weights[:CHARACTER_BLOCK_SIZE] = 0
    accumulators = Parameters._make(
        np.full(len(array), initial_value, np.float32)
        for array, initial_value in zip(parameters, _INITIAL_ACCUMULATORS, strict=True)
    )
    means = Parameters._make(map(np.zeros_like, parameters))
    row_rates = [_DROPOUT_RATES.get(field, _DEFAULT_DROPOUT_RATE) for field, _, _ in TEMPLATES]
    pair_rates = [_PAIR_DROPOUT_RATE] * PAIR_TEMPLATE_COUNT
    dropout_rates = np.array([*row_rates, *pair_rates, _CANDIDATE_DROPOUT_RATE])
    dropout_thresholds = (dropout_rates * DROPOUT_RESOLUTION).astype(np.uint64)

    indices = np.flatnonzero(text.gold_tag_ids != NO_TAG)
    first_candidates, second_candidates = text.records[indices, CANDIDATES : CANDIDATES + 2].T
    is_unambiguous = (first_candidates == text.gold_tag_ids[indices]) & (
        second_candidates == NO_TAG
    )
    sampling_rates = np.where(is_unambiguous, _UNAMBIGUOUS_SAMPLING_RATE, 1)
    epoch_count = np.clip(_TARGET_WORD_COUNT // len(indices), _MIN_EPOCH_COUNT, _MAX_EPOCH_COUNT)
    for epoch in range(epoch_count):
        run_adagrad_epoch(
            text.records,
            text.gold_tag_ids,
            rng.permutation(indices[rng.random(len(indices)) < sampling_rates]),
            text.character_count,
            parameters,
            accumulators,
            np.array(_LEARNING_RATES, np.float32),
            dropout_thresholds,
            int(rng.integers(1 << 62)),
        )
        for mean, array in zip(means, parameters, strict=True):
            mean += (array - mean) * (2 / (epoch + 2))  # Later epochs count for more.

    # Inference has no dropout, so each weight is scaled by the rate at which it was present.
    keep_rates = np.ones(text.row_count, np.float32)
    for (field, _, row), rate in zip(TEMPLATES, row_rates, strict=True):
        keep_rates[np.flatnonzero(np.bincount(text.records[:, field])) + row] = 1 - rate
    return Parameters(
        means.weights * keep_rates[:, None],
        means.output_weights,
        means.pair_weights * (1 - _PAIR_DROPOUT_RATE),
    )


def _quantize_parameters(parameters: Parameters) -> Parameters:
    """Return integer parameters, whose scores are proportional to those of `parameters`."""
    weight_step = np.abs(parameters.weights).max() / 127
    output_step = _PAIR_QUANTIZATION_STEP / (1 << PAIR_WEIGHT_SHIFT) / weight_step
    return Parameters(
        np.rint(parameters.weights / weight_step).astype(np.int8),
        np.rint(parameters.output_weights / output_step).clip(-32767, 32767).astype(np.int16),
        np.rint(parameters.pair_weights / _PAIR_QUANTIZATION_STEP).clip(-127, 127).astype(np.int8),
    )


def _build_lexicon(text: TrainingText, max_bytes: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the pilots, slots and classes of as many words as fit in `max_bytes`."""
    classes = np.vstack([text.unknown_class, text.word_classes])
    class_bytes = classes[0].nbytes
    _, first_indices, inverse = np.unique(
        classes.view(f"V{class_bytes}").ravel(), return_index=True, return_inverse=True
    )
    # Classes are numbered by first occurrence, so those of frequent words are adjacent in memory.
    class_ids = np.argsort(np.argsort(first_indices))[inverse[1:]]
    class_counts = np.maximum.accumulate(class_ids) + 1
    sizes = class_counts * class_bytes + np.arange(len(class_ids)) * _BYTES_PER_LEXICON_WORD
    word_count = np.searchsorted(sizes, max_bytes)
    keys = text.word_keys[:word_count]
    pilots, slot_indices, slot_count = assign_slots(keys)
    slots = fill_slots(keys, class_ids[:word_count], slot_indices, slot_count)
    return pilots, slots, classes[np.sort(first_indices)[: class_counts[word_count - 1]]]
