"""File splits, which a worker reads independently: an entire file, a byte range or row groups."""

import codecs
import hashlib
import io
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import IO, Any

from ..errors import FileError
from .access import translate_os_errors
from .decoding import BLOCK_BYTES, has_cr_line_endings
from .encodings import detect_encoding
from .formats import COMPRESSION_SUFFIXES, CorpusFormat, InputFormat, detect_input_format
from .paths import S3_REQUEST_BYTES, InputPath, get_listed_signature, read_file_signature

_SMALL_BUFFER_BYTES = 1 << 16
_PARQUET_BUFFER_BYTES = 1 << 20
# These encodings are stateless, and the byte of a line feed is never part of another character.
_SPLITTABLE_ENCODINGS = {"ascii", "utf-8", "utf-8-sig", "gb2312", "gbk", "gb18030"}
_SPLITTABLE_ENCODINGS |= {"big5", "big5hkscs", "cp950"}


@dataclass(frozen=True)
class FileSplit:
    """An entire file, or the part of it that `span` selects.

    For Parquet, `span` is a range of row groups. For text, it is a range of bytes, and the split
    consists of the lines that start in that range.
    """

    label: str  # the path as the user specified it
    path: InputPath  # absolute
    signature: tuple[int, int]  # the file's size and modification time
    span: tuple[int, int] | None = None
    # These describe the entire file, since detection on a part could give other results.
    encoding: str | None = None
    input_format: InputFormat | None = None
    corpus_format: CorpusFormat = "auto"

    def __str__(self) -> str:
        return self.label

    @property
    def name(self) -> str:
        return self.path.name

    @property
    def is_parquet(self) -> bool:
        return detect_input_format(self.name) == "parquet"

    def is_available(self) -> bool:
        """Return whether the file is accessible on this machine and still matches `signature`."""
        try:
            return read_file_signature(self.path) == self.signature
        except FileError:
            return False

    def open(self, mode: str = "rb") -> IO[bytes]:
        """Open a split of a text file. Zstandard is decompressed here, since it needs pyarrow."""
        file = self._open_file()
        if self.span is not None:
            return io.BufferedReader(_ByteRangeReader(file, *self._find_byte_range(file)))
        if self.path.suffix.lower() == ".zst":
            import pyarrow as pa

            return pa.CompressedInputStream(file, "zstd")
        return file

    def compute_digest(self) -> str:
        """Return a hash of this split's bytes. Appending to the file does not change it."""
        with translate_os_errors(self), self._open_file() as file:
            stream: Any = (
                file if self.span is None else _ByteRangeReader(file, *self._find_byte_range(file))
            )
            return hashlib.file_digest(stream, "sha256").hexdigest()

    @contextmanager
    def offset_error_lines(self) -> Iterator[None]:
        """Make the line number of a `FileError` from this block relative to the entire file.

        The preceding lines are counted only when an error occurs.
        """
        try:
            yield
        except FileError as error:
            if error.line is None or error.path != str(self) or not (self.span and self.span[0]):
                raise
            error.line += self._count_preceding_rows()
            raise

    def _open_file(self) -> IO[bytes]:
        """Open the entire file. For a short `span`, the buffer is small, to limit S3 requests."""
        if self.span is None or self.is_parquet:
            return self.path.open("rb")
        buffer_bytes = min(self.span[1] - self.span[0] + _SMALL_BUFFER_BYTES, S3_REQUEST_BYTES)
        return self.path.open("rb", buffer_bytes)

    def _count_preceding_rows(self) -> int:
        assert self.span is not None
        if self.is_parquet:
            return sum(group.num_rows for group in _read_row_group_metadata(self)[: self.span[0]])
        with replace(self, span=(0, self.span[0])).open() as file:
            return sum(data.count(b"\n") for data in iter(lambda: file.read(BLOCK_BYTES), b""))

    def _find_byte_range(self, file: IO[bytes]) -> tuple[int, int]:
        """Return the start and end offsets of the split's lines or row groups in `file`."""
        assert self.span is not None
        span_start, span_end = self.span
        if self.is_parquet:
            groups = _read_row_group_metadata(self)[span_start:span_end]
            chunks = [group.column(index) for group in groups for index in range(group.num_columns)]
            starts = [chunk.dictionary_page_offset or chunk.data_page_offset for chunk in chunks]
            ends = [
                offset + chunk.total_compressed_size
                for offset, chunk in zip(starts, chunks, strict=True)
            ]
            return min(starts), max(ends)
        start = _find_line_start(file, span_start, span_end)
        file_size = self.signature[0]
        return (start, _find_line_start(file, span_end, file_size)) if start < span_end else (0, 0)


