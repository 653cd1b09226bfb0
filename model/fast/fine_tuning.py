"""Continue training a finished `fast` model on a little labelled text, without its corpus.

Only labels that people gave are trained on here. The text behind the initial weights takes no part,
so it cannot outvote a correction, however large it was.
"""

import json
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ..segmenter.segmenter import Segmenter
from ..text.corrections import extract_punctuated_words
from ..text.perfect_hash import EMPTY_KEY, extend_key, locate_slot
from ..text.tables import extract_gold_words, table_to_sentences
from .adagrad import FROZEN_ACCUMULATOR, QUANTIZATION_STEP, quantize_weights
from .features import (
    BIGRAM,
    BLOCK_SIZES,
    CHARACTER,
    FIRST_CHARACTER_ROW,
    MAX_ROW_COUNT,
    PADDING_ID,
    ROW_SHIFT,
    TRIGRAM,
)
from .model import FastModel
from .trainer import Trainer, create_class_views
from .training_text import build_training_text, compute_streams

_EPOCH_COUNT = 20
# A student is confident of its teacher's errors too. Smaller weights keep its segmentation, but let
# a few examples change it, and give margins by which `suggest` finds those errors.
_WEAK_WEIGHT_SCALE = 0.4


class _Stage(NamedTuple):
    """The initial values of AdaGrad's accumulator. A higher one gives smaller steps."""

    ngram_accumulator: float
    character_accumulator: float
    view_accumulator: float
    is_regularized: bool


_ADOPTING_STAGE = _Stage(0.5, 10, 100, True)
_PRESERVING_STAGE = _Stage(0.5, 300, FROZEN_ACCUMULATOR, True)
# Without dropout, only the gaps that are still wrong or uncertain have a gradient.
_REPRODUCING_STAGE = _Stage(0.1, 100, FROZEN_ACCUMULATOR, False)


def fine_tune(
    model: FastModel, sentences: pa.Table, corrections: pa.Table, is_weak: bool, seed: int = 0
) -> FastModel:
    """Return `model` after training on the labelled `sentences` and `corrections`.

    `is_weak` means that `model` was trained on a program's labels. Then its n-gram classes are
    trained too, so that it can adopt another segmentation standard. Otherwise only the rows of
    characters and n-grams change, which preserves its accuracy on the domain of its corpus.
    """
    if is_weak:
        model = replace(model, rows=np.rint(model.rows * _WEAK_WEIGHT_SCALE).astype(np.int8))
    if not len(table := pa.concat_tables([sentences, corrections])):
        return model
    text = build_training_text(table, table[:0], seed)
    ids = text.to_character_ids(model.character_ids)
    model = _add_dedicated_rows(model, ids)
    streams = compute_streams(ids, model.pilots, model.slots)
    rng, weights = np.random.default_rng(seed), model.rows * QUANTIZATION_STEP
    character_row_count = (int(model.character_ids.max()) + 1) * BLOCK_SIZES[CHARACTER]
    for stage in (_ADOPTING_STAGE if is_weak else _PRESERVING_STAGE, _REPRODUCING_STAGE):
        trainer = Trainer(weights, text, streams, create_class_views(), model.has_centered_pairs)
        accumulators = trainer.parameters.accumulators
        accumulators[:] = stage.ngram_accumulator
        accumulators[:FIRST_CHARACTER_ROW] = FROZEN_ACCUMULATOR
        accumulators[FIRST_CHARACTER_ROW:][:character_row_count] = stage.character_accumulator
        accumulators[len(weights) :] = stage.view_accumulator
        weights = trainer.fit_weights(_EPOCH_COUNT, rng, is_regularized=stage.is_regularized)
    new_words = [*extract_gold_words(sentences).to_pylist(), *extract_punctuated_words(corrections)]
    return _replace_words(
        replace(model, rows=quantize_weights(weights)),
        list(dict.fromkeys([*model.get_training_words(), *new_words])),
    )


def select_consistent_words(
    model: FastModel, words: Sequence[str], corrections: pa.Table
) -> list[str]:
    """Return those of `words` that, as dictionary entries of `model`, break no correction.

    The entry 原发病 would otherwise replace the correction 原发 病灶.
    """
    if not (words and len(corrections)):
        return list(words)
    predictions = Segmenter(model, words).cut_batch(corrections["text"].to_pylist())
    pairs = zip(predictions, table_to_sentences(corrections).to_word_lists(), strict=True)
    wrong_words = {word for actual, gold in pairs for word in Counter(actual) - Counter(gold)}
    return [word for word in words if word not in wrong_words]


def remove_training_words(model: FastModel, words: Collection[str]) -> FastModel:
    """Return `model` without `words` among its training words.

    A dictionary entry that is a training word applies only where the model is uncertain, because
    the model has seen how people segment it. That does not hold for a program's labels.
    """
    removed_words = set(words)
    return _replace_words(
        model, [word for word in model.get_training_words() if word not in removed_words]
    )


def _replace_words(model: FastModel, words: list[str]) -> FastModel:
    return replace(model, words_json=json.dumps(words).encode())


def _add_dedicated_rows(model: FastModel, ids: np.ndarray) -> FastModel:
    """Give rows of zeros to each bigram and trigram of `ids` that has a slot but no rows yet.

    A hash table stores no keys, so it cannot be rebuilt with more entries.
    """
    slots, row_count = model.slots.copy(), len(model.rows)
    values, fingerprints = slots.view(np.uint32).reshape(-1, 2).T
    codes, is_text = ids.astype(np.uint64), ids != PADDING_ID
    keys = extend_key(np.full(len(ids), EMPTY_KEY), codes)
    for offset, stream in enumerate((BIGRAM, TRIGRAM), 1):
        keys = extend_key(keys[:-1], codes[offset:])
        for key in np.unique(keys[is_text[:-offset] | is_text[offset:]]):
            slot, fingerprint = locate_slot(model.pilots, slots, key)
            has_capacity = row_count + BLOCK_SIZES[stream] <= MAX_ROW_COUNT
            if fingerprints[slot] == fingerprint and not values[slot] >> ROW_SHIFT and has_capacity:
                values[slot] |= row_count << ROW_SHIFT
                row_count += BLOCK_SIZES[stream]
    rows = np.pad(model.rows, [(0, row_count - len(model.rows)), (0, 0)])
    return replace(model, slots=slots, rows=rows)
