"""Train `fast`: compute features fold by fold, run averaged AdaGrad, and quantise to 8 bits."""

import json
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from ..lexicon.vocabulary import Vocabulary
from .adagrad import FROZEN_ACCUMULATOR, MAX_WEIGHT, QUANTIZATION_STEP, quantize_weights
from .character_classes import create_word_list_views
from .entries import build_entries
from .features import (
    BIGRAM,
    BIGRAM_CLASS,
    BLOCK_SIZES,
    CHARACTER,
    FIRST_BIGRAM_CLASS_ROW,
    FIRST_CHARACTER_ROW,
    FIRST_LONG_FLAG_ROW,
)
from .folds import Examples, build_examples, split_folds
from .model import FEATURE_VERSION, HIDDEN_SIZE, FastModel, apply_patch
from .new_words import find_new_words
from .settings import FastSettings
from .trainer import Trainer, create_class_views
from .training_text import TrainingText, assign_character_ids, build_training_text, compute_streams
from .weight_averaging import interpolate_weights

# The margin in the loss inflates the scores. This factor makes them estimate the error rate again.
_CALIBRATION_SCALE = 0.8
_CORRECTION_COPIES = 3
_CORRECTION_EPOCHS = 30
_SHARED_LEARNING_RATE, _DEDICATED_LEARNING_RATE = 0.07, 0.2  # the latter for the rows of one n-gram
# A class's row and the rows of its three views will be summed, and the sum must stay in MAX_WEIGHT.
_MAX_VIEW_WEIGHT = MAX_WEIGHT / 4
# Standard deviations of the initial weights. With a smaller one for the views of classes, noise
# would decide which role each hidden unit takes.
_CHARACTER_INITIAL_STD, _CLASS_VIEW_INITIAL_STD = 0.08, 0.2


def train_fast(
    sentences: pa.Table,
    vocabulary: Vocabulary,
    words: Sequence[str],
    settings: FastSettings,
    corrections: pa.Table | None = None,
    champion: FastModel | None = None,
    seed: int = 0,
    on_epoch: Callable[[int, float], None] = lambda epoch, loss: None,
) -> FastModel:
    """Train a model. `sentences` should be in corpus order, so that folds hold entire documents.

    The n-grams of `vocabulary` may also be from raw text, whose new words the model then lists.
    The model stores `words` as its training words. With a `champion`, it keeps the champion's
    segmentation wherever the text gives no reason to change it. `on_epoch` is called with the
    1-based number and the mean loss of each epoch.
    """
    rng = np.random.default_rng(seed)
    corrections = sentences[:0] if corrections is None else corrections
    text = build_training_text(sentences, corrections, seed)
    character_ids = assign_character_ids(text, vocabulary)
    ids = text.to_character_ids(character_ids)
    id_count, folds = int(character_ids.max()) + 1, split_folds(text, ids)
    first_ngram_row = FIRST_CHARACTER_ROW + id_count * BLOCK_SIZES[CHARACTER]
    new_words = find_new_words(vocabulary, sentences, corrections, character_ids)
    entries = build_entries(
        ids, text.starts, folds, vocabulary, character_ids, first_ngram_row, new_words
    )
    examples = build_examples(text, ids, id_count, folds, entries, rng)
    trainer = _create_trainer(examples, vocabulary, character_ids, entries.row_count, seed)
    start_positions = [0, *[examples.text.corrections_start] * (_CORRECTION_COPIES - 1)]
    weights = trainer.fit_weights(settings.epochs, rng, start_positions, on_epoch)
    weights *= _CALIBRATION_SCALE
    del examples, trainer

    slots, words_json = entries.build_slots(), json.dumps(list(words)).encode()
    streams = compute_streams(ids, entries.pilots, slots)
    model = FastModel(character_ids, entries.pilots, slots, quantize_weights(weights), words_json)
    if champion is not None and champion.feature_version == FEATURE_VERSION:
        weights = interpolate_weights(model, champion, text, streams) * QUANTIZATION_STEP
    if len(corrections):
        weights = _fit_corrections(weights, streams, text, first_ngram_row)
    patch = entries.compute_new_word_patch()
    return replace(
        model, slots=apply_patch(slots, patch), rows=quantize_weights(weights), new_word_patch=patch
    )


def _create_trainer(
    examples: Examples, vocabulary: Vocabulary, character_ids: np.ndarray, row_count: int, seed: int
) -> Trainer:
    """The initial weights do not depend on the text, so that two models can be averaged."""
    rng, class_views = np.random.default_rng(seed), create_class_views()
    views = [*class_views, *create_word_list_views(vocabulary, character_ids), examples.usage_view]
    trainer = Trainer(
        np.zeros((row_count, HIDDEN_SIZE), np.float32), examples.text, examples.streams, views
    )
    weights, _, learning_rates, limits = trainer.parameters

    shape = len(character_ids), BLOCK_SIZES[CHARACTER], HIDDEN_SIZE
    codes = np.unique(character_ids, return_index=True)[1]  # Ids differ between models.
    character_rows = rng.standard_normal(shape, np.float32)[codes].reshape(-1, HIDDEN_SIZE)
    first_ngram_row = FIRST_CHARACTER_ROW + len(character_rows)
    weights[FIRST_CHARACTER_ROW:first_ngram_row] = _CHARACTER_INITIAL_STD * character_rows
    view_row_count = sum(view.group_count * BLOCK_SIZES[view.stream] for view in class_views)
    weights[row_count:][:view_row_count] = rng.normal(
        0, _CLASS_VIEW_INITIAL_STD, (view_row_count, HIDDEN_SIZE)
    )

    learning_rates[:] = _SHARED_LEARNING_RATE
    learning_rates[FIRST_LONG_FLAG_ROW:FIRST_CHARACTER_ROW] = _DEDICATED_LEARNING_RATE
    learning_rates[first_ngram_row:row_count] = _DEDICATED_LEARNING_RATE
    limits[FIRST_BIGRAM_CLASS_ROW:FIRST_LONG_FLAG_ROW] = limits[row_count:] = _MAX_VIEW_WEIGHT
    return trainer


def _fit_corrections(
    weights: np.ndarray, streams: np.ndarray, text: TrainingText, first_ngram_row: int
) -> np.ndarray:
    """Fine-tune the bigram and trigram rows of the corrections. Rarer n-grams take larger steps."""
    start = text.corrections_start
    corrections = TrainingText(text.codes[start:], text.starts[start:], 0)
    trainer = Trainer(weights, corrections, streams[start:])
    use_counts = np.bincount(streams[:, BIGRAM:BIGRAM_CLASS].ravel(), minlength=len(weights))
    accumulators = trainer.parameters.accumulators
    accumulators += use_counts + np.roll(use_counts, 1) + np.roll(use_counts, 2)
    accumulators[:first_ngram_row] = FROZEN_ACCUMULATOR
    return trainer.fit_weights(_CORRECTION_EPOCHS, np.random.default_rng(0), is_regularized=False)
