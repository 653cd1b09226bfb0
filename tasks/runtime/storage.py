"""Storage of shards and models in a directory or on S3, with content keys and atomic writes."""

import hashlib
import json
import re
import tempfile
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, fields
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.fs as fs
import pyarrow.parquet as pq

from ...model.errors import CorruptFileError, FileError, PermissionDeniedError
from ...model.files.access import list_files, to_file_error
from ...model.files.atomic_writes import write_file_atomically
from ...model.files.nesting import parse_json
from ...model.files.s3 import open_s3
from ...model.settings import Section
from .retry import retry_with_backoff
from .scratch import get_process_scratch_directory
from .table_checksum import CHECKSUM_PLACEHOLDER, has_checksum_mismatch, write_checksum

# This is part of every cache key, so shards of another format are recomputed and never read.
SHARD_FORMAT = 1
CORRUPTION_DIRECTORY = "corrupt"
_CACHE_KEY_LENGTH = 32
# A table, a sorted file or a checkpoint, outside the directories that hold copies of models.
_SHARD_NAME = re.compile(
    r"(?!models/|parsers/|encoders/|imports/)\w+/[0-9a-f]{32}"
    r"(\.parquet|(/[\w-]+)+(\.parquet|\.pt)?)"
)
_MAX_CACHED_DOWNLOAD_COUNT = 8
_COMPLETION_MARKER_SUFFIX = ".whole"
_LOCAL_FILESYSTEM = fs.LocalFileSystem()
# Arrow distinguishes the kinds of S3 error only in its messages.
_S3_ERROR = "AWS Error"
_S3_TRANSIENT_ERROR = re.compile(
    "AWS Error (NETWORK_CONNECTION|SERVICE_UNAVAILABLE|INTERNAL_FAILURE|SLOW_DOWN|REQUEST_TIMEOUT"
    r"|UNKNOWN \(HTTP status 5)"
)
# zipfile raises the last three for corrupt headers.
_PARSE_ERRORS = (OSError, ValueError, pa.ArrowException, zipfile.BadZipFile, EOFError, RuntimeError)
_reached_buckets: set[str] = set()  # the buckets that this process has reached


def compute_cache_key(*parts: object) -> str:
    """Hash a stage's inputs to the name of its output. No private identifier affects the result.

    A tuple is hashed by position, a settings `Section` by its documented keys, and a dataclass by
    the dict that its `to_key` method returns, which needs one entry for each field.
    """
    serialized = json.dumps([SHARD_FORMAT, *parts], sort_keys=True, default=_to_key_json)
    return hashlib.sha256(serialized.encode()).hexdigest()[:_CACHE_KEY_LENGTH]


def is_shard_name(name: str) -> bool:
    """Return whether `name` is a file that a stage computes again if it is missing."""
    return bool(_SHARD_NAME.fullmatch(name))


def _to_key_json(value: Any) -> dict[str, Any]:
    if isinstance(value, Section):
        return value.model_dump()
    entries = value.to_key()
    if len(entries) != len(fields(value)):
        raise TypeError(f"{type(value).__name__}.to_key() must return one entry for each field")
    return entries


