"""The workspace's record of each champion. It remains if a registered model is deleted."""

import json
from pathlib import Path

from ...conf.workspace import Workspace
from ...model.errors import FileError
from ...model.files.access import path_exists
from ...model.files.atomic_writes import write_file_atomically
from ...model.files.nesting import read_json_file
from .registered_model import DeletedChampion
from .version import Version


def write_last_champion(workspace: Workspace, registered_name: str, version: Version) -> None:
    with write_file_atomically(_get_path(workspace, registered_name)) as file:
        file.write(json.dumps({"version": version.number, "run": version.run_id}).encode())


def read_last_champion(workspace: Workspace, registered_name: str) -> DeletedChampion | None:
    if not path_exists(path := _get_path(workspace, registered_name)):
        return None
    match read_json_file(path):
        case {"version": int(number), "run": str(run_id)}:
            return DeletedChampion(number, run_id)
    raise FileError(path, None, "this is not a valid record of a champion: delete the file")


def _get_path(workspace: Workspace, registered_name: str) -> Path:
    return workspace.root / "champions" / f"{registered_name}.json"
