"""Exact accessor variety (Feng et al. 2004) for text of any size.

A run is a span of text delimited by white space or punctuation. The left variety of an n-gram is
the number of distinct characters that precede it, plus the number of distinct runs that start with
it. The right variety is defined symmetrically. The accessor variety is the smaller of the two.

Each chunk of text is converted to a sorted file of windows. A key range of these files contains
every occurrence of its n-grams, except for the few n-grams at its two ends. The partial counts of
those are merged afterwards.
"""

import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa

from ..files.access import translate_os_errors
from ..sorting.external import (
    KeyRange,
    Mapper,
    SortedFile,
    Storage,
    plan_key_ranges,
    premerge_files,
    write_sorted_file,
)
from ..sorting.records import sort_records
from ..text.characters import get_character_flags
from ..text.packing import encode
from ..threads import map_in_threads
from .ngram_records import (
    build_prefix_masks,
    build_windows,
    find_run_end,
    get_characters_at,
    scan_windows,
    unpack_left_neighbors_and_counts,
)
from .settings import NgramSettings

NGRAM_SCHEMA = pa.schema(
    [("ngram", pa.string()), *((name, pa.int64()) for name in ("count", "left", "right", "av"))]
)
THREAD_CHARACTERS = 2_000_000
# A ranked record's first field is ~(accessor variety << _COUNT_BITS | count), and its last field is
# left variety << _VARIETY_BITS | right variety.
_COUNT_BITS = 34
_VARIETY_BITS = 32
_ROWS_PER_TABLE = 1 << 19


@dataclass
class _PartialCounts:
    """The mergeable statistics of an n-gram whose windows can span several key ranges."""

    count: int = 0
    run_start_count: int = 0
    run_end_count: int = 0
    left_neighbors: set[int] = field(default_factory=set)
    right_neighbors: set[int] = field(default_factory=set)

    @classmethod
    def from_windows(cls, windows: np.ndarray, length: int) -> "_PartialCounts":
        left_codes, counts = unpack_left_neighbors_and_counts(windows)
        histograms = np.bincount(left_codes), np.bincount(get_characters_at(windows, length))
        neighbors = (set(np.flatnonzero(histogram[1:]).tolist()) for histogram in histograms)
        return cls(int(counts.sum()), int(histograms[0][0]), int(histograms[1][0]), *neighbors)

    def merge_from(self, other: "_PartialCounts") -> None:
        self.count += other.count
        self.run_start_count += other.run_start_count
        self.run_end_count += other.run_end_count
        self.left_neighbors |= other.left_neighbors
        self.right_neighbors |= other.right_neighbors

    def get_statistics(self) -> tuple[int, int, int]:
        """Return the count, the left variety and the right variety."""
        return (
            self.count,
            self.run_start_count + len(self.left_neighbors),
            self.run_end_count + len(self.right_neighbors),
        )


_PartialCountsByKey = dict[tuple[int, ...], _PartialCounts]


def write_windows(
    storage: Storage,
    name: str,
    max_len: int,
    added_codes: np.ndarray,
    removed_codes: np.ndarray | None = None,
) -> SortedFile:
    """Write a sorted file of windows. Those of `removed_codes` have negative counts."""
    windows = build_windows(added_codes, max_len)
    if removed_codes is not None and len(removed_codes):
        windows = np.concatenate([windows, build_windows(removed_codes, max_len, -1)])
    return write_sorted_file(storage, name, sort_records(windows))


def count_ngrams_in_windows(
    storage: Storage,
    map_jobs: Mapper,
    files: Sequence[SortedFile],
    settings: NgramSettings,
    scratch_directory: str,
    index_prefix: str | None = None,
) -> tuple[list[SortedFile], list[str]]:
    """Count the n-grams in `files`. Return files of ranked n-grams, and names of merged files.

    The merged windows are written only if `index_prefix` is set, under names with that prefix.
    """
    jobs = [
        (
            key_range,
            f"{scratch_directory}/ranked-{index}",
            index_prefix and f"{index_prefix}-{index}",
        )
        for index, key_range in enumerate(plan_key_ranges(files))
    ]
    results = map_jobs("Count accessor variety", partial(_count_range, storage, settings), jobs)
    totals: _PartialCountsByKey = {}
    for _, partial_counts in results:
        for key, counts in partial_counts.items():
            totals.setdefault(key, _PartialCounts()).merge_from(counts)
    ranked_files = [file for file, _ in results]
    if totals:
        keys = np.array(list(totals), np.uint64)
        statistics = np.array([total.get_statistics() for total in totals.values()])
        is_frequent = statistics[:, 0] >= settings.min_count
        mask = is_frequent & (statistics[:, 1:].min(1) >= settings.min_av)
        records = _build_ranked_records(keys[mask], statistics[mask])
        ranked_files.append(write_sorted_file(storage, f"{scratch_directory}/ends", records))
    return ranked_files, [name for _, _, name in jobs if name]


