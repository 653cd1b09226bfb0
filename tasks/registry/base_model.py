"""The base model from which a run without a corpus starts, and its copy in storage.

The copy is independent of the registry and of the user's directory, so later runs can start from
it again with other corrections.
"""

import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ...conf.reference import is_directory_reference
from ...conf.workspace import Workspace
from ...model import bundle
from ...model.errors import to_printable
from ...model.redaction import copy_redacted_bundle
from ...model.segmenter.jieba_segmenter import JIEBA_REFERENCE
from ..runtime.context import Runtime
from ..runtime.storage import Store, compute_cache_key
from .champions import ReleasedModel
from .locate import find_version
from .stored_model import StoredModel

BASE_DIRECTORY = "bases"
_DICTIONARY_FILENAMES = (bundle.DICTIONARY_FILENAME, bundle.ENTRY_TAGS_FILENAME)


@dataclass(frozen=True)
class Base:
    name: str  # jieba, a version, or the name of a directory
    digest: str
    directory: str | None  # of its bundle in storage; None for jieba


JIEBA_BASE = Base(JIEBA_REFERENCE, JIEBA_REFERENCE, None)


def compute_bundle_digest(manifest: Mapping[str, Any]) -> str:
    return compute_cache_key(manifest["crc32"])


def get_stored_base(store: Store, directory: str) -> StoredModel:
    return StoredModel(Store(f"{store.uri}/{directory}"))


def find_stored_base(store: Store, directory: str) -> StoredModel | None:
    """Return the model in `directory`, or None if it is missing or corrupt."""
    stored = get_stored_base(store, directory)
    return stored if stored.is_complete and not stored.find_corruption() else None


def locate_base(reference: str, workspace: Workspace) -> ReleasedModel | Path | None:
    """Return the version or the bundle directory that `reference` names, or None for jieba."""
    if reference == JIEBA_REFERENCE:
        return None
    if is_directory_reference(reference):
        bundle.read_manifest(directory := Path(reference).expanduser())
        return directory
    version = find_version(reference, workspace)
    stored = StoredModel.from_version(version, workspace)
    stored.verify_files()
    return ReleasedModel(version, stored)


def store_base(runtime: Runtime, source: ReleasedModel | Path, keeps_dictionary: bool) -> Base:
    """Copy the bundle of `source` to storage, unless it is there."""
    training_ids: list[np.ndarray] = []
    if isinstance(source, Path):
        name, source_directory = to_printable(source.resolve().name), source
    else:
        name, source_directory = str(source.version), source.stored.fetch_bundle()
        training_ids = [source.stored.get_training_ids()]
    digest = compute_bundle_digest(bundle.read_manifest(source_directory))
    key = compute_cache_key(digest, keeps_dictionary, bool(training_ids))
    runtime.record_usage([directory := f"{BASE_DIRECTORY}/{key}"])
    if find_stored_base(runtime.store, directory) is None:
        with tempfile.TemporaryDirectory() as temporary_path:
            manifest = copy_redacted_bundle(source_directory, copy := Path(temporary_path))
            for filename in () if keeps_dictionary else _DICTIONARY_FILENAMES:
                (copy / filename).unlink(missing_ok=True)
            bundle.write_manifest(copy, bundle.read_words(copy), **manifest)
            get_stored_base(runtime.store, directory).write_bundle(copy, training_ids)
    return Base(name, digest, directory)


def find_base_of(runtime: Runtime, model: StoredModel) -> Base | None:
    """Return the base from which `model` was fine-tuned, if it has one that is still available."""
    if (record := model.read_lineage().base) is None:
        return None
    if record.digest == JIEBA_BASE.digest:
        return JIEBA_BASE
    runtime.record_usage([record.directory])
    is_available = find_stored_base(runtime.store, record.directory) is not None
    return Base(record.name, record.digest, record.directory) if is_available else None
