"""Verify a bundle in storage, and download it to this machine."""

import tempfile
from functools import lru_cache
from pathlib import Path
from typing import Any

from ...model.bundle import MANIFEST_FILENAME, parse_manifest, read_manifest
from ...model.errors import CorruptFileError, FileError, NewerFormatError, PermissionDeniedError
from ..runtime.scratch import get_process_scratch_directory
from ..runtime.storage import Store


class CorruptModelError(CorruptFileError):
    """A model's files are missing or modified. Unreachable storage raises a different error."""

    @classmethod
    def from_file(cls, store: Store, name: str) -> "CorruptModelError":
        return cls(f"{store.uri}/{name}", None, "this file is missing or corrupt")


def read_stored_manifest(bundle: Store) -> dict[str, Any]:
    if not bundle.exists(MANIFEST_FILENAME):
        raise CorruptModelError.from_file(bundle, MANIFEST_FILENAME)
    with bundle.open(MANIFEST_FILENAME) as file:
        content = file.read()
    try:
        return parse_manifest(content, f"{bundle.uri}/{MANIFEST_FILENAME}")
    except CorruptFileError as error:
        raise CorruptModelError(error.path, error.line, error.reason) from error


def verify_bundle(bundle: Store) -> None:
    if bundle.is_local:
        _verify_directory(Path(bundle.uri), bundle)
    else:
        _download_bundle(bundle).cleanup()


def fetch_bundle(bundle: Store) -> Path:
    """Return the directory of a local bundle, or a downloaded copy of a remote one.

    Read a copy immediately, because a process keeps only its most recent downloads.
    """
    return Path(bundle.uri if bundle.is_local else _download_bundle_cached(bundle).name)


def _download_bundle(bundle: Store) -> tempfile.TemporaryDirectory[str]:
    """Download only the files that the manifest lists, and skip MLflow's many small files."""
    directory = tempfile.TemporaryDirectory(dir=get_process_scratch_directory())
    for name in (MANIFEST_FILENAME, *read_stored_manifest(bundle)["crc32"]):
        if not bundle.exists(name):
            raise CorruptModelError.from_file(bundle, name)
        bundle.download_file(name, Path(directory.name, name))
    _verify_directory(Path(directory.name), bundle)
    return directory


_download_bundle_cached = lru_cache(maxsize=8)(_download_bundle)


def _verify_directory(directory: Path, origin: Store) -> None:
    try:
        read_manifest(directory)
    except FileError as error:
        # An unreadable file, or one that a later release wrote, may be valid.
        may_be_valid = isinstance(error, PermissionDeniedError | NewerFormatError)
        error_class = type(error) if may_be_valid else CorruptModelError
        path = origin.uri + error.path.removeprefix(str(directory))
        raise error_class(path, None, error.reason) from error
