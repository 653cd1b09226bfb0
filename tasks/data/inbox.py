"""Read the workspace's inbox as corpora. An unusable file falls back to its last good content."""

import difflib
import json
import os
import shlex
import time
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from ...conf.workspace import Workspace
from ...model.errors import (
    FileError,
    InputError,
    Message,
    PermissionDeniedError,
    to_printable,
)
from ...model.files.access import is_directory, list_directory, path_exists
from ...model.files.atomic_writes import write_file_atomically
from ...model.files.nesting import read_json_file
from ...model.files.paths import compute_file_digest, is_ignored_filename, list_input_files
from ..runtime.open_files import list_files_open_for_writing
from .confirmations import Confirmation, read_confirmations
from .ingest import OVERRIDE_ROLES, Role, Source

REVIEW_SUBDIRECTORY = "review"
DIRECTORY_ROLES: dict[str, Role] = {"labelled": "train", "dev": "dev", "test": "test", "raw": "raw"}
REVIEW_SUBDIRECTORY = "review"
DIRECTORY_ROLES |= {"corrections": "corrections", "dictionary": "dictionary"}
_STATE_FILE = "nightly.json"


@dataclass(frozen=True)
class NightlyState:
    """The stored state of the last nightly run that trained a model."""

    key: str = ""  # a hash of all its training inputs
    # The digest of the content that it used for each file, by the path relative to the inbox.
    digests: dict[str, str] = field(default_factory=dict)
    run: str = ""
    is_cold_start: bool = False
    pinned_models: list[str] = field(default_factory=list)  # a pin blocked their new versions
    # The digests of content whose removal is confirmed, by relative path, and the MLflow runs of
    # the champions that predate the removal.
    removed_files: dict[str, str] = field(default_factory=dict)
    outdated_runs: list[str] = field(default_factory=list)

    @classmethod
    def load_state(cls, workspace: Workspace) -> "NightlyState":
        if not path_exists(path := workspace.root / _STATE_FILE):
            return cls()
        state = read_json_file(path)
        if not isinstance(state, dict):
            raise FileError(path, None, "expected a JSON object")
        return cls(
            key=state.get("key", ""),
            digests=state.get("digests", {}),
            run=state.get("run", ""),
            is_cold_start=state.get("started_afresh", False),
            pinned_models=state.get("pinned", []),
            removed_files=state.get("removed", {}),
            outdated_runs=state.get("outdated", []),
        )

    def save_state(self, workspace: Workspace) -> None:
        state = {
            "key": self.key,
            "digests": self.digests,
            "run": self.run,
            "started_afresh": self.is_cold_start,
            "pinned": self.pinned_models,
            "removed": self.removed_files,
            "outdated": self.outdated_runs,
        }
        with write_file_atomically(workspace.root / _STATE_FILE) as file:
            file.write(json.dumps(state).encode())


