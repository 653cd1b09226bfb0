"""Reading, planning and collating training batches ahead of the training step."""

import multiprocessing
import os
import signal
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Executor, ProcessPoolExecutor, ThreadPoolExecutor
from dataclasses import dataclass, replace
from itertools import cycle, islice
from threading import Thread
from typing import NamedTuple

import numpy as np

from .batching import BatchPlanner
from .examples import Examples
from .layout import Arrays, Collator

_THREAD_PREFETCH_COUNT = 2
# A long queue keeps the GPU supplied while the processes read the next pool of shards.
_PROCESS_PREFETCH_COUNT = 192


class TrainingBatch(NamedTuple):
    arrays: Arrays
    character_count: int  # of all workers in this step


@dataclass(frozen=True)
class BatchStream:
    """One worker's batches from `first_step` on. Each depends only on the seed and its step."""

    examples: Examples
    collator: Collator
    planner: BatchPlanner
    epochs: float
    seed: int = 0
    rank: int = 0
    world_size: int = 1
    first_step: int = 0
    step_stride: int = 1

    def __iter__(self) -> Iterator[TrainingBatch]:
        steps = self.examples.plan_steps(
            self.collator, self.planner, self.epochs, self.seed, self.rank, self.world_size
        )
        selected_steps = islice(enumerate(steps), self.first_step, None, self.step_stride)
        for step, (pool, plan, character_count) in selected_steps:
            rng = np.random.default_rng([self.seed, step, self.rank])
            arrays = self.collator.collate(pool.take(plan.sentence_indices), plan.layout, rng)
            yield TrainingBatch(arrays, character_count)


def prefetch_batches(stream: BatchStream, process_count: int) -> Generator[TrainingBatch]:
    """Yield the stream's batches from processes that take turns, or with 0 from a thread."""
    if not process_count:
        return _prefetch([ThreadPoolExecutor(1)], iter(stream).__next__, _THREAD_PREFETCH_COUNT)
    # A fork would inherit the state of CUDA, Ray and S3 clients, none of which survives it.
    context = multiprocessing.get_context("spawn")
    substreams = [
        replace(stream, first_step=stream.first_step + index, step_stride=process_count)
        for index in range(process_count)
    ]
    executors = [
        ProcessPoolExecutor(1, context, _initialize_process, (substream,))
        for substream in substreams
    ]
    return _prefetch(executors, _get_next_batch, _PROCESS_PREFETCH_COUNT)


def _prefetch(
    executors: Sequence[Executor], get_batch: Callable[[], TrainingBatch], prefetch_count: int
) -> Generator[TrainingBatch]:
    futures = (executor.submit(get_batch) for executor in cycle(executors))
    try:
        pending = deque(islice(futures, prefetch_count))
        while True:
            yield pending.popleft().result()
            pending.append(next(futures))
    finally:
        for executor in executors:
            executor.shutdown(cancel_futures=True)


_process_batches: Iterator[TrainingBatch]


def _initialize_process(stream: BatchStream) -> None:
    global _process_batches
    _process_batches = iter(stream)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent handles Ctrl-C
    Thread(target=_exit_with_parent, daemon=True).start()


def _get_next_batch() -> TrainingBatch:
    return next(_process_batches)


def _exit_with_parent() -> None:
    """A pool's worker would otherwise wait for ever after its parent was killed."""
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)