def read_ngram_tables(
    storage: Storage, ranked_files: Sequence[SortedFile], max_len: int, max_count: int | None = None
) -> Iterator[pa.Table]:
    """Yield the first `max_count` n-grams, by descending variety, descending count, then text."""
    yield NGRAM_SCHEMA.empty_table()
    remaining = sum(file.record_count for file in ranked_files) if max_count is None else max_count
    for key_range in plan_key_ranges(ranked_files, records_per_range=_ROWS_PER_TABLE):
        if remaining > 0:
            records = key_range.read(storage)[:remaining]
            remaining -= len(records)
            codes = np.stack(
                [get_characters_at(records[:, 1:], position) for position in range(max_len)], axis=1
            )
            variety, count = np.divmod(~records[:, 0], 1 << _COUNT_BITS)
            side_varieties = np.divmod(records[:, -1], 1 << _VARIETY_BITS)
            ngrams = pa.array(codes.view(f"<U{max_len}").reshape(-1), pa.string())
            yield pa.table([ngrams, count, *side_varieties, variety], schema=NGRAM_SCHEMA)


def count_ngrams_in_text(
    blocks: Iterable[str],
    settings: NgramSettings,
    report_progress: Callable[[str, float], None] = lambda stage, fraction: None,
) -> pa.Table:
    """Count the n-grams of `blocks` in this process. Each block consists of complete lines."""

    def map_jobs(stage: str, function: Callable[[Any], Any], jobs: Sequence[Any]) -> list[Any]:
        results = []
        for result in map_in_threads(function, jobs):
            results.append(result)
            report_progress(stage, len(results) / len(jobs))
        return results

    with (
        tempfile.TemporaryDirectory(prefix="cwsflow-") as scratch_directory,
        translate_os_errors(scratch_directory),
    ):
        storage = _LocalStorage(scratch_directory)

        def write_chunk(job: tuple[int, np.ndarray]) -> SortedFile:
            return write_windows(storage, f"windows-{job[0]}", settings.max_len, job[1])

        files = list(map_in_threads(write_chunk, enumerate(_rechunk_blocks(map(encode, blocks)))))
        files = premerge_files(storage, map_jobs, files, ".")
        ranked_files, _ = count_ngrams_in_windows(storage, map_jobs, files, settings, ".")
        return pa.concat_tables(read_ngram_tables(storage, ranked_files, settings.max_len))


@dataclass(frozen=True)
class _LocalStorage:
    uri: str

    def open(self, name: str) -> BinaryIO:
        return Path(self.uri, name).open("rb")

    def create(self, name: str) -> BinaryIO:
        return Path(self.uri, name).open("wb")


def _count_range(
    storage: Storage, settings: NgramSettings, job: tuple[KeyRange, str, str | None]
) -> tuple[SortedFile, _PartialCountsByKey]:
    key_range, ranked_name, merged_name = job
    windows, masks = key_range.read(storage), build_prefix_masks(settings.max_len)
    if merged_name:
        write_sorted_file(storage, merged_name, windows)
    ngrams, partial_ngrams = scan_windows(
        windows, settings.max_len, settings.min_count, settings.min_av
    )
    keys = windows[ngrams[:, 0], :-2] & masks[ngrams[:, 1]]
    partial_counts = {
        tuple(windows[start, :-2] & masks[length]): _PartialCounts.from_windows(
            windows[start:end], length
        )
        for start, end, length in partial_ngrams.tolist()
    }
    records = _build_ranked_records(keys, ngrams[:, 2:])
    return write_sorted_file(storage, ranked_name, records), partial_counts


def _build_ranked_records(keys: np.ndarray, statistics: np.ndarray) -> np.ndarray:
    count, left, right = statistics.T.astype(np.uint64)
    rank = ~(np.minimum(left, right) << _COUNT_BITS | count)
    return sort_records(np.column_stack([rank, keys, left << _VARIETY_BITS | right]))


def _rechunk_blocks(blocks: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    """Regroup blocks of complete lines into chunks of about THREAD_CHARACTERS, at run ends."""
    pending_blocks: list[np.ndarray] = []
    size = 0
    for block in blocks:
        while size + len(block) >= THREAD_CHARACTERS:
            end = find_run_end(block, get_character_flags(), THREAD_CHARACTERS - size)
            yield np.concatenate([*pending_blocks, block[:end]])
            pending_blocks, size, block = [], 0, block[end:]
        pending_blocks.append(block)
        size += len(block)
    if size:
        yield np.concatenate(pending_blocks)