@dataclass
class Inbox:
    root: Path
    previous_digests: dict[Path, str]  # identify each file's last good content
    digests: dict[Path, str] = field(default_factory=dict)  # identify the content for this run
    rejected_files: list[FileError] = field(default_factory=list)
    incomplete_files: list[Path] = field(default_factory=list)  # still being written
    layout_warnings: list[str] = field(default_factory=list)
    fallback_files: set[Path] = field(default_factory=set)  # use their last good content
    # The fraction of its sentences that each file has lost without a confirmation.
    shrunken_files: dict[Path, float] = field(default_factory=dict)
    removed_files: dict[str, str] = field(default_factory=dict)  # as in `NightlyState`
    confirmation_files: list[Path] = field(default_factory=list)  # deleted when the run ends

    @property
    def needs_attention(self) -> bool:
        return bool(self.rejected_files or self.shrunken_files or self.layout_warnings)

    def get_role(self, path: Path) -> Role:
        return DIRECTORY_ROLES[path.relative_to(self.root).parts[0]]

    @property
    def sources(self) -> list[Source]:
        """One source for each file or directory that is directly inside a role's directory."""
        corpora: dict[tuple[str, str], dict] = {}
        # The review page's decisions come last, so they override those of other files.
        for path in sorted(self.digests, key=lambda path: (self._is_from_review(path), path)):
            directory, name = path.relative_to(self.root).parts[:2]
            corpora.setdefault((directory, name), {})[path] = self.digests[path]
        return [
            Source(
                to_printable(name), role, files, fallback_files=self.fallback_files & files.keys()
            )
            for role_directory, role in DIRECTORY_ROLES.items()
            for (directory, name), files in corpora.items()
            if directory == role_directory
        ]

    def _is_from_review(self, path: Path) -> bool:
        return path.relative_to(self.root).parts[1] == REVIEW_SUBDIRECTORY

    @property
    def digests_by_relative_path(self) -> dict[str, str]:
        """`digests` with keys that remain valid when the workspace is moved."""
        return {str(path.relative_to(self.root)): digest for path, digest in self.digests.items()}

    def reject_files(self, errors: Iterable[FileError]) -> None:
        """Reject the files or directories that `errors` name, and use their last good content."""
        for error in errors:
            if (path := Path(error.path)) in self.fallback_files:
                summary = (
                    f"nothing is trained, because {to_printable(path)} is unusable and its "
                    "last good content is gone from storage"
                )
                remedy = (
                    "fix or remove the file"
                    if self.get_role(path) in OVERRIDE_ROLES
                    else f"fix the file, or remove it and run {self._format_command(path)}"
                )
                raise InputError((f"{summary}: {remedy} (", error.reason, ")"))
            self.rejected_files.append(error)
            self.use_previous_content(path)
            # A stricter reader can reject an unchanged file, and that must not withdraw it.
            if path in self.previous_digests and self.get_role(path) in OVERRIDE_ROLES:
                self._fall_back(path)

    def _fall_back(self, path: Path) -> None:
        self.digests[path] = self.previous_digests[path]
        self.fallback_files.add(path)

    def keep_shrunken_files(self, lost_fractions: Mapping[Path, float]) -> None:
        self.shrunken_files |= lost_fractions
        for path in lost_fractions:
            self._fall_back(path)

    def _format_command(self, path: Path) -> str:
        relative_path = str(path.relative_to(self.root))
        # A name that is not valid UTF-8 cannot be printed.
        is_printable = to_printable(relative_path) == relative_path
        return f"`cwsflow confirm-removal {shlex.quote(relative_path) if is_printable else 'PATH'}`"

    def use_previous_content(self, path: Path) -> None:
        """Fall back to the last good content of the file `path`, or of the files under it."""
        failed_digest = self.digests.pop(path, None)
        nested_files = [file for file in self.previous_digests if path in file.parents]
        with suppress(PermissionDeniedError):  # the caller has already recorded that error
            nested_files = nested_files if is_directory(path) else []
        for file in (path, *nested_files):
            if self.previous_digests.get(file, failed_digest) != failed_digest:
                self._fall_back(file)

    def require_held_out(self) -> None:
        """Raise if a dev or test file is unusable: its sentences could then leak into training."""
        unusable_files = [(Path(error.path), error.message) for error in self.rejected_files]
        unusable_files += [
            (path, f"{to_printable(path)} is being written") for path in self.incomplete_files
        ]
        for path, reason in unusable_files:
            if path not in self.digests and path.relative_to(self.root).parts[0] in ("dev", "test"):
                raise InputError(("nothing is trained while held-out text is missing: ", reason))

    def list_warnings(self) -> list[Message]:
        def describe_fallback(path: Path) -> str:
            return " Its last good content is used instead." if path in self.fallback_files else ""

        def describe_rejection(error: FileError) -> Message:
            return "Rejected: ", error.message, f".{describe_fallback(Path(error.path))}"

        def describe_loss(path: Path, fraction: float) -> str:
            loss = (
                f"has lost {fraction:.0%} of its sentences" if path_exists(path) else "is missing"
            )
            return (
                f"{to_printable(path)} {loss}.{describe_fallback(path)} To train without the "
                f"removed text, run {self._format_command(path)}."
            )

        return [
            *(describe_loss(*item) for item in self.shrunken_files.items()),
            *map(describe_rejection, self.rejected_files),
            *(
                f"Still being written: {to_printable(path)}.{describe_fallback(path)}"
                for path in self.incomplete_files
            ),
            *self.layout_warnings,
        ]


