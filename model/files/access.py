"""File tests and directory listings that raise an error when permission is denied.

`Path.glob` skips directories that it cannot read, and from Python 3.14 `Path.exists`, `is_file` and
`is_dir` return False on every `OSError`. Either would make unreadable input look absent.
"""

import errno
import glob
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..errors import FileError, PermissionDeniedError

_ABSENT_ERRNOS = {errno.ENOENT, errno.ENOTDIR, errno.ELOOP, errno.ENAMETOOLONG}


def to_file_error(path: object, error: OSError, prefix: str = "") -> FileError:
    """Convert an `OSError` on `path`. `prefix` is put before the system's description."""
    if isinstance(error, PermissionError):
        reason = f"{prefix}Permission denied{_describe_missing_permission(Path(str(path)))}"
        return PermissionDeniedError(path, None, reason)
    return FileError(path, None, f"{prefix}{error.strerror or error}")


@contextmanager
def translate_os_errors(path: object) -> Iterator[None]:
    """Convert any `OSError` from this block to a `FileError` for `path`."""
    try:
        yield
    except OSError as error:
        raise to_file_error(path, error) from error


def path_exists(path: Path) -> bool:
    return _get_mode(path) != 0


def is_file(path: Path) -> bool:
    return stat.S_ISREG(_get_mode(path))


def is_directory(path: Path) -> bool:
    return stat.S_ISDIR(_get_mode(path))


def list_directory(directory: Path, pattern: str = "*") -> list[Path]:
    """Return the sorted entries whose names match `pattern`. An absent directory has none."""
    with translate_os_errors(directory):
        entries = directory.iterdir() if is_directory(directory) else ()
        return sorted(entry for entry in entries if entry.match(pattern))


def list_files(directory: Path, recursive: bool = False) -> list[Path]:
    """Return the sorted regular files in `directory`."""
    files = []
    for entry in list_directory(directory):
        if is_file(entry):
            files.append(entry)
        elif recursive and not entry.is_symlink():
            files += list_files(entry, recursive)
    return files


def expand_glob(pattern: Path) -> list[Path]:
    """Return the sorted matches. Every directory that could contain a match must be readable."""
    parent = Path()
    for part in pattern.parts:
        for directory in _match_glob(parent / part if part == "**" else parent):
            if glob.has_magic(part):
                list_directory(directory)
            else:
                path_exists(directory / part)
        parent /= part
    return _match_glob(pattern)


def _match_glob(pattern: Path) -> list[Path]:
    return list(map(Path, sorted(glob.glob(str(pattern), recursive=True))))  # noqa: PTH207


def _get_mode(path: Path) -> int:
    """Return `st_mode`, following symbolic links, or 0 if there is no such file."""
    try:
        return path.stat().st_mode
    except ValueError:  # the name contains a NUL or cannot be encoded
        return 0
    except OSError as error:
        if error.errno in _ABSENT_ERRNOS:
            return 0
        raise to_file_error(path, error) from error


def _describe_missing_permission(path: Path) -> str:
    """Name the outermost directory that cannot be searched, else `path` if it is unreadable."""
    target = Path(os.path.realpath(path))
    checks = [(parent, os.X_OK, "search (x)") for parent in reversed(target.parents)]
    for checked_path, mode, name in [*checks, (target, os.R_OK, "read (r)")]:
        if os.access(checked_path, os.F_OK, effective_ids=True) and not os.access(
            checked_path, mode, effective_ids=True
        ):
            return f": this user lacks {name} permission on {checked_path}"
    return ""
