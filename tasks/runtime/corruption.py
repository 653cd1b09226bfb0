"""Finds and deletes corrupt shards, so that the stages compute them again."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import PurePosixPath

from ...model.errors import CorruptFileError
from ...model.sorting.external import is_valid_sorted_file
from .storage import CORRUPTION_DIRECTORY, Store, is_shard_name


def pop_corrupt_names(store: Store) -> set[str]:
    """Return the shards that any process has found corrupt, and delete the records of them."""
    names = set()
    for entry in store.list_entries(CORRUPTION_DIRECTORY):
        record_name = f"{CORRUPTION_DIRECTORY}/{entry.base_name}"
        if isinstance(name := store.read_json(record_name), str) and is_shard_name(name):
            names.add(name)
            store.delete(record_name)
    return names


def delete_corrupt_shards(store: Store, paths: Iterable[str]) -> set[str]:
    """Read every shard at or under `paths` in full. Delete the corrupt ones, and return them."""
    names = {name for path in paths for name in _list_shards(store, path)}
    corrupt_names = {name for name in names if not _is_valid_shard(store, name)}
    for name in corrupt_names:
        store.delete(name)
    pop_corrupt_names(store)  # the verification has recorded them again
    return corrupt_names


def _list_shards(store: Store, path: str) -> list[str]:
    if is_shard_name(path):
        return [path] if store.exists(path) else []
    if PurePosixPath(path).suffix:
        return []
    files = (entry for entry in store.list_entries(path, recursive=True) if entry.is_file)
    names = (path + file.path.removeprefix(store.get_path(path)) for file in files)
    return list(filter(is_shard_name, names))


def _is_valid_shard(store: Store, name: str) -> bool:
    if name.endswith(".pt"):
        return store.has_archive(name)
    with suppress(CorruptFileError):
        store.read_table(name)
        return True
    return is_valid_sorted_file(store, name)