@dataclass(frozen=True)
class Store:
    """A local directory or an S3 prefix. Every `name` is a path relative to `uri`."""

    uri: str

    @classmethod
    def from_location(cls, location: str | Path) -> "Store":
        text = str(location).removeprefix("file://")
        return cls(text.rstrip("/") if "://" in text else str(Path(text).expanduser().resolve()))

    @property
    def is_local(self) -> bool:
        return "://" not in self.uri

    @property
    def filesystem(self) -> fs.FileSystem:
        return _open_filesystem(self.uri)[0]

    def get_path(self, name: str) -> str:
        return f"{_open_filesystem(self.uri)[1]}/{name}".rstrip("/")

    def exists(self, name: str) -> bool:
        return self._get_file_type(name) != fs.FileType.NotFound

    def has_table(self, name: str) -> bool:
        """Return whether `name` is a complete Parquet file. A truncated file has no footer."""

        return self._is_parsable(name, pq.read_metadata)

    def has_archive(self, name: str) -> bool:
        """Return whether `name` is a valid ZIP archive, which is the format of `torch.save`."""

        def verify_archive(file: pa.NativeFile) -> None:
            with zipfile.ZipFile(file) as archive:
                if member := archive.testzip():
                    raise zipfile.BadZipFile(f"checksum mismatch in {member}")

        return self._is_parsable(name, verify_archive)

    def _is_parsable(self, name: str, parse: Callable[[pa.NativeFile], object]) -> bool:
        try:
            self._parse_file(name, parse)
        except FileError as error:
            if isinstance(error, CorruptFileError) or isinstance(
                error.__cause__, FileNotFoundError
            ):
                return False
            raise
        return True

    def _parse_file[Result](self, name: str, parse: Callable[[pa.NativeFile], Result]) -> Result:
        """Return `parse(file)`. Raise `CorruptFileError` if it fails on an accessible file."""

        def read(path: str) -> Result:
            with self.filesystem.open_input_file(path) as file:
                try:
                    return parse(file)
                except _PARSE_ERRORS as error:
                    if _is_access_error(error):
                        raise
                    self.record_corruption(name)
                    message = f"this file is corrupt ({error}); delete it, and run again"
                    raise CorruptFileError(f"{self.uri}/{name}", None, message) from error

        return self._call_with_retry("read", name, read)

    def record_corruption(self, name: str) -> None:
        """Record that the shard `name` is corrupt, for the process that runs the flow."""
        if is_shard_name(name):
            with suppress(FileError):  # the storage may be read-only
                self.write_json(f"{CORRUPTION_DIRECTORY}/{compute_cache_key(name)}.json", name)

    def open(self, name: str) -> pa.NativeFile:
        return self._call_with_retry("read", name, self.filesystem.open_input_file)

    def read_table(self, name: str, columns: Sequence[str] | None = None) -> pa.Table:
        def read(source: pa.NativeFile) -> pa.Table:
            if has_checksum_mismatch(content := source.read()):
                raise ValueError("checksum mismatch")
            file = pq.ParquetFile(pa.BufferReader(content), page_checksum_verification=True)
            return file.read(columns, use_threads=False)

        return self._parse_file(name, read)

    def write_table(self, name: str, table: pa.Table, **options: Any) -> None:
        with self.create_table(name, table.schema, **options) as writer:
            writer.write_table(table)

    @contextmanager
    def create_table(
        self, name: str, schema: pa.Schema, **options: Any
    ) -> Iterator[pq.ParquetWriter]:
        """Yield a writer whose rows are stored atomically as `name`, with checksums."""
        schema = schema.with_metadata({"cwsflow.format": str(SHARD_FORMAT)})
        options |= {"compression": "zstd", "write_page_checksum": True}
        with self.create(name) as file:
            with pq.ParquetWriter(file, schema, **options) as writer:
                yield writer
                writer.add_key_value_metadata(CHECKSUM_PLACEHOLDER)
            write_checksum(file)

    def read_json(self, name: str) -> Any:
        """Return the value in the JSON file `name`, or None if it is missing or truncated."""

        def read(path: str) -> Any:
            with (
                suppress(FileNotFoundError, ValueError),
                self.filesystem.open_input_file(path) as file,
            ):
                return parse_json(file.read())
            return None

        return self._call_with_retry("read", name, read)

    def write_json(self, name: str, value: object) -> None:
        with self.create(name) as file:
            file.write(json.dumps(value).encode())

    @contextmanager
    def create(self, name: str) -> Iterator[BinaryIO]:
        """Yield a binary file whose content is stored atomically as `name` after the block."""
        with self._translate_os_errors("write", name):
            if self.is_local:
                with write_file_atomically(Path(self.get_path(name))) as file:
                    yield file
                return
            # An abandoned S3 stream still commits, so the file is uploaded only when complete.
            with tempfile.NamedTemporaryFile(dir=get_process_scratch_directory()) as temporary_file:
                yield temporary_file  # type: ignore[misc]
                temporary_file.flush()
                self._call_with_retry(
                    "write",
                    name,
                    partial(_copy_file, _LOCAL_FILESYSTEM, self.filesystem, temporary_file.name),
                )

    def has_directory(self, name: str) -> bool:
        return self.exists(f"{name}{_COMPLETION_MARKER_SUFFIX}")

    def upload_directory(
        self, name: str, source: Path, files: Sequence[Path] | None = None
    ) -> None:
        """Store `files` (default: all under `source`), then the marker for `has_directory`."""
        for path in files or list_files(source, recursive=True):
            with self.create(f"{name}/{path.relative_to(source).as_posix()}") as file:
                file.write(path.read_bytes())
        self.write_json(f"{name}{_COMPLETION_MARKER_SUFFIX}", True)

    def download_file(self, name: str, target: Path) -> None:
        target.parent.mkdir(parents=True, exist_ok=True)
        self._call_with_retry(
            "read",
            name,
            partial(_copy_file, self.filesystem, _LOCAL_FILESYSTEM, target=str(target)),
        )

    def download_directory(self, name: str, target: Path) -> None:
        for entry in self.list_entries(name, recursive=True):
            if entry.is_file:
                relative_path = entry.path.removeprefix(self.get_path(name)).lstrip("/")
                self.download_file(f"{name}/{relative_path}".lstrip("/"), target / relative_path)

    def get_local_directory(self, name: str) -> Path:
        """Return a local path for the directory `name`, and download it if it is on S3.

        Read a download immediately: a process keeps only its `_MAX_CACHED_DOWNLOAD_COUNT` most
        recently used ones.
        """
        return Path(self.get_path(name) if self.is_local else _download_to_scratch(self, name).name)

    def list_entries(self, name: str, recursive: bool = False) -> Sequence[fs.FileInfo]:
        selector = fs.FileSelector(self.get_path(name), allow_not_found=True, recursive=recursive)
        try:
            return self._call_with_retry(
                "list", name, lambda _: self.filesystem.get_file_info(selector)
            )
        except PermissionDeniedError:
            if self.is_local:  # raises an error that names the subdirectory, which Arrow's lacks
                list_files(Path(self.get_path(name)), recursive)
            raise

    def delete(self, name: str) -> None:
        file_type = self._get_file_type(name)
        if file_type == fs.FileType.Directory:
            self._call_with_retry("delete", name, self.filesystem.delete_dir)
        elif file_type == fs.FileType.File:
            self._call_with_retry("delete", name, self.filesystem.delete_file)

    def _get_file_type(self, name: str) -> fs.FileType:
        return self._call_with_retry("read", name, self.filesystem.get_file_info).type

    def _call_with_retry[Result](
        self, action: str, name: str, call: Callable[[str], Result]
    ) -> Result:
        """Return `call(path)` for the path of `name`. `action` is the verb in error messages.

        Transient S3 errors are retried only for a bucket that this process has already reached.
        """
        bucket = self.get_path("").partition("/")[0]

        def is_retryable(error: Exception) -> bool:
            return bucket in _reached_buckets and bool(_S3_TRANSIENT_ERROR.search(str(error)))

        with self._translate_os_errors(action, name):
            result = retry_with_backoff(partial(call, self.get_path(name)), is_retryable)
        _reached_buckets.add(bucket)
        return result

    @contextmanager
    def _translate_os_errors(self, action: str, name: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise to_file_error(f"{self.uri}/{name}", error, f"cannot {action} it: ") from error


def _is_access_error(error: Exception) -> bool:
    """Return whether the file was inaccessible, so that nothing is known about its content."""
    return isinstance(error, PermissionError) or _S3_ERROR in str(error)


def _open_filesystem(uri: str) -> tuple[fs.FileSystem, str]:
    if "://" not in uri:
        return _LOCAL_FILESYSTEM, uri
    if not uri.startswith("s3://"):
        raise FileError(uri, None, "storage must be a directory or an s3:// URI")
    try:
        return open_s3(uri)
    except (OSError, ValueError) as error:
        raise FileError(uri, None, f"cannot open it: {error}") from error


def _copy_file(
    source_filesystem: fs.FileSystem, target_filesystem: fs.FileSystem, source: str, target: str
) -> None:
    fs.copy_files(
        source,
        target,
        source_filesystem=source_filesystem,
        destination_filesystem=target_filesystem,
    )


@lru_cache(maxsize=_MAX_CACHED_DOWNLOAD_COUNT)
def _download_to_scratch(store: Store, name: str) -> tempfile.TemporaryDirectory[str]:
    directory = tempfile.TemporaryDirectory(dir=get_process_scratch_directory())
    store.download_directory(name, Path(directory.name))
    return directory
