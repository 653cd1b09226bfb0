"""Resolve a REF to a version, and to a local bundle directory, without taking a lock."""

import shutil
from contextlib import suppress
from pathlib import Path

from ...conf.reference import is_directory_reference, parse_reference
from ...conf.workspace import Workspace
from ...model.errors import FileError
from ...model.files.access import is_directory, path_exists
from ...model.files.atomic_writes import write_directory_atomically
from .index import find_indexed_version
from .version import Version, create_missing_version_error


def find_version(reference: str, workspace: Workspace) -> Version:
    """Resolve `reference`, fast enough for polling. An unreachable registry raises in seconds."""
    name, number_or_alias = parse_reference(reference)
    if database := workspace.database_path:
        if not path_exists(database):
            raise create_missing_version_error(name, number_or_alias, workspace)
        if version := find_indexed_version(workspace, name, number_or_alias):
            return version
    from .client import Registry

    return Registry(workspace, timeout_seconds=0, read_only=True).get_version(name, number_or_alias)


def locate_bundle(reference: str, workspace: Workspace) -> Path:
    if is_directory_reference(reference):
        return Path(reference).expanduser()
    return get_bundle_directory(find_version(reference, workspace), workspace)


def get_bundle_directory(version: Version, workspace: Workspace) -> Path:
    """Return the local bundle. One on S3 is downloaded, and cached if the workspace is writable."""
    uri = version.get_bundle_uri(workspace)
    cache_directory = workspace.downloads_directory / (
        version.run_id or f"{version.name}-{version.number}"
    )
    if "://" not in uri:
        return Path(uri)
    if is_directory(cache_directory):
        return cache_directory
    from ..runtime.storage import Store
    from .stored_bundle import fetch_bundle

    download_directory = fetch_bundle(Store.from_location(uri))
    # This fails if the workspace is read-only, or if another process caches the bundle first.
    with (
        suppress(OSError, FileError),
        write_directory_atomically(cache_directory) as temporary_path,
    ):
        shutil.copytree(download_directory, temporary_path, dirs_exist_ok=True)
    return cache_directory if is_directory(cache_directory) else download_directory
