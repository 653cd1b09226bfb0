"""An external sort: tasks write sorted files, and each later task merges one range of keys.

The range bounds are sampled from the files' block indexes, so the ranges have equal sizes for any
distribution of keys. Records are stored as raw bytes, because encoding them as Parquet would take
longer than processing them.
"""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from functools import partial
from itertools import pairwise
from math import isqrt
from os import SEEK_END
from typing import Any, BinaryIO, NamedTuple, Protocol

import numpy as np

from ..errors import CorruptFileError, FileError
from ..files.access import translate_os_errors
from .records import merge_records

BLOCK_RECORDS = 1024
RANGE_RECORDS = 4_000_000
MAX_MERGE_FAN_IN = 64
_FIELD_BYTES = 8
_MAX_WIDTH = 1 << 16  # the size of a file without records does not verify its width
_FOOTER_BYTES = 3 * _FIELD_BYTES


class Storage(Protocol):
    @property
    def uri(self) -> str: ...
    def open(self, name: str) -> Any: ...
    def create(self, name: str) -> AbstractContextManager[BinaryIO]: ...


class RecoverableStorage(Storage, Protocol):
    def record_corruption(self, name: str) -> None: ...


# Takes a stage name, a function and jobs. Maps the function over the jobs, in threads or on Ray.
Mapper = Callable[[str, Callable[[Any], Any], Sequence[Any]], list[Any]]


class SortedFile(NamedTuple):
    name: str
    record_count: int
    block_index: np.ndarray  # each block's first key and checksum, then the file's last record


class _FileSlice(NamedTuple):
    name: str
    first_record: int
    record_count: int
    checksum: int


class KeyRange(NamedTuple):
    """The records of several files with `low` <= key < `high`. A bound of None is unlimited."""

    width: int
    key_width: int
    low: bytes | None
    high: bytes | None
    slices: list[_FileSlice]

    def read(self, storage: Storage) -> np.ndarray:
        return merge_records([self._read_slice(storage, file_slice) for file_slice in self.slices])

    def _read_slice(self, storage: Storage, file_slice: _FileSlice) -> np.ndarray:
        records = np.empty((file_slice.record_count, self.width), np.uint64)
        path = f"{storage.uri}/{file_slice.name}"
        with translate_os_errors(path), storage.open(file_slice.name) as file:
            file.seek(_FIELD_BYTES * self.width * file_slice.first_record)
            file.readinto(records.reshape(-1).view(np.uint8))
        if records.sum() != file_slice.checksum:
            reason = "this file is corrupt (checksum mismatch); delete it, and run again"
            raise CorruptFileError(path, None, reason)
        head, tail = records[:BLOCK_RECORDS], records[-BLOCK_RECORDS:]
        start, end = 0, len(records)
        if self.low is not None:
            start = int(_encode_keys(head, self.key_width).searchsorted(self.low))
        if self.high is not None:
            end -= len(tail) - int(_encode_keys(tail, self.key_width).searchsorted(self.high))
        return records[start:end]


def write_sorted_file(storage: Storage, name: str, records: np.ndarray) -> SortedFile:
    """Write sorted `records`, their block index, and a footer.

    The footer contains the record count, the record width and the checksum of the block index.
    """
    width, block_starts = records.shape[1], np.arange(0, len(records), BLOCK_RECORDS)
    block_index = np.concatenate([records[block_starts], records[-1:]])
    block_checksums = np.add.reduceat(records.reshape(-1), block_starts * width)
    block_index[: len(block_starts), -1] = block_checksums
    footer = np.array([len(records), width, block_index.sum()], np.uint64)
    with storage.create(name) as file:
        for section in (records, block_index, footer):
            file.write(section.reshape(-1).data)
    return SortedFile(name, len(records), block_index)


def open_sorted_file(storage: RecoverableStorage, name: str) -> SortedFile | None:
    """Read the block index of a sorted file. Return None if it is missing or corrupt."""
    try:
        with translate_os_errors(name), storage.open(name) as file:
            sorted_file = _read_block_index(file, name)
    except FileError:
        return None
    if sorted_file is None:
        storage.record_corruption(name)
    return sorted_file


