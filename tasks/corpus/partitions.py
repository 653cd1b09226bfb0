"""Divide a raw corpus into partitions that workers read directly.

A scan reads each file split once. It detects input errors before the expensive work starts, and
computes each split's digest and first row. A split that is too long for one task, or that workers
cannot access, is copied to storage as one or more files.
"""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from ...conf.settings import ReadingSettings
from ...model.errors import FileError, InputError, to_printable
from ...model.files.access import is_file
from ...model.files.file_splits import FileSplit, split_file, to_file_split
from ...model.files.paths import InputPath, expand_single_path
from ...model.files.raw import TEXT_COLUMN, Block, read_raw_blocks
from ...model.files.tables import infer_block_schema, merge_schemas
from ..data.grouping import group_by_size
from ..runtime.context import Runtime
from ..runtime.progress import report_progress
from ..runtime.storage import Store, compute_cache_key

_STAGE = "Scan the corpus"
_BYTES_PER_CHARACTER = 3
_SCAN_JOB_BYTES = 1 << 24
_MAX_PARTITIONS_PER_SPLIT = 3  # a file split with more text than this many partitions is divided


@dataclass(frozen=True)
class ScanOptions:
    """How a job reads and partitions its input."""

    reading: ReadingSettings
    partition_characters: int
    keep_records: bool = False
    infer_schema: bool = False
    allow_nul: bool = False

    def to_key(self) -> dict[str, object]:
        return {
            "reading": self.reading,
            "part_characters": self.partition_characters,
            "keep_records": self.keep_records,
            "find_schema": self.infer_schema,
            "allow_nul": self.allow_nul,
        }

    @property
    def column(self) -> str:
        return self.reading.column or TEXT_COLUMN

    def read_blocks(self, file_split: FileSplit, keep_records: bool) -> Iterator[Block]:
        encoding = file_split.encoding or self.reading.encoding
        yield from read_raw_blocks(file_split, encoding, self.column, keep_records, self.allow_nul)
        if not file_split.is_available():
            raise FileError(file_split, None, "the file changed while it was being read")


class RowRange(NamedTuple):
    """Consecutive rows of one input file. `file_split` refers to that file or to a copy of them."""

    file_split: FileSplit
    first_row: int
    row_count: int
    character_count: int
    has_records: bool


@dataclass(frozen=True)
class Partition:
    """The input of one task."""

    number: int
    options: ScanOptions
    row_ranges: list[RowRange]

    @property
    def character_count(self) -> int:
        return sum(row_range.character_count for row_range in self.row_ranges)

    def read_blocks(self) -> Iterator[Block]:
        for file_split, row, _, _, has_records in self.row_ranges:
            keep_records = self.options.keep_records and has_records
            for block in self.options.read_blocks(file_split, keep_records):
                yield block._replace(origin=(to_printable(file_split), row))
                row += block.lines.count("\n")

    def read_text(self) -> str:
        return "".join(block.lines for block in self.read_blocks())


@dataclass(frozen=True)
class RawCorpus:
    key: str  # depends on the files' names and content, and on the scan options
    partitions: list[Partition]
    schema: pa.Schema


class _ScanResult(NamedTuple):
    digest: str
    row_ranges: list[RowRange]  # `first_row` is relative to the start of the file split
    schema: pa.Schema


def check_corpus(reading: ReadingSettings, files: Sequence[InputPath]) -> None:
    """Reject pipes, and read the first block to detect a wrong column or encoding early."""
    if not files:
        raise InputError("specify at least one file of raw text")
    for path in files:
        if isinstance(path, Path) and not is_file(path):
            raise FileError(path, None, "workers cannot read a pipe: save it as a file")
    next(read_raw_blocks(files[0], reading.encoding, reading.column, False), None)


