"""Expand a PATH argument (a file, a directory or a glob, local or on S3) into files."""

import glob
import hashlib
import io
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fnmatch import fnmatch, fnmatchcase
from pathlib import Path, PurePosixPath
from typing import IO, Any

from ..errors import FileError
from .access import expand_glob, is_directory, list_directory, path_exists, translate_os_errors

# Files that editors, archivers, Spark and incomplete downloads create next to a corpus.
_IGNORED_PATTERNS = [".*", "~$*", "*~", "*.part", "*.tmp", "*.crdownload"]
_IGNORED_PATTERNS += ["__MACOSX", "Thumbs.db", "desktop.ini"]
_IGNORED_PATTERNS += ["_SUCCESS", "_metadata", "_common_metadata", "_temporary", "*_$folder$"]
_S3_PREFIX = "s3://"
S3_REQUEST_BYTES = 1 << 22


@dataclass(frozen=True)
class S3Path:
    """An object on S3, with the subset of the `Path` interface that the readers use."""

    key: str  # starts with the bucket name
    size: int
    modified: int  # in seconds since the epoch

    def __str__(self) -> str:
        return _S3_PREFIX + self.key

    def to_key(self) -> dict[str, object]:
        return {"key": self.key, "size": self.size, "modified": self.modified}

    @property
    def name(self) -> str:
        return PurePosixPath(self.key).name

    @property
    def suffix(self) -> str:
        return PurePosixPath(self.key).suffix

    @property
    def suffixes(self) -> list[str]:
        return PurePosixPath(self.key).suffixes

    def open(self, mode: str = "rb", buffering: int = S3_REQUEST_BYTES) -> IO[bytes]:
        return io.BufferedReader(_get_s3_filesystem(self.key).open_input_file(self.key), buffering)


InputPath = Path | S3Path


def is_ignored_filename(name: str) -> bool:
    return any(fnmatch(name, pattern) for pattern in _IGNORED_PATTERNS)


def expand_path(pattern: str | Path) -> list[InputPath]:
    """Return the files that `pattern` names, or raise `FileError` if there are none.

    A name such as 语料[1].txt is treated as a glob only if no such file exists.
    """
    with translate_os_errors(pattern):
        if str(pattern).startswith(_S3_PREFIX):
            key = str(pattern).removeprefix(_S3_PREFIX).rstrip("/")
            files: list[InputPath] = [*_expand_s3_path(key)]
        elif path_exists(path := Path(pattern).expanduser()):
            files = [*list_input_files(path)]
            if not files:
                raise FileError(pattern, None, "the directory contains no files")
        else:
            files = [
                file
                for match in expand_glob(path)
                if not is_ignored_filename(match.name)
                for file in list_input_files(match)
            ]
    if not files:
        raise FileError(pattern, None, "no such file or directory")
    return list(dict.fromkeys(files))


def expand_paths(patterns: Iterable[str]) -> list[InputPath]:
    return [path for pattern in patterns for path in expand_path(pattern)]


def expand_single_path(pattern: str | Path) -> InputPath:
    """Return the file that `pattern` names. Raise `FileError` unless there is exactly one."""
    path, *other_paths = expand_path(pattern)
    if other_paths:
        reason = f"this path matches {len(other_paths) + 1} files, but exactly one is required"
        raise FileError(pattern, None, reason)
    return path


def list_input_files(path: Path) -> list[Path]:
    """Return the files under a directory, recursively and without ignored names, or `[path]`."""
    if not is_directory(path):
        return [path]
    entries = [entry for entry in list_directory(path) if not is_ignored_filename(entry.name)]
    return [file for entry in entries for file in list_input_files(entry)]


def read_file_signature(path: InputPath) -> tuple[int, int]:
    """Return the file's current size and modification time."""
    with translate_os_errors(path):
        if isinstance(path, S3Path):
            entry = _get_s3_filesystem(path.key).get_file_info(path.key)
            if not entry.is_file:
                raise FileNotFoundError("no such file")
            return entry.size, _get_mtime_seconds(entry)
        status = path.stat()
    return status.st_size, status.st_mtime_ns


def get_listed_signature(path: InputPath) -> tuple[int, int]:
    """Like `read_file_signature`, but use the listing's values on S3, which saves a request."""
    return (path.size, path.modified) if isinstance(path, S3Path) else read_file_signature(path)


def get_file_size(path: InputPath) -> int:
    return get_listed_signature(path)[0]


def compute_file_digest(path: InputPath) -> str:
    with translate_os_errors(path), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()  # type: ignore[call-overload]


def _get_s3_filesystem(key: str) -> Any:
    from .s3 import open_s3  # imported lazily, so that reading local text never imports pyarrow

    return open_s3(key)[0]


def _get_mtime_seconds(entry: Any) -> int:
    # A listing has millisecond precision, but a request for one object returns only seconds.
    return entry.mtime_ns // 10**9


def _expand_s3_path(key: str) -> list[S3Path]:
    bucket, *pattern_parts = key.split("/")
    if not bucket or glob.has_magic(bucket):
        reason = "s3:// must be followed by a bucket name without wildcards"
        raise FileError(_S3_PREFIX + key, None, reason)
    key_entry = _get_s3_filesystem(key).get_file_info(key)
    entries = [key_entry] if key_entry.is_file else _list_s3_files(key)
    if not entries and glob.has_magic(key):
        entries = list(_match_s3_glob(bucket, pattern_parts))
    entries.sort(key=lambda entry: entry.path.split("/"))
    return [S3Path(entry.path, entry.size, _get_mtime_seconds(entry)) for entry in entries]


def _list_s3_entries(directory: str, recursive: bool = False) -> list[Any]:
    from pyarrow.fs import FileSelector

    entries = _get_s3_filesystem(directory).get_file_info(FileSelector(directory, True, recursive))
    return [
        entry
        for entry in entries
        if not any(map(is_ignored_filename, entry.path[len(directory) + 1 :].split("/")))
    ]


def _list_s3_files(directory: str) -> list[Any]:
    return [entry for entry in _list_s3_entries(directory, recursive=True) if entry.is_file]


def _match_s3_glob(directory: str, pattern_parts: list[str]) -> Iterator[Any]:
    """Yield the matching files one level at a time, listing only directories that can match."""
    if pattern_parts in ([], ["**"]):
        yield from _list_s3_files(directory)
        return
    part, *remaining_parts = pattern_parts
    if remaining_parts and not glob.has_magic(part):
        yield from _match_s3_glob(f"{directory}/{part}", remaining_parts)
        return
    if part == "**":
        yield from _match_s3_glob(directory, remaining_parts)
    for entry in _list_s3_entries(directory):
        if not entry.is_file and fnmatchcase(entry.base_name, part):
            yield from _match_s3_glob(
                entry.path, pattern_parts if part == "**" else remaining_parts
            )
        elif not remaining_parts and fnmatchcase(entry.base_name, part):
            yield entry
