"""Delete the shards, checkpoints and unregistered models that no recent run used."""

import re
import shutil
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from pyarrow.fs import FileInfo

from ...model.catalog import MODELS
from ...model.errors import CorruptFileError
from ...model.files.access import list_directory
from ...model.files.atomic_writes import TEMPORARY_SUFFIX
from ..data.inbox import NightlyState
from ..data.ingest import OVERRIDE_ROLES
from ..runtime.manifests import Manifest, delete_manifest, get_owner_id, read_manifests
from ..runtime.storage import Store
from .base_model import BASE_DIRECTORY
from .client import Registry
from .inheritance import list_file_names, read_recorded_corpora
from .stored_model import StoredModel
from .version import BUNDLE_DIRECTORY, Version

_DIRECTORIES = ["sentences", "splits", "parses", "parsers", "encoders", "ngrams", "lexicons"]
_DIRECTORIES += ["graphs", "checkpoints", "labels", "cuts", "imports", "indexes", "standards"]
_DIRECTORIES += ["dictionaries", "tags", "taggers", "frequencies", BASE_DIRECTORY]
# Only names that cwsflow generates are deleted, since the storage may also hold a user's files.
_GENERATED_NAME = re.compile(
    rf"[0-9a-f]{{32}}(\.parquet|\.json|\.whole)?|\.[0-9a-f]{{32}}\{TEMPORARY_SUFFIX}"
)
_IMPORT_RETENTION_SECONDS = 7 * 24 * 3600


@dataclass
class PruneResult:
    entry_count: int = 0
    byte_count: int = 0
    versions: list[Version] = field(default_factory=list)


def _is_recent_import(name: str, store: Store) -> bool:
    """Return whether `name` may be in use by `segment-corpus`, which takes no workspace lock."""
    if not name.startswith("imports/"):
        return False
    files = store.list_entries(name, recursive=True)
    return any(
        time.time() - (file.mtime_ns or 0) / 1e9 < _IMPORT_RETENTION_SECONDS for file in files
    )


def delete_version(registry: Registry, version: Version) -> None:
    """Unregister `version`, and then delete the files of its training run."""
    workspace, bundle_suffix = (
        registry.workspace,
        f"/models/{version.run_id}/artifacts/{BUNDLE_DIRECTORY}",
    )
    uri = version.get_bundle_uri(workspace)
    registry.unregister_version(version)
    # A manually registered version may point to any location, or to another version's files.
    if not uri.endswith(bundle_suffix) or registry.is_registered(version.run_id):
        return
    shutil.rmtree(workspace.downloads_directory / version.run_id, ignore_errors=True)
    store = Store.from_location(uri.removesuffix(bundle_suffix))
    # The versions of a copied workspace still have URIs in the original workspace.
    if store == Store.from_location(workspace.root) or not store.exists(".format"):
        store.delete(f"models/{version.run_id}")


def _find_old_versions(store: Store, registry: Registry, keep_count: int) -> list[Version]:
    """Return the unprotected versions in `store`, except each model's newest `keep_count`."""
    stored_run_ids = {entry.base_name for entry in store.list_entries("models")}
    old_versions = list[Version]()
    for name in MODELS:
        protected_numbers = {
            *registry.get_protected_versions(name),
            *registry.get_champion_record(name).references,
        }
        protected_numbers |= set(filter(None, [registry.get_challenger(name)]))
        newest_first = [
            version
            for version in reversed(registry.list_versions(name))
            if version.run_id in stored_run_ids
        ]
        old_versions += reversed(
            [
                version
                for version in newest_first[keep_count:]
                if version.number not in protected_numbers
            ]
        )
    return old_versions


def prune_storage(
    store: Store,
    registry: Registry,
    keep_runs: int,
    dry_run: bool = False,
    keep_versions: int | None = None,
    is_automatic: bool = False,
) -> PruneResult:
    """Delete the files that no recent run, registered version or other workspace needs.

    If `keep_versions` is None, no version is unregistered. If `is_automatic`, interrupted runs stay
    resumable, and unregistered models are deleted only with `keep_versions`.
    """
    result = PruneResult()
    if keep_versions is not None:
        with registry.lock:
            result.versions = _find_old_versions(store, registry, keep_versions)
            for version in [] if dry_run else result.versions:
                registry.unregister_version(version)
    manifests = read_manifests(store)
    owner_ids: set[str | None] = {get_owner_id(store, registry.workspace)}
    # A manifest without an owner in external storage may belong to another workspace.
    if not is_automatic or store == Store.from_location(registry.workspace.root):
        owner_ids.add(None)
    own_manifests = [manifest for manifest in manifests if manifest.owner in owner_ids]
    expired_manifests = set(own_manifests)
    if keep_runs:
        expired_manifests -= _select_recent_runs(store, own_manifests, keep_runs, is_automatic)
        expired_manifests -= _select_released_runs(registry, own_manifests)
    needed_paths = {
        path for manifest in set(manifests) - expired_manifests for path in manifest.paths
    }
    needed_paths -= {f"models/{version.run_id}" for version in result.versions}
    needed_paths |= _list_continuation_paths(registry)
    entries: dict[str, FileInfo] = {}
    if can_delete_models := keep_versions is not None or not is_automatic:
        entries |= _list_unregistered_models(store, registry, result.versions)
    # A run uses some shards before it records them, so the last active run deletes for all.
    newest_by_owner = {manifest.owner: manifest for manifest in reversed(manifests)}
    if not any(newest_by_owner[owner].is_active for owner in newest_by_owner.keys() - owner_ids):
        entries |= _list_generated_entries(store)
    for name, entry in entries.items():
        if name.removesuffix(".whole") not in needed_paths and not _is_recent_import(name, store):
            files = [entry] if entry.is_file else store.list_entries(name, recursive=True)
            result.entry_count += 1
            result.byte_count += sum(file.size or 0 for file in files)
            if not dry_run:
                # The completion marker goes first, so a partial directory never looks complete.
                store.delete(f"{name}.whole")
                store.delete(name)
    if not dry_run:
        for manifest in expired_manifests:
            delete_manifest(store, manifest)
        if can_delete_models:
            _delete_unregistered_downloads(registry)
    return result


