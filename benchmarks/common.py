"""Timing functions and test text shared by the benchmarks."""

import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from cwsflow.model.files.raw import read_raw_text
from cwsflow.model.text.packing import decode, encode

_IDEOGRAPHS = np.arange(0x4E00, 0x9FA6)


def measure_best_times(
    round_count: int, *jobs: Callable[[], object], clock: Callable[[], float] = time.perf_counter
) -> list[float]:
    """Return the shortest time of each job, in seconds, over `round_count` rounds.

    The jobs are interleaved, so that a temporary slowdown of the machine affects all of them.
    """
    best_seconds = [float("inf")] * len(jobs)
    for _ in range(round_count):
        for index, job in enumerate(jobs):
            start = clock()
            job()
            best_seconds[index] = min(best_seconds[index], clock() - start)
    return best_seconds


def print_comparison(
    name: str,
    character_count: int,
    candidate_seconds: float,
    baseline_seconds: float,
    note: str = "",
) -> None:
    candidate_rate = character_count / candidate_seconds
    baseline_rate = character_count / baseline_seconds
    rates = f"{candidate_rate:>12,.0f} against {baseline_rate:>10,.0f} characters/s"
    print(f"{name:<30}{rates}: {baseline_seconds / candidate_seconds:6.2f}x  {note}", flush=True)


def create_reference_crf(crf: Any) -> Any:
    """Return a pytorch-crf `CRF` that shares the parameters of `crf`."""
    import torchcrf

    reference_crf = torchcrf.CRF(4, batch_first=True)
    reference_crf.load_state_dict(crf.state_dict(keep_vars=True), assign=True)
    return reference_crf


def read_text(paths: Sequence[Path]) -> str:
    return "".join(block for path in paths for block in read_raw_text(path))


def generate_permuted_copies(text: str, character_count: int) -> Iterator[str]:
    """Yield copies of `text` until they total at least `character_count` non-space characters.

    Each copy after the first has its ideographs permuted, so that the vocabulary grows.
    """
    codes = encode(text)
    code_mapping = np.arange(0x110000, dtype=np.uint32)
    rng = np.random.default_rng(0)
    used_ideographs = np.intersect1d(codes, _IDEOGRAPHS)
    for _ in range(-(-character_count // len("".join(text.split())))):
        yield decode(code_mapping[codes])
        code_mapping[used_ideographs] = rng.permutation(used_ideographs)