def scan_inbox(workspace: Workspace, settle_seconds: float) -> Inbox:
    """List and hash the inbox's files, after waiting up to `settle_seconds` to detect writers."""
    root, previous_digests = workspace.inbox_directory, NightlyState.load_state(workspace).digests
    inbox = Inbox(root, {root / path: digest for path, digest in previous_digests.items()})
    for file, confirmation in read_confirmations(workspace).items():
        inbox.confirmation_files.append(file)
        if confirmation.is_current(workspace, previous_digests):
            inbox.previous_digests.pop(root / confirmation.path, None)
            inbox.removed_files[confirmation.path] = confirmation.previous_digest
    inbox.layout_warnings = _list_layout_warnings(root)
    paths = []
    for entry in (entry for name in DIRECTORY_ROLES for entry in _list_entries(root / name)):
        try:
            paths += list_input_files(entry)
        except FileError as error:
            inbox.reject_files(
                [error if error.path == str(entry) else FileError(entry, None, error.message)]
            )
    is_override = {inbox.get_role(path) in OVERRIDE_ROLES for path in inbox.previous_digests}
    if not (paths or inbox.rejected_files) and is_override == {True, False}:
        # The corpora would fall back, but the corrections would count as withdrawn.
        raise InputError(
            f"nothing is trained, because every file of {to_printable(root)} is missing: restore "
            "them, or run `cwsflow confirm-removal .`"
        )
    incomplete_files = _find_incomplete_files(paths, settle_seconds)
    inbox.incomplete_files = sorted(incomplete_files)
    for path in paths:
        if path in incomplete_files:
            inbox.use_previous_content(path)
            continue
        try:
            inbox.digests[path] = compute_file_digest(path)
        except FileError as error:
            inbox.reject_files([error])
    return inbox


def save_inbox_state(workspace: Workspace, inbox: Inbox, state: NightlyState) -> None:
    """Save `state` with the content that this run used, and delete the confirmations it read."""
    replace(state, digests=inbox.digests_by_relative_path).save_state(workspace)
    for path in inbox.confirmation_files:
        path.unlink(missing_ok=True)


def list_corpus_names(
    relative_paths: Iterable[str], roles: Collection[Role] = DIRECTORY_ROLES.values()
) -> list[str]:
    """Return the names of the corpora that contain these files of the inbox and have a role."""
    all_parts = (Path(path).parts for path in relative_paths)
    return sorted(
        {to_printable(name) for top, name, *_ in all_parts if DIRECTORY_ROLES[top] in roles}
    )


def confirm_removals(workspace: Workspace, paths: Sequence[str]) -> list[Confirmation]:
    """Confirm the change to each corpus file in `paths`, and the removals under each directory.

    A path is relative to the inbox, to the workspace or to the current directory.
    """
    root, digests = workspace.inbox_directory, NightlyState.load_state(workspace).digests
    confirmations = []
    for path in paths:
        targets = [root / path, workspace.root / path, Path(os.path.realpath(path))]
        candidates = (
            Confirmation.from_file(workspace, name, digest)
            for name, digest in digests.items()
            if DIRECTORY_ROLES[Path(name).parts[0]] not in OVERRIDE_ROLES
            and any(map((root / name).is_relative_to, targets))
        )
        changes = [
            change
            for change in candidates
            if not change.digest
            or (change.digest != change.previous_digest and root / change.path in targets)
        ]
        if not changes:
            reason = "this is not a corpus that was removed or changed since the last nightly run"
            raise FileError(path, None, reason)
        confirmations += changes
    for confirmation in confirmations:
        confirmation.save(workspace)
    return confirmations


def _list_entries(directory: Path) -> list[Path]:
    return [entry for entry in list_directory(directory) if not is_ignored_filename(entry.name)]


def _list_layout_warnings(root: Path) -> list[str]:
    """Warn of entries outside the roles' directories, and of one role's name inside another's."""
    warnings = []
    for entry in _list_entries(root):
        if entry.name not in DIRECTORY_ROLES or not is_directory(entry):
            matches = difflib.get_close_matches(
                entry.name.lower(), DIRECTORY_ROLES, n=1, cutoff=0.8
            )
            suggestion = " or ".join(f"inbox/{name}/" for name in matches or DIRECTORY_ROLES)
            warnings.append(f"Not read: {to_printable(entry)} belongs in {suggestion}.")
    for directory in DIRECTORY_ROLES:
        for entry in _list_entries(root / directory):
            if entry.name in DIRECTORY_ROLES.keys() - {directory} and is_directory(entry):
                detail = f"is read as a corpus of inbox/{directory}/, not as inbox/{entry.name}/"
                warnings.append(f"{to_printable(entry)} {detail}.")
    return warnings


def _find_incomplete_files(paths: list[Path], settle_seconds: float) -> set[Path]:
    """Return the files that change during the wait, or that a local process has open to write."""
    signatures = {path: _read_signature(path) for path in paths}
    latest_change = max((change_time for _, change_time in signatures.values()), default=0)
    time.sleep(min(settle_seconds, max(0, latest_change + settle_seconds - time.time())))
    open_paths = list_files_open_for_writing()
    return {
        path
        for path in paths
        if _read_signature(path) != signatures[path] or str(path.resolve()) in open_paths
    }


def _read_signature(path: Path) -> tuple[int, float]:
    try:
        status = path.stat()
    except OSError:
        return -1, 0
    # st_mtime is unsuitable, because copying tools reset it to the source file's.
    return status.st_size, status.st_ctime
