"""Reduce prediction churn by interpolating between the champion's weights and new weights.

Two training runs on nearly the same text differ mostly by noise. So each nightly run trains a
model from scratch, and moves the champion's weights only part of the way towards it. An error
cannot persist, since the champion's contribution decays with each run.
"""

import zlib

import numpy as np

from ..text.packing import NEWLINE_CODE, SPACE_CODE
from .features import BIGRAM, BLOCK_SIZES, CHARACTER, FIRST_CHARACTER_ROW, TRIGRAM
from .model import FastModel
from .training_text import TrainingText, compute_streams

# The streams whose rows belong to one string, and so have different indices in each model.
_DEDICATED_STREAMS = (CHARACTER, BIGRAM, TRIGRAM)
# A row's step size is the new model's fraction of the interpolated weights, from 0 to 1.
_MIN_STEP_SIZE = 0.06
_STEP_PER_ACCURACY_GAIN = 100  # A gain of one gap in a hundred replaces the champion entirely.
_STEP_PER_CORRECTED_FRACTION = 2


def interpolate_weights(
    new_model: FastModel, champion: FastModel, text: TrainingText, streams: np.ndarray
) -> np.ndarray:
    """Return weights between those of `champion` and `new_model`, in the latter's row order.

    `streams` holds the features of `text` for `new_model`.
    """
    champion_rows = _match_champion_rows(champion, text, streams, len(new_model.rows))
    step_sizes = _compute_step_sizes(new_model, champion, text, streams)
    step_sizes = np.where(champion_rows < 0, 1, step_sizes)[:, None]
    weights = step_sizes * new_model.rows + (1 - step_sizes) * champion.rows[champion_rows]
    # Rounding is stochastic. Otherwise a weight that should move by less than 0.5 would never move.
    rng = np.random.default_rng(zlib.crc32(champion.rows.data))
    return np.floor(weights + rng.random(weights.shape)).astype(np.float32)


def _match_champion_rows(
    champion: FastModel, text: TrainingText, streams: np.ndarray, row_count: int
) -> np.ndarray:
    """For each row, return the champion's row that is read at the same positions, or -1."""
    champion_ids = text.to_character_ids(champion.character_ids)
    champion_streams = compute_streams(champion_ids, champion.pilots, champion.slots)
    champion_rows = np.full(row_count, -1)
    champion_rows[:FIRST_CHARACTER_ROW] = np.arange(FIRST_CHARACTER_ROW)
    for stream in _DEDICATED_STREAMS:
        is_shared = (streams[:, stream] > 0) & (champion_streams[:, stream] > 0)
        for row in range(BLOCK_SIZES[stream]):
            champion_rows[streams[is_shared, stream] + row] = (
                champion_streams[is_shared, stream] + row
            )
    return champion_rows


def _compute_step_sizes(
    new_model: FastModel, champion: FastModel, text: TrainingText, streams: np.ndarray
) -> np.ndarray:
    """Return each row's step size, which grows with its uses near errors that `new_model` fixes."""
    codes = np.where(text.codes == SPACE_CODE, NEWLINE_CODE, text.codes)
    is_new_correct, is_champion_correct = (
        model.predict_word_starts(codes) == text.starts for model in (new_model, champion)
    )
    accuracy_gain = max(0, is_new_correct.mean() - is_champion_correct.mean())
    base_step_size = _MIN_STEP_SIZE + _STEP_PER_ACCURACY_GAIN * accuracy_gain
    is_near_fix = np.convolve(is_new_correct & ~is_champion_correct, np.ones(3), "same") > 0
    step_sizes = np.full(len(new_model.rows), base_step_size)
    for stream in _DEDICATED_STREAMS:
        use_counts = np.bincount(streams[:, stream])
        corrected_fractions = np.bincount(streams[:, stream], is_near_fix) / np.maximum(
            use_counts, 1
        )
        for row in range(BLOCK_SIZES[stream]):
            step_sizes[row : row + len(use_counts)] += (
                _STEP_PER_CORRECTED_FRACTION * corrected_fractions
            )
    return step_sizes.clip(max=1)
