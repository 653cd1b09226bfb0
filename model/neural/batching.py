"""Batch planning: pack sentences into rows, then group rows of similar length into batches."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..native.kernels import kernel
from .layout import BatchLayout, Collator

# 256 tokens hold the longest sentence and its two special tokens.
_GPU_ROW_LENGTH = 256
# Attention over a whole row is a visible cost on a CPU. A longer sentence gets its own row.
_CPU_ROW_LENGTH = 64
# The fixed row lengths where rows cannot be shared. Each costs one CUDA graph.
_UNSHARED_ROW_LENGTHS = (*range(8, 64, 8), *range(64, 128, 16), *range(128, 257, 32))
_CAPACITY_MARGIN = 1.05  # over the mean item count of a full batch
_CAPACITY_MULTIPLE = 64
# Length noise that gives a row other neighbours in each epoch.
_LENGTH_JITTER = 2
# Copies of one correction spread over at least this many batches, and this fraction of all.
_MIN_SPREAD_BATCHES, _MIN_SPREAD_FRACTION = 30, 1 / 8


class BatchPlan(NamedTuple):
    sentence_indices: np.ndarray
    layout: BatchLayout


@dataclass(frozen=True)
class BatchPlanner:
    """Assigns every sentence to exactly one batch of at most `token_budget` padded tokens.

    Sentences share rows of up to `shared_row_length` tokens; with 0, each has its own row. If
    `row_lengths` is not empty, a batch is padded to one of these lengths, to a full number of rows
    and to `capacities`, so the batches have at most `len(row_lengths)` shapes. Only a row that
    exceeds the budget or a capacity by itself makes a larger batch.
    """

    token_budget: int
    shared_row_length: int = 0
    row_lengths: tuple[int, ...] = ()
    capacities: tuple[int, ...] | None = None

    @classmethod
    def from_collator(
        cls, collator: Collator, token_budget: int, is_gpu: bool, has_fixed_shapes: bool = False
    ) -> "BatchPlanner":
        has_fixed_shapes = has_fixed_shapes and collator.can_fix_shapes
        if not collator.can_share_rows:
            return cls(token_budget, 0, _UNSHARED_ROW_LENGTHS if has_fixed_shapes else ())
        if has_fixed_shapes:
            return cls(token_budget, _GPU_ROW_LENGTH, (_GPU_ROW_LENGTH,))
        return cls(token_budget, min(token_budget, _GPU_ROW_LENGTH if is_gpu else _CPU_ROW_LENGTH))

    def fit_capacities(self, token_counts: np.ndarray, item_counts: np.ndarray) -> "BatchPlanner":
        """Return a planner whose capacities hold a typical batch of these sentences."""
        token_count = max(self.token_budget, self.shared_row_length)
        expected = item_counts.sum(0) / token_counts.sum() * token_count * _CAPACITY_MARGIN
        capacities = (expected // _CAPACITY_MULTIPLE + 1).astype(int) * _CAPACITY_MULTIPLE
        return replace(self, capacities=tuple(capacities.tolist()))

    def plan_batches(
        self,
        token_counts: np.ndarray,
        item_counts: np.ndarray | None = None,
        rng: np.random.Generator | None = None,
        is_correction: np.ndarray | None = None,
    ) -> list[BatchPlan]:
        """Return batches in order of row length. `item_counts` is needed only with capacities."""
        if not len(token_counts):
            return []
        token_counts = token_counts.astype(np.int64)
        order = np.arange(len(token_counts)) if rng is None else rng.permutation(len(token_counts))
        rows, columns = _pack_rows(token_counts, order, self.shared_row_length)
        used_lengths = np.bincount(rows, token_counts).astype(np.int64)
        sort_keys = used_lengths.astype(float)
        if rng is not None:
            if is_correction is not None:
                self._spread_corrections(sort_keys, np.unique(rows[is_correction]), rng)
            sort_keys += rng.uniform(0, _LENGTH_JITTER, len(sort_keys))
        row_order = np.argsort(sort_keys, kind="stable")
        rows = np.argsort(row_order)[rows]
        row_lengths = self._round_row_lengths(used_lengths[row_order])
        capacities = np.array(self.capacities or (), np.int64)
        row_items = np.zeros((len(row_order), len(capacities)), np.int64)
        if item_counts is not None and self.capacities:
            np.add.at(row_items, rows, item_counts)

        row_bounds = _find_batch_bounds(row_lengths, row_items, self.token_budget, capacities)
        by_row = np.argsort(rows, kind="stable")
        batches = np.split(by_row, np.searchsorted(rows[by_row], row_bounds[1:-1]))
        plans = []
        for indices, (first, end) in zip(batches, pairwise(row_bounds.tolist()), strict=True):
            row_length = int(row_lengths[first:end].max())
            row_count = max(end - first, self.token_budget // row_length if self.row_lengths else 0)
            starts = (rows[indices] - first) * row_length + columns[indices]
            layout = BatchLayout(
                row_count, row_length, starts, self._grow_capacities(row_items[first])
            )
            plans.append(BatchPlan(indices, layout))
        return plans

    def _round_row_lengths(self, used_lengths: np.ndarray) -> np.ndarray:
        choices = np.array([*self.row_lengths, 0])
        return np.maximum(choices[np.searchsorted(choices[:-1], used_lengths)], used_lengths)

    def _grow_capacities(self, item_counts: np.ndarray) -> tuple[int, ...] | None:
        """Double each capacity until it holds one row's `item_counts`."""
        if self.capacities is None:
            return None
        return tuple(
            capacity << (max(count - 1, 0) // capacity).bit_length()
            for capacity, count in zip(self.capacities, item_counts.tolist(), strict=True)
        )

    def _spread_corrections(
        self, sort_keys: np.ndarray, correction_rows: np.ndarray, rng: np.random.Generator
    ) -> None:
        """Give each correction row the key of a random, somewhat longer ordinary row.

        The copies of a correction have one length, so they would otherwise fill one batch.
        """
        ordinary_keys = np.sort(np.delete(sort_keys, correction_rows))
        if not len(ordinary_keys):
            return
        token_totals = np.cumsum(ordinary_keys)
        spread = max(
            _MIN_SPREAD_BATCHES * self.token_budget, _MIN_SPREAD_FRACTION * token_totals[-1]
        )
        spread = min(spread, token_totals[-1])
        # Positions in the sorted ordinary rows, counted in tokens.
        starts = np.r_[0, token_totals][np.searchsorted(ordinary_keys, sort_keys[correction_rows])]
        targets = starts.clip(max=token_totals[-1] - spread) + rng.uniform(0, spread, len(starts))
        sort_keys[correction_rows] = ordinary_keys[np.searchsorted(token_totals[:-1], targets)]


@kernel
def _pack_rows(
    token_counts: np.ndarray, order: np.ndarray, row_length: int
) -> tuple[np.ndarray, np.ndarray]:
    """Best-fit bin packing in the given order. Returns each sentence's row and first column."""
    rows, columns = np.zeros((2, len(order)), np.int64)
    # The open rows form one linked stack for each number of free tokens.
    stack_tops, next_rows = np.full(row_length + 1, -1), np.empty(len(order), np.int64)
    row_count = 0
    for sentence in order:
        free = token_counts[sentence]
        while free < row_length and stack_tops[free] < 0:
            free += 1
        if free < row_length:
            row = stack_tops[free]
            stack_tops[free] = next_rows[row]
        else:
            row, free = row_count, row_length
            row_count += 1
        rows[sentence], columns[sentence] = row, row_length - free
        free -= token_counts[sentence]
        if free > 0:
            next_rows[row], stack_tops[free] = stack_tops[free], row
    return rows, columns


@kernel
def _find_batch_bounds(
    row_lengths: np.ndarray, row_items: np.ndarray, token_budget: int, capacities: np.ndarray
) -> np.ndarray:
    """Start a new batch at each row that would exceed `token_budget` or one of `capacities`."""
    bounds, max_length = [0], 0
    totals = np.zeros(len(capacities), np.int64)
    for row in range(len(row_lengths)):
        max_length = max(max_length, row_lengths[row])
        is_full = max_length * (row - bounds[-1] + 1) > token_budget
        for item in range(len(capacities)):
            totals[item] += row_items[row, item]
            is_full |= totals[item] > capacities[item]
        if is_full and row > bounds[-1]:
            bounds.append(row)
            max_length = row_lengths[row]
            for item in range(len(capacities)):
                totals[item] = row_items[row, item]
    bounds.append(len(row_lengths))
    return np.array(bounds)