def scan_corpus(
    runtime: Runtime, options: ScanOptions, files: Sequence[InputPath], scratch: Store
) -> RawCorpus:
    """Validate and partition `files`. Any copies of file splits are written to `scratch`."""
    split_bytes = _BYTES_PER_CHARACTER * options.partition_characters
    file_splits = [
        split for path in files for split in split_file(path, split_bytes, options.reading.encoding)
    ]
    unique_splits = list(dict.fromkeys(file_splits))
    split_sizes = [split_bytes if split.span else split.signature[0] for split in unique_splits]
    jobs = list(group_by_size(unique_splits, split_sizes, _SCAN_JOB_BYTES))
    if runtime.cluster.are_visible_to_workers(list({str(split.path) for split in file_splits})):
        job_results = runtime.cluster.map(
            _STAGE, partial(_scan_file_splits, options, scratch, False), jobs
        )
    else:
        job_results = []
        for job in jobs:
            job_results.append(_scan_file_splits(options, scratch, True, job))
            report_progress(_STAGE, len(job_results) / len(jobs))
    results_by_split = dict(zip(unique_splits, chain.from_iterable(job_results), strict=True))
    results = [(split, results_by_split[split]) for split in file_splits]
    row_ranges, row_offset = [], 0
    for split, result in results:
        row_offset = row_offset if split.span and split.span[0] else 0  # 0 where a file starts
        row_ranges += [
            row_range._replace(first_row=row_offset + row_range.first_row)
            for row_range in result.row_ranges
            if row_range.row_count
        ]
        row_offset += sum(row_range.row_count for row_range in result.row_ranges)
    range_sizes = [row_range.character_count for row_range in row_ranges]
    groups = group_by_size(row_ranges, range_sizes, options.partition_characters // 2)
    return RawCorpus(
        compute_cache_key(options, [(split.name, result.digest) for split, result in results]),
        [Partition(number, options, group) for number, group in enumerate(groups)],
        merge_schemas(result.schema for _, result in results),
    )


def _scan_file_splits(
    options: ScanOptions, scratch: Store, always_copy: bool, file_splits: list[FileSplit]
) -> list[_ScanResult]:
    return [_scan_file_split(options, scratch, always_copy, split) for split in file_splits]


def _scan_file_split(
    options: ScanOptions, scratch: Store, always_copy: bool, file_split: FileSplit
) -> _ScanResult:
    digest, schema = file_split.compute_digest(), pa.schema([])

    def read_blocks() -> Iterator[Block]:
        nonlocal schema
        for block in options.read_blocks(file_split, options.keep_records):
            if options.infer_schema:
                schema = merge_schemas([schema, infer_block_schema(block, options.column)])
            yield block

    row_count = character_count = 0
    has_records, max_characters = False, _MAX_PARTITIONS_PER_SPLIT * options.partition_characters
    for block in read_blocks():
        row_count += block.lines.count("\n")
        character_count += len(block.lines)
        has_records = block.records is not None
        if character_count > max_characters:
            break
    is_too_long = character_count > max_characters
    if not is_too_long and not always_copy:
        row_range = RowRange(file_split, 0, row_count, character_count, has_records)
        return _ScanResult(digest, [row_range], schema)
    # A short split is copied undivided, so partitions do not depend on what workers can access.
    group_characters = options.partition_characters if is_too_long else max_characters + 1
    row_ranges: list[RowRange] = []
    key = compute_cache_key(options, str(file_split), file_split.span, digest)
    first_row = 0
    for index, group in enumerate(_regroup_blocks(read_blocks(), group_characters)):
        copy = _copy_blocks(group, options.column, scratch, f"{key}-{index}")
        copy = replace(copy, label=str(file_split))
        row_count = sum(block.lines.count("\n") for block in group)
        character_count = sum(len(block.lines) for block in group)
        row_ranges.append(RowRange(copy, first_row, row_count, character_count, has_records))
        first_row += row_count
    return _ScanResult(digest, row_ranges, schema)


def _regroup_blocks(blocks: Iterator[Block], group_characters: int) -> Iterator[list[Block]]:
    """Yield groups of blocks, each ending at the first line end after `group_characters`."""
    group: list[Block] = []
    remaining_characters = group_characters
    for block in blocks:
        while (end := block.lines.find("\n", remaining_characters - 1) + 1) > 0:
            head, block = block.split(end)
            yield [*group, head]
            group, remaining_characters = [], group_characters
        if block.lines:
            group.append(block)
            remaining_characters -= len(block.lines)
    if group:
        yield group


def _copy_blocks(blocks: list[Block], column: str, scratch: Store, name: str) -> FileSplit:
    """Write `blocks` to one file in `scratch`, and return a split that covers that file."""
    is_json = isinstance(blocks[0].records, list)
    name += ".jsonl" if is_json else ".parquet"
    if not scratch.exists(name):
        with scratch.create(name) as file:
            if is_json:
                lines = (
                    json.dumps(record, ensure_ascii=False) + "\n"
                    for block in blocks
                    for record in block.records
                )
                file.writelines(line.encode(errors="backslashreplace") for line in lines)
            elif blocks[0].records is None:
                texts = [line for block in blocks for line in block.lines.split("\n")[:-1]]
                pq.write_table(pa.table({column: texts}), file)
            else:
                pq.write_table(pa.Table.from_batches([block.records for block in blocks]), file)
    return replace(to_file_split(expand_single_path(f"{scratch.uri}/{name}")), encoding="utf-8")
