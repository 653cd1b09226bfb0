"""The records in `runs/`: the paths that each run used, its workspace and its status."""

import re
import time
import uuid
from dataclasses import dataclass
from typing import Literal

from ...conf.workspace import Workspace
from ...model.files.access import path_exists
from ...model.files.atomic_writes import write_file_atomically
from .storage import Store

RunStatus = Literal["running", "finished", "failed"]
_RUN_NAME = re.compile(r"\d+-[0-9a-f]{8}")
_CONTAINING_WORKSPACE = "."
_MAX_RUNNING_SECONDS = 24 * 3600  # a killed run keeps the status "running"


@dataclass(frozen=True)
class Manifest:
    """One run. `owner` is None for a run of release 0.3 or earlier."""

    run_name: str  # starts with the start time in nanoseconds
    paths: frozenset[str]
    owner: str | None
    status: RunStatus

    @property
    def is_active(self) -> bool:
        age_seconds = time.time() - int(self.run_name.partition("-")[0]) / 1e9
        return self.status == "running" and age_seconds < _MAX_RUNNING_SECONDS


def get_owner_id(store: Store, workspace: Workspace) -> str:
    """Return what distinguishes `workspace` from others that use `store`, including its copies."""
    if store == Store.from_location(workspace.root):
        return _CONTAINING_WORKSPACE  # remains valid when the workspace is moved
    if not path_exists(id_path := workspace.root / ".storage-owner"):
        with write_file_atomically(id_path) as file:
            file.write(uuid.uuid4().hex.encode())
    return f"{id_path.read_text('ascii', 'replace')} {workspace.root}"


def write_run_status(store: Store, run_name: str, workspace: Workspace, status: RunStatus) -> None:
    record = {"owner": get_owner_id(store, workspace), "status": status}
    store.write_json(f"runs/{run_name}.status.json", record)


def read_manifests(store: Store) -> list[Manifest]:
    """Return the runs of all workspaces that use `store`, newest first."""
    stems = {entry.base_name.partition(".")[0] for entry in store.list_entries("runs")}
    manifests = []
    for run_name in sorted(filter(_RUN_NAME.fullmatch, stems), reverse=True):
        paths = frozenset(store.read_json(f"runs/{run_name}.json") or ())
        record = store.read_json(f"runs/{run_name}.status.json") or {}
        owner, status = record.get("owner"), record.get("status", "finished")
        manifests.append(Manifest(run_name, paths, owner, status))
    return manifests


def delete_manifest(store: Store, manifest: Manifest) -> None:
    for suffix in (".json", ".status.json"):
        store.delete(f"runs/{manifest.run_name}{suffix}")