def to_file_split(path: InputPath | FileSplit) -> FileSplit:
    """Return a split that covers the entire file at `path`. A `FileSplit` is returned unchanged."""
    if isinstance(path, FileSplit):
        return path
    absolute_path = path.absolute() if isinstance(path, Path) else path
    return FileSplit(str(path), absolute_path, get_listed_signature(path))


def split_file(path: InputPath, split_bytes: int, encoding: str | None = None) -> list[FileSplit]:
    """Divide a file into splits of about `split_bytes`, if its format and encoding allow that.

    Only the start of a text file, or the footer of a Parquet file, is read.
    """
    entire_file = replace(to_file_split(path), encoding=encoding)
    file_size = entire_file.signature[0]
    if file_size <= split_bytes or path.suffix.lower() in COMPRESSION_SUFFIXES:
        return [entire_file]
    if entire_file.is_parquet:
        bounds, byte_count = [0], 0
        for index, group in enumerate(_read_row_group_metadata(entire_file)):
            if byte_count >= split_bytes and group.num_rows:
                bounds, byte_count = [*bounds, index], 0
            byte_count += group.total_byte_size
        spans = list(pairwise([*bounds, index + 1])) if len(bounds) > 1 else []
        return [replace(entire_file, span=span) for span in spans] or [entire_file]
    with translate_os_errors(path), path.open("rb", _SMALL_BUFFER_BYTES) as file:
        head = file.read(BLOCK_BYTES)
    encoding = detect_encoding(str(path), head, encoding)
    input_format = detect_input_format(path.name, head.decode(encoding, "ignore"))
    is_line_based = input_format in ("lines", "jsonl") and not has_cr_line_endings(head)
    if not is_line_based or codecs.lookup(encoding).name not in _SPLITTABLE_ENCODINGS:
        return [entire_file]
    spans = list(pairwise([*range(0, file_size, split_bytes), file_size]))
    return [
        replace(entire_file, span=span, encoding=encoding, input_format=input_format)
        for span in spans
    ]


@contextmanager
def open_parquet(file_split: FileSplit) -> Iterator[Any]:
    """Open a streaming `ParquetFile`. With its defaults, pyarrow would buffer the entire file."""
    import pyarrow as pa  # imported lazily, so that segmenting plain text starts sooner
    import pyarrow.parquet as pq

    with translate_os_errors(file_split), file_split.path.open("rb", _SMALL_BUFFER_BYTES) as file:
        try:
            yield pq.ParquetFile(file, pre_buffer=False, buffer_size=_PARQUET_BUFFER_BYTES)
        except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
            raise FileError(file_split, None, f"not a readable Parquet file: {error}") from error


def _read_row_group_metadata(file_split: FileSplit) -> list[Any]:
    with open_parquet(file_split) as file:
        return [file.metadata.row_group(index) for index in range(file.num_row_groups)]


def _find_line_start(file: IO[bytes], offset: int, limit: int) -> int:
    """Return the offset of the first line that starts at or after `offset`, at most `limit`."""
    if offset == 0:
        return 0
    file.seek(offset - 1)
    while file.tell() < limit and (data := file.readline(BLOCK_BYTES)):
        if data.endswith(b"\n"):
            return min(file.tell(), limit)
    return limit


class _ByteRangeReader(io.RawIOBase):
    """A stream of the bytes of `file` from `start` to `end`."""

    def __init__(self, file: IO[bytes], start: int, end: int) -> None:
        self._file, self._remaining_bytes = file, end - start
        file.seek(start)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._file.read(min(len(buffer), self._remaining_bytes))
        buffer[: len(data)] = data
        self._remaining_bytes -= len(data)
        return len(data)

    def close(self) -> None:
        self._file.close()
        super().close()
