"""Write files and directories atomically, by renaming a temporary path when it is complete."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from ..errors import FileError
from .access import is_directory, is_file, list_directory, path_exists

TEMPORARY_SUFFIX = ".unfinished"


def _prepare_temporary_path(path: Path) -> Path:
    """Create the parent directory of `path`, and return a unique hidden path in it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    return path.with_name(f".{uuid.uuid4().hex}{TEMPORARY_SUFFIX}")


@contextmanager
def write_file_atomically(path: Path) -> Iterator[BinaryIO]:
    """Yield a file that replaces `path` if the block succeeds. An existing mode is preserved."""
    if path_exists(path) and not is_file(path):  # /dev/stdout or a pipe, which cannot be replaced
        with path.open("wb") as file:
            yield file
        return
    path = path.resolve()
    temporary_path = _prepare_temporary_path(path)
    try:
        with temporary_path.open("wb") as file:
            if path_exists(path):
                shutil.copymode(path, temporary_path)
            yield file
            file.flush()
            os.fsync(file.fileno())
        temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)


@contextmanager
def write_directory_atomically(path: Path) -> Iterator[Path]:
    """Yield a directory that becomes `path` if the block succeeds. `path` must be new or empty."""
    require_empty_directory(path)
    temporary_path = _prepare_temporary_path(path.resolve())
    temporary_path.mkdir()
    try:
        yield temporary_path
        temporary_path.replace(path.resolve())
    finally:
        shutil.rmtree(temporary_path, ignore_errors=True)


def require_empty_directory(path: Path) -> None:
    """Raise `FileError` unless `path` is an empty directory or does not exist."""
    if path_exists(path) and (not is_directory(path) or list_directory(path)):
        reason = "already exists and is not an empty directory; specify a new or empty directory"
        raise FileError(path, None, reason)