def _read_block_index(file: BinaryIO, name: str) -> SortedFile | None:
    if (footer_offset := file.seek(0, SEEK_END) - _FOOTER_BYTES) < 0:
        return None
    file.seek(footer_offset)
    record_count, width, checksum = np.frombuffer(file.read(_FOOTER_BYTES), np.uint64).tolist()
    record_bytes = _FIELD_BYTES * width
    index_length = -(-record_count // BLOCK_RECORDS) + (record_count > 0)
    if not 0 < width <= _MAX_WIDTH or footer_offset != record_bytes * (record_count + index_length):
        return None
    file.seek(record_bytes * record_count)
    index_data = file.read(record_bytes * index_length)
    block_index = np.frombuffer(index_data, np.uint64).reshape(index_length, width)
    return SortedFile(name, record_count, block_index) if block_index.sum() == checksum else None


def is_valid_sorted_file(storage: RecoverableStorage, name: str) -> bool:
    """Read all records of a sorted file, and return whether they match their checksums."""
    if (file := open_sorted_file(storage, name)) is None:
        return False
    try:
        for key_range in plan_key_ranges([file]):
            key_range.read(storage)
    except CorruptFileError:
        return False
    return True


def plan_key_ranges(
    files: Sequence[SortedFile], key_width: int | None = None, records_per_range: int | None = None
) -> list[KeyRange]:
    """Partition the keys of `files` into ranges of about `records_per_range` records.

    Records whose first `key_width` fields are equal are always in the same range.
    """
    files = [file for file in files if file.record_count]
    if not files:
        return []
    width = files[0].block_index.shape[1]
    key_width = key_width or width - 1
    blocks_per_range = -(-(records_per_range or RANGE_RECORDS) // BLOCK_RECORDS)
    keys_by_file = [_encode_keys(file.block_index, key_width) for file in files]
    block_keys = np.sort(np.concatenate([keys[:-1] for keys in keys_by_file]))
    bounds = np.unique(block_keys[blocks_per_range::blocks_per_range])
    limits = [None, *bounds.tolist(), None]
    ranges = [KeyRange(width, key_width, low, high, []) for low, high in pairwise(limits)]
    for file, keys in zip(files, keys_by_file, strict=True):
        block_bounds = np.r_[0, keys[:-1].searchsorted(bounds), len(keys) - 1].tolist()
        first_range, last_range = bounds.searchsorted(keys[[0, -1]], "right")
        for index in range(first_range, last_range + 1):
            first_block, end_block = max(0, block_bounds[index] - 1), block_bounds[index + 1]
            start = first_block * BLOCK_RECORDS
            end = min(end_block * BLOCK_RECORDS, file.record_count)
            checksum = int(file.block_index[first_block:end_block, -1].sum())
            ranges[index].slices.append(_FileSlice(file.name, start, end - start, checksum))
    return [key_range for key_range in ranges if key_range.slices]


def premerge_files(
    storage: Storage, map_jobs: Mapper, files: Sequence[SortedFile], output_directory: str
) -> list[SortedFile]:
    """Return files with the same records as `files`, of which each key range overlaps only a few.

    Every range reads from every file that spans all keys. Without this pass, the number of file
    opens would grow quadratically with the corpus size.
    """
    if len(files) <= MAX_MERGE_FAN_IN:
        return list(files)
    group_size = isqrt(len(files))
    ranges = [
        key_range
        for start in range(0, len(files), group_size)
        for key_range in plan_key_ranges(files[start:][:group_size])
    ]
    jobs = [
        (f"{output_directory}/premerged-{index}", key_range)
        for index, key_range in enumerate(ranges)
    ]
    return map_jobs("Merge sorted files", partial(_write_merged_range, storage), jobs)


def _write_merged_range(storage: Storage, job: tuple[str, KeyRange]) -> SortedFile:
    name, key_range = job
    return write_sorted_file(storage, name, key_range.read(storage))


def _encode_keys(records: np.ndarray, key_width: int) -> np.ndarray:
    """Return the keys as big-endian byte strings, which numpy sorts in the records' order."""
    big_endian = records[:, :key_width].astype(">u8", order="C")
    return big_endian.view(f"S{_FIELD_BYTES * key_width}").reshape(-1)
