"""The order of training: shuffled pools of sentences, with equal step counts for all workers."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import count
from math import ceil
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ..text.tables import get_sentence_lengths
from .batching import BatchPlan, BatchPlanner
from .layout import Collator

# Sentences are shuffled among this many characters at once, which bounds a worker's memory.
_POOL_CHARACTERS = 4_000_000
# A training sees each correction MAX_CORRECTION_COPIES times, unless the copies would exceed both
# _CORRECTION_ALLOWANCE characters and _MAX_CORRECTION_FRACTION of the training's text.
_MIN_CORRECTION_COPIES, MAX_CORRECTION_COPIES = 3, 30
_CORRECTION_ALLOWANCE = 5000
_MAX_CORRECTION_FRACTION = 0.25
_MAX_COPIES_PER_BATCH = 2


class PlannedStep(NamedTuple):
    pool: pa.Table
    plan: BatchPlan  # of this worker
    character_count: int  # of all workers, without corrections


@dataclass(frozen=True)
class Examples:
    """Training sentences, as picklable functions that each read one shard."""

    shard_readers: Sequence[Callable[[], pa.Table]]
    character_count: int
    corrections: pa.Table | None = None  # repeated among the other sentences

    @classmethod
    def from_table(cls, table: pa.Table) -> "Examples":
        return cls([partial(pa.concat_tables, [table])], int(get_sentence_lengths(table).sum()))

    def plan_steps(
        self,
        collator: Collator,
        planner: BatchPlanner,
        epochs: float,
        seed: int,
        rank: int = 0,
        world_size: int = 1,
    ) -> Iterator[PlannedStep]:
        """Yield the steps of one worker indefinitely. `epochs` only scales the corrections."""
        for epoch in count():
            rng = np.random.default_rng([seed, epoch])
            shard_order = rng.permutation(len(self.shard_readers))
            for pool in _merge_into_pools(self.shard_readers[index]() for index in shard_order):
                lengths = get_sentence_lengths(pool)
                pool = self._append_corrections(pool, epochs, planner.token_budget, rng)
                is_correction = np.arange(len(pool)) >= len(lengths)
                lengths = np.pad(lengths, (0, len(pool) - len(lengths)))
                token_counts, item_counts = collator.count_tokens(pool), None
                if planner.row_lengths:
                    item_counts = collator.count_items(pool)
                    if planner.capacities is None:  # the first pool fixes them for the whole run
                        planner = planner.fit_capacities(token_counts, item_counts)
                plans = planner.plan_batches(token_counts, item_counts, rng, is_correction)
                sizes = [int(lengths[plan.sentence_indices].sum()) for plan in plans]
                order = rng.permutation(len(plans))
                for first in range(0, len(order), world_size):
                    # A worker without a batch would block the others, so the last step wraps.
                    plan = plans[order[(first + rank) % len(order)]]
                    character_count = sum(sizes[index] for index in order[first:][:world_size])
                    yield PlannedStep(pool, plan, character_count)

    def _append_corrections(
        self, pool: pa.Table, epochs: float, token_budget: int, rng: np.random.Generator
    ) -> pa.Table:
        """Append the pool's fraction of the copies that the whole training gets."""
        if self.corrections is None or not len(self.corrections):
            return pool
        pool_characters = get_sentence_lengths(pool).sum()
        total_characters = self.character_count * epochs
        allowance = max(_CORRECTION_ALLOWANCE, _MAX_CORRECTION_FRACTION * total_characters)
        total_copies = np.clip(
            allowance / get_sentence_lengths(self.corrections).sum(),
            _MIN_CORRECTION_COPIES,
            MAX_CORRECTION_COPIES,
        )
        expected_copies = min(
            total_copies * pool_characters / total_characters,
            _MAX_COPIES_PER_BATCH * ceil(pool_characters / token_budget),
        )
        # Rounding at random keeps the expected number of copies.
        copy_counts = (expected_copies + rng.random(len(self.corrections))).astype(int)
        copies = self.corrections.take(np.repeat(np.arange(len(copy_counts)), copy_counts))
        return pa.concat_tables([pool, copies]).combine_chunks()


def _merge_into_pools(tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
    pool: list[pa.Table] = []
    character_count = 0
    for table in tables:
        pool.append(table)
        character_count += int(get_sentence_lengths(table).sum())
        if character_count >= _POOL_CHARACTERS:
            yield pa.concat_tables(pool).combine_chunks()
            pool, character_count = [], 0
    if character_count:
        yield pa.concat_tables(pool).combine_chunks()
