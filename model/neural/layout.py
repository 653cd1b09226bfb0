"""The layout of a batch: a grid of token rows, in which a row may hold several sentences.

This module does not import torch, so a process that only collates batches starts quickly.
"""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from ..text.packing import lengths_to_offsets
from ..text.tables import get_sentence_lengths

Arrays = dict[str, np.ndarray]
IGNORED_LABEL = -100  # torch's cross-entropy skips this label by default


@dataclass(frozen=True)
class BatchLayout:
    """The positions of one batch's sentences in its grid of `row_count` by `row_length` tokens.

    `sentence_starts` holds each sentence's first index in the flattened grid. `capacities` holds
    the padded size of each list that `Collator.count_items` counts, or None for no padding.
    """

    row_count: int
    row_length: int
    sentence_starts: np.ndarray
    capacities: tuple[int, ...] | None = None

    @classmethod
    def from_token_counts(cls, token_counts: np.ndarray) -> "BatchLayout":
        """Give every sentence its own row."""
        row_length = int(token_counts.max())
        return cls(len(token_counts), row_length, np.arange(len(token_counts)) * row_length)

    @property
    def token_count(self) -> int:
        return self.row_count * self.row_length

    def get_indices(self, lengths: np.ndarray, offset: int = 0) -> np.ndarray:
        """Return the flat index of `lengths[i]` tokens from `offset` on in each sentence i."""
        return concatenate_ranges(self.sentence_starts + offset, lengths)

    def scatter_values(self, indices: np.ndarray, values: np.ndarray, fill: int = 0) -> np.ndarray:
        """Return a grid with `values` at the flat `indices`, and `fill` elsewhere."""
        grid = np.full(self.token_count, fill, values.dtype)
        grid[indices] = values
        return grid.reshape(self.row_count, self.row_length)


class Collator:
    """Converts sentences to a network's input arrays. It is pickled for a collation process."""

    special_token_count = 0  # tokens that each sentence takes in addition to its characters
    can_share_rows = False  # whether the network isolates the sentences of one row
    can_fix_shapes = True  # whether array shapes depend on the layout alone

    def count_tokens(self, sentences: pa.Table) -> np.ndarray:
        return get_sentence_lengths(sentences).astype(np.int64) + self.special_token_count

    def count_items(self, sentences: pa.Table) -> np.ndarray:
        """Return [sentences, lists]: upper bounds on the entries of each variable-length list."""
        return np.zeros((len(sentences), 0), np.int64)

    def collate(
        self, sentences: pa.Table, layout: BatchLayout, rng: np.random.Generator | None = None
    ) -> Arrays:
        """Return the input arrays. With `rng`, add the labels and the noise of training."""
        raise NotImplementedError


def concatenate_ranges(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Return `range(start, start + length)` for every pair, as one array."""
    offsets = lengths_to_offsets(lengths)
    return np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], lengths)


def pad_sequences(values: np.ndarray, lengths: np.ndarray, fill: int = 0) -> np.ndarray:
    """Convert concatenated sequences to an int64 [sequences, longest] grid."""
    layout = BatchLayout.from_token_counts(lengths)
    return layout.scatter_values(layout.get_indices(lengths), values.astype(np.int64), fill)


def pad_to_capacity(values: np.ndarray, capacity: int, fill: int = 0) -> np.ndarray:
    padded = np.full((capacity, *values.shape[1:]), fill, values.dtype)
    padded[: len(values)] = values
    return padded
