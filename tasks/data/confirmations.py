"""A person's confirmation that an inbox file was deliberately removed or shortened.

Each confirmation is a file of its own, so writing one needs no lock while a run is in progress.
"""

import json
import uuid
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from ...conf.workspace import Workspace
from ...model.errors import FileError
from ...model.files.access import is_file, list_directory
from ...model.files.atomic_writes import write_file_atomically
from ...model.files.nesting import read_json_file
from ...model.files.paths import compute_file_digest

_DIRECTORY = "confirmations"


class Confirmation(NamedTuple):
    """It applies only to this change of content, and not to a later one."""

    path: str  # relative to the inbox
    previous_digest: str
    digest: str  # "" if the file was removed

    @classmethod
    def from_file(cls, workspace: Workspace, path: str, previous_digest: str) -> "Confirmation":
        file = workspace.inbox_directory / path
        return cls(path, previous_digest, compute_file_digest(file) if is_file(file) else "")

    def is_current(self, workspace: Workspace, previous_digests: Mapping[str, str]) -> bool:
        previous_digest = previous_digests.get(self.path)
        return bool(
            previous_digest and self == self.from_file(workspace, self.path, previous_digest)
        )

    def save(self, workspace: Workspace) -> None:
        record = {"path": self.path, "previous": self.previous_digest, "current": self.digest}
        path = workspace.root / _DIRECTORY / f"{uuid.uuid4().hex}.json"
        with write_file_atomically(path) as file:
            file.write(json.dumps(record).encode())


def read_confirmations(workspace: Workspace) -> dict[Path, Confirmation]:
    """Return the confirmations by the file that stores each."""
    confirmations = {}
    for path in list_directory(workspace.root / _DIRECTORY, "[!.]*.json"):
        match read_json_file(path):
            case {"path": str(name), "previous": str(previous_digest), "current": str(digest)}:
                confirmations[path] = Confirmation(name, previous_digest, digest)
            case _:
                raise FileError(path, None, "this is not a valid confirmation: delete the file")
    return confirmations
