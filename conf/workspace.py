"""The workspace: the directory that contains all of a user's state."""

import os
import re
import uuid
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from urllib.parse import quote, unquote

from ..model.errors import FileError
from ..model.files.access import is_file, path_exists, translate_os_errors
from ..model.files.atomic_writes import write_file_atomically
from ..model.files.decoding import read_blocks

WORKSPACE_FORMAT = 1
WORKSPACE_VARIABLE = "CWSFLOW_WORKSPACE"
CONFIG_VARIABLE = "CWSFLOW_CONFIG"
_SQLITE_PREFIX = "sqlite:///"
_URI_SYNTAX = re.compile(r"\?|%(?=[0-9a-fA-F]{2})")


@dataclass(frozen=True)
class Workspace:
    root: Path

    @classmethod
    def find(cls, path: str | Path | None = None) -> "Workspace":
        """Return the workspace at `path`, else at $CWSFLOW_WORKSPACE, else at ./workspace.

        It need not exist. If it has an unsupported format version, `FileError` is raised.
        """
        root = path or os.environ.get(WORKSPACE_VARIABLE) or "workspace"
        workspace = cls(Path(root).expanduser().resolve())
        format_path = workspace.root / ".format"
        with translate_os_errors(format_path):
            actual_format = (
                format_path.read_text("ascii", "replace").strip()
                if is_file(format_path)
                else str(WORKSPACE_FORMAT)
            )
        if actual_format != str(WORKSPACE_FORMAT):
            reason = (
                f"the workspace format is {actual_format!r:.20}, but expected {WORKSPACE_FORMAT}: "
                "the file is corrupt, or a newer cwsflow wrote it"
            )
            raise FileError(format_path, None, reason)
        return workspace

    def create(self) -> "Workspace":
        """Create any missing directories and the format file, and return this workspace."""
        for directory in ("inbox/labelled", "inbox/raw", "logs", "locks"):
            (self.root / directory).mkdir(parents=True, exist_ok=True)
        for directory in ("inbox/corrections", "inbox/dictionary"):
            with suppress(OSError):  # These may be missing from an inbox that is mounted read-only.
                (self.root / directory).mkdir(exist_ok=True)
        if not path_exists(self.root / ".format"):
            with write_file_atomically(self.root / ".format") as file:
                file.write(b"%d\n" % WORKSPACE_FORMAT)
        return self

    def list_config_files(self, config_path: str | Path | None = None) -> list[Path]:
        """Return the config files in the order in which they apply.

        These are the workspace's config.yaml if it exists, then `config_path` or $CWSFLOW_CONFIG.
        """
        workspace_config = self.root / "config.yaml"
        extra_config = config_path or os.environ.get(CONFIG_VARIABLE)
        return [
            *([workspace_config] if path_exists(workspace_config) else []),
            *([Path(extra_config)] if extra_config else []),
        ]

    @cached_property
    def project(self) -> str | None:
        """The setting `project` in config.yaml, which prefixes the names of registered models."""
        path = self.root / "config.yaml"
        # Loading the settings imports pydantic, which would slow every `cwsflow.load`.
        if not (path_exists(path) and "project" in "".join(read_blocks(path))):
            return None
        from .loading import load_settings

        return load_settings(files=[path]).project

    def read_id(self) -> str | None:
        """Return the id that identifies this workspace in a shared registry, if it has one yet."""
        with translate_os_errors(path := self.root / ".id"):
            return (path.read_text("ascii", "replace").strip() if is_file(path) else "") or None

    def get_or_create_id(self) -> str:
        """Return the id. The caller must hold the registry lock."""
        if (workspace_id := self.read_id()) is None:
            workspace_id = uuid.uuid4().hex
            with write_file_atomically(self.root / ".id") as file:
                file.write(f"{workspace_id}\n".encode())
        return workspace_id

    def get_lock_path(self, name: str) -> Path:
        return self.root / "locks" / f"{name}.lock"

    @property
    def tracking_uri(self) -> str:
        quoted_path = _URI_SYNTAX.sub(lambda match: quote(match[0]), str(self.root / "mlflow.db"))
        return os.environ.get("MLFLOW_TRACKING_URI") or _SQLITE_PREFIX + quoted_path

    @property
    def database_path(self) -> Path | None:
        """The registry's SQLite file, or `None` if the registry is on a server."""
        if not (uri := self.tracking_uri).startswith(_SQLITE_PREFIX):
            return None
        return Path(unquote(uri.removeprefix(_SQLITE_PREFIX).partition("?")[0])).resolve()

    @property
    def has_own_registry(self) -> bool:
        return self.database_path == self.root / "mlflow.db"

    @property
    def registry_name(self) -> str:
        """A description of the registry for messages. It omits any credentials in the URI."""
        if self.has_own_registry:
            return f"the workspace {self.root}"
        return f"the registry at {re.sub('//[^/]*@', '//', self.tracking_uri)}"

    @property
    def inbox_directory(self) -> Path:
        return self.root / "inbox"

    @property
    def open_runs_directory(self) -> Path:
        """The directory with an empty file for each unfinished MLflow run of this workspace."""
        return self.root / "locks" / "open-runs"

    @property
    def downloads_directory(self) -> Path:
        """The directory that caches bundles downloaded from S3, by MLflow run id."""
        return self.root / "downloads"
