"""The epochs of training, with feature dropout, views and weight averaging.

A *view* groups the blocks of one stream, such as all characters that are frequent in names. Each
group has a block of its own during training, so that rare members share what the others have
learned. It is then added to each member's block, and inference reads only that sum.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ..text.packing import SPACE_CODE
from .adagrad import SPAN_LENGTH, Parameters, run_adagrad_epoch
from .features import (
    BIGRAM_CLASS,
    BLOCK_SIZES,
    CHARACTER,
    FIRST_BIGRAM_CLASS_ROW,
    FIRST_CHARACTER_ROW,
    FIRST_TRIGRAM_CLASS_ROW,
    PADDING_LENGTH,
    STREAM_COUNT,
    TRIGRAM_CLASS,
    WINDOWS,
)
from .model import HIDDEN_SIZE
from .ngram_classes import build_class_groupings
from .training_text import TrainingText

_FIRST_ROWS = {
    CHARACTER: FIRST_CHARACTER_ROW,
    BIGRAM_CLASS: FIRST_BIGRAM_CLASS_ROW,
    TRIGRAM_CLASS: FIRST_TRIGRAM_CLASS_ROW,
}
# By stream: the probability of dropping one row, and that of dropping a position together with its
# views. Dedicated n-gram rows are dropped most often, since new text has many unknown n-grams.
_ROW_DROPOUT_RATES = np.array([0.18, 0, 0, 0.15, 0.15, 0.1])
_POSITION_DROPOUT_RATES = np.array([0, 0.5, 0.6, 0.06, 0.06, 0])
_MASK_COUNT = 512  # per epoch


class View(NamedTuple):
    stream: int
    groups: np.ndarray  # by block of the stream
    group_count: int
    groups_by_position: np.ndarray | None = None  # if they differ between the folds


def create_class_views() -> list[View]:
    return [
        View(stream, groups, int(groups.max()) + 1)
        for stream, length in ((BIGRAM_CLASS, 2), (TRIGRAM_CLASS, 3))
        for groups in build_class_groupings(length)
    ]


class Trainer:
    """Trains a copy of `weights`. In `parameters`, the rows of the `views` follow those rows."""

    def __init__(
        self,
        weights: np.ndarray,
        text: TrainingText,
        streams: np.ndarray,
        views: Sequence[View] = (),
        has_centered_pairs: bool = True,
    ) -> None:
        self._text, self._pair_offset = text, 0.5 * has_centered_pairs
        self._model_row_count = row_count = len(weights)
        self._columns = np.empty((STREAM_COUNT + len(views), len(streams)), np.uint32)
        self._columns[:STREAM_COUNT] = streams.T
        self._view_blocks: list[tuple[int, np.ndarray]] = []
        for column, view in zip(self._columns[STREAM_COUNT:], views, strict=True):
            block_size, first_row = BLOCK_SIZES[view.stream], _FIRST_ROWS[view.stream]
            groups = view.groups_by_position
            if groups is None:
                blocks = (self._columns[view.stream].clip(first_row) - first_row) // block_size
                groups = view.groups[blocks]
            column[:] = row_count + groups.astype(np.uint32) * block_size
            self._view_blocks.append((view.stream, row_count + view.groups * block_size))
            row_count += view.group_count * block_size
        column_streams = np.array([*range(STREAM_COUNT), *(view.stream for view in views)])
        self._templates = np.array(
            [
                (column, offset, row)
                for column, stream in enumerate(column_streams)
                for row, offset in enumerate(WINDOWS[stream])
            ]
        )
        self._template_streams = column_streams[self._templates[:, 0]]
        self.parameters = Parameters.from_weights(
            np.pad(weights.astype(np.float32), [(0, row_count - len(weights)), (0, 0)])
        )

    def fit_weights(
        self,
        epoch_count: int,
        rng: np.random.Generator,
        start_positions: Sequence[int] = (0,),
        on_epoch: Callable[[int, float], None] = lambda epoch, loss: None,
        is_regularized: bool = True,
    ) -> np.ndarray:
        """Return the model's rows. An epoch covers the text after each of `start_positions`.

        `is_regularized` enables dropout, and averages the weights over the epochs.
        """
        text, weights = self._text, self.parameters.weights
        is_trainable = (text.codes != SPACE_CODE) & (np.roll(text.codes, 1) != SPACE_CODE)
        mean_weights = np.zeros_like(weights) if is_regularized else weights
        keep_masks = np.full((1, len(self._templates)), -1)
        for epoch in range(epoch_count):
            span_starts = [self._sample_span_starts(start, rng) for start in start_positions]
            loss = run_adagrad_epoch(
                self._columns,
                self._templates,
                self._sample_keep_masks(rng) if is_regularized else keep_masks,
                text.starts,
                is_trainable,
                rng.permutation(np.concatenate(span_starts)),
                self.parameters,
                self._pair_offset,
            )
            on_epoch(epoch + 1, loss)
            if is_regularized:  # Later epochs count for more.
                mean_weights += (weights - mean_weights) * (2 / (epoch + 2))
        return self._merge_views(mean_weights)

    def _sample_span_starts(self, start: int, rng: np.random.Generator) -> np.ndarray:
        """Return the starts of spans that cover the text from position `start`, at a random offset.

        The offset varies because the gap between two spans is not trained on.
        """
        start, end = start + PADDING_LENGTH, len(self._text.codes) - PADDING_LENGTH - 1
        span_starts = np.r_[start, np.arange(start + rng.integers(SPAN_LENGTH), end, SPAN_LENGTH)]
        return span_starts[span_starts < end]

    def _sample_keep_masks(self, rng: np.random.Generator) -> np.ndarray:
        """Return [_MASK_COUNT, templates], with one bit for each gap of a span."""

        def sample_bits(dropout_rates: np.ndarray, bit_count: int) -> np.ndarray:
            shape = _MASK_COUNT, len(dropout_rates), bit_count
            is_kept = rng.random(shape, np.float32) >= dropout_rates[:, None]
            return is_kept @ (1 << np.arange(bit_count))

        streams, shifts = self._template_streams, self._templates[:, 1] + PADDING_LENGTH
        position_bits = sample_bits(_POSITION_DROPOUT_RATES, SPAN_LENGTH + 2 * PADDING_LENGTH)
        row_bits = sample_bits(_ROW_DROPOUT_RATES[streams], SPAN_LENGTH + 1)
        return np.ascontiguousarray(position_bits[:, streams] >> shifts & row_bits)

    def _merge_views(self, weights: np.ndarray) -> np.ndarray:
        merged = weights[: self._model_row_count].copy()
        for stream, blocks in self._view_blocks:
            rows = weights[blocks[:, None] + np.arange(BLOCK_SIZES[stream])].reshape(
                -1, HIDDEN_SIZE
            )
            merged[_FIRST_ROWS[stream] :][: len(rows)] += rows
        return merged
