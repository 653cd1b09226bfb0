"""A JSON file beside MLflow's SQLite database that caches its versions and aliases.

Importing MLflow takes longer than segmenting most files, so `load` reads the index first. The index
is valid only while the database has the signature that it records, so it never returns stale data.
"""

import json
import os
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from ...conf.workspace import Workspace
from ...model.files.access import path_exists, translate_os_errors
from ...model.files.atomic_writes import write_file_atomically
from ...model.files.nesting import parse_json
from .registered_model import RegisteredModel
from .version import Version

# In SQLite's file header: sqlite.org/fileformat.html
_HEADER_BYTES, _JOURNAL_MODE, _CHANGE_COUNTER = 100, slice(18, 19), slice(24, 28)
_ROLLBACK_JOURNAL = b"\x01"


def get_database_signature(database: Path) -> str | None:
    """Return a string that changes with every commit, or None if the database does not exist.

    Also return None in write-ahead log mode, where a commit does not change the header.
    """
    if not path_exists(database):
        return None
    with translate_os_errors(database):
        status = database.stat()
        header = os.pread(_open_descriptor(database, status.st_ino), _HEADER_BYTES, 0)
    if header[_JOURNAL_MODE] != _ROLLBACK_JOURNAL:
        return None
    # The time is truncated to seconds, which is the precision of archives and container images.
    return f"{header[_CHANGE_COUNTER].hex()} {status.st_size} {int(status.st_mtime)}"


@cache
def _open_descriptor(database: Path, inode: int) -> int:
    """Return a descriptor that stays open: closing it would release this process's SQLite locks."""
    return os.open(database, os.O_RDONLY)


def read_index(database: Path, project: str | None) -> dict[str, Any]:
    """Return the index, or an empty one if the file is missing, corrupt or of another project.

    `stamp` is the database signature. `models` maps each model to its registered `name`, `tags`,
    `aliases`, `versions`, and the time when the versions were `updated`.
    """
    with suppress(OSError, ValueError, KeyError, TypeError):
        index = dict(parse_json(_get_index_path(database).read_bytes()))
        if index.get("project") == project:
            return {"stamp": index["stamp"], "models": dict(index["models"])}
    return {"stamp": "", "models": {}}


def write_index(
    database: Path, project: str | None, signature: str, models: dict[str, Any]
) -> None:
    """Write the index. `signature` must have been read before `models`.

    Write errors are ignored, since a missing index only makes lookups slower.
    """
    with suppress(OSError), write_file_atomically(_get_index_path(database)) as file:
        file.write(json.dumps({"stamp": signature, "project": project, "models": models}).encode())


def find_indexed_version(
    workspace: Workspace, name: str, number_or_alias: int | str
) -> Version | None:
    """Return the version from the index, or None if the caller must query MLflow."""
    with suppress(OSError, LookupError, TypeError):
        entry = _read_current_entries(workspace)[name]
        is_number = isinstance(number_or_alias, int)
        return _to_version(
            name, entry, number_or_alias if is_number else entry["aliases"][number_or_alias]
        )
    return None


def find_indexed_models(workspace: Workspace) -> dict[str, RegisteredModel] | None:
    """Return all registered models from the index, or None if the caller must query MLflow."""
    with suppress(OSError, LookupError, TypeError):
        return {
            name: RegisteredModel(
                name,
                entry["name"],
                entry["tags"],
                entry["aliases"],
                {int(number): _to_version(name, entry, number) for number in entry["versions"]},
            )
            for name, entry in _read_current_entries(workspace).items()
        }
    return None


def _read_current_entries(workspace: Workspace) -> dict[str, Any]:
    if database := workspace.database_path:
        index = read_index(database, workspace.project)
        if index["stamp"] == get_database_signature(database):
            return index["models"]
    raise LookupError("the registry has no current index")


def _to_version(name: str, entry: dict[str, Any], number: int | str) -> Version:
    return Version(name, int(number), *entry["versions"][str(number)])


def _get_index_path(database: Path) -> Path:
    return database.with_suffix(".index.json")