def _select_recent_runs(
    store: Store, manifests: list[Manifest], keep_count: int, is_automatic: bool
) -> set[Manifest]:
    """Return the newest `keep_count` of `manifests`, which are sorted newest first.

    If `is_automatic`, interrupted runs are counted separately, and any with a checkpoint is kept.
    """

    def select_newest(candidates: list[Manifest]) -> set[Manifest]:
        """Runs that used the same paths count as one."""
        newest_by_paths: dict[frozenset[str], Manifest] = {}
        for manifest in candidates:
            newest_by_paths.setdefault(manifest.paths, manifest)
        return set(list(newest_by_paths.values())[:keep_count])

    # A nightly run that finds nothing new stops before the split, and is not counted.
    productive = [
        manifest
        for manifest in manifests
        if any(path.startswith(("splits/", "checkpoints/")) for path in manifest.paths)
    ]
    if not is_automatic:
        return select_newest(productive)
    checkpoints = {f"checkpoints/{entry.base_name}" for entry in store.list_entries("checkpoints")}
    return {
        *select_newest([manifest for manifest in productive if manifest.status == "finished"]),
        *select_newest([manifest for manifest in manifests if manifest.status != "finished"]),
        *(manifest for manifest in productive if manifest.paths & checkpoints),
    }


def _select_released_runs(registry: Registry, manifests: list[Manifest]) -> set[Manifest]:
    """Return the last nightly run, and the run of each version with an alias or a rollback to it.

    Their shards hold the inbox's last good content, and what a warm start compares new text with.
    """
    nightly_run_name = NightlyState.load_state(registry.workspace).run
    selected = {manifest for manifest in manifests if manifest.run_name == nightly_run_name}
    for version in _list_released_versions(registry):
        path = f"models/{version.run_id}"
        selected.update([manifest for manifest in manifests if path in manifest.paths][:1])
    return selected


def _list_released_versions(registry: Registry) -> Iterator[Version]:
    for name in MODELS:
        numbers = {*registry.get_protected_versions(name), registry.get_challenger(name)}
        yield from (
            version for version in registry.list_versions(name) if version.number in numbers
        )


def _list_continuation_paths(registry: Registry) -> set[str]:
    """Return the base, the corrections and the dictionaries of each released version.

    No file can restore them, and a run that continues the version needs them to undo a correction.
    """
    paths = set()
    for version in _list_released_versions(registry):
        with suppress(CorruptFileError):
            stored = StoredModel.from_version(version, registry.workspace)
            corpora = read_recorded_corpora(stored) or ()
            paths.update(
                list_file_names([corpus for corpus in corpora if corpus.role in OVERRIDE_ROLES])
            )
            if base := stored.read_lineage().base:
                paths.add(base.directory)
    return paths


def _list_generated_entries(store: Store) -> dict[str, FileInfo]:
    return {
        f"{directory}/{entry.base_name}": entry
        for directory in _DIRECTORIES
        for entry in store.list_entries(directory)
        if _GENERATED_NAME.fullmatch(entry.base_name)
    }


def _list_unregistered_models(
    store: Store, registry: Registry, deleted_versions: list[Version]
) -> dict[str, FileInfo]:
    """Return the directories of the registry's runs that have no version but `deleted_versions`."""
    kept_versions = set(registry.list_versions()) - set(deleted_versions)
    run_ids = registry.list_run_ids() - {version.run_id for version in kept_versions}
    return {
        f"models/{entry.base_name}": entry
        for entry in store.list_entries("models")
        if entry.base_name in run_ids
        and set(registry.list_run_versions(entry.base_name)) <= set(deleted_versions)
    }


def _delete_unregistered_downloads(registry: Registry) -> None:
    run_ids = {version.run_id for version in registry.list_versions()}
    for download in list_directory(registry.workspace.downloads_directory, "[!.]*"):
        if download.name not in run_ids:
            shutil.rmtree(download)
