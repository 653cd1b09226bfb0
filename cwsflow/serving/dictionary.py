"""Reads the files of `--dict` in the main process, and publishes their entries to the workers."""

import pickle
import stat
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ..model.errors import FileError, InputError, attribute_errors
from ..model.files.access import path_exists
from ..model.files.atomic_writes import write_file_atomically
from ..model.files.dictionary_loading import FileEntry, read_tagged_dictionaries
from ..model.files.paths import InputPath, expand_paths
from ..tasks.runtime.open_files import list_files_open_for_writing
from .logs import describe_error, logger

_POLL_SECONDS = 1
_S3_POLL_SECONDS = 10
_RETRY_SECONDS = 2
_RETRY_COST_FACTOR = 50  # reading an invalid file again takes at most 2% of the time

Entries = list[FileEntry]


class _Signature(NamedTuple):
    """The status of a file behind any symbolic links. An `S3Path` contains its own."""

    size: int | None = None
    inode: int = 0
    change_time: int = 0  # copying tools preserve the modification time


_Signatures = dict[InputPath, _Signature]


class SharedDictionary:
    """The last valid entries, in the directory that all workers share."""

    def __init__(self, directory: Path) -> None:
        self._entries_path = directory / "dictionary.pickle"
        self._error_path = directory / "dictionary.error"
        self._revision_path = directory / "dictionary.revision"

    def write_entries(self, entries: Entries) -> None:
        with write_file_atomically(self._entries_path) as file:
            pickle.dump(entries, file)
        with write_file_atomically(self._revision_path) as file:
            file.write(b"%d" % time.monotonic_ns())

    def read_revision(self) -> bytes:
        """Return a value that changes after each `write_entries`."""
        return self._revision_path.read_bytes()

    def read_entries(self) -> Entries:
        return pickle.loads(self._entries_path.read_bytes())

    def set_stale(self, is_stale: bool) -> None:
        if is_stale:
            self._error_path.touch()
        else:
            self._error_path.unlink(missing_ok=True)

    def is_stale(self) -> bool:
        return path_exists(self._error_path)


class DictionaryWatcher:
    """Polls the dictionary files. Unlike inotify, that follows symbolic links and works on NFS."""

    def __init__(
        self, patterns: Sequence[str], encoding: str | None, shared: SharedDictionary
    ) -> None:
        """Publish the first entries, or raise `InputError`."""
        self._patterns, self._encoding, self._shared = patterns, encoding, shared
        self._error_message, self._retry_time = "", 0.0
        self._loaded_signatures: _Signatures = {}
        self._entries_by_path: dict[InputPath, Entries] = {}
        self._previous_signatures = self._read_signatures()
        self._publish_entries(self._previous_signatures or {}, self._read_files())

    def watch_files(self) -> None:
        is_remote = any("://" in pattern for pattern in self._patterns)
        while True:
            time.sleep(_S3_POLL_SECONDS if is_remote else _POLL_SECONDS)
            with suppress(OSError):  # the shared directory is full, or is being removed
                self.poll_files()

    def poll_files(self) -> None:
        """Publish the files if they have changed, and have stayed the same since the last poll."""
        previous_signatures, signatures = self._previous_signatures, self._read_signatures()
        self._previous_signatures, start_time = signatures, time.monotonic()
        if signatures != previous_signatures:
            self._retry_time = 0
            return
        is_loaded = signatures == self._loaded_signatures and not self._error_message
        if is_loaded or start_time < self._retry_time:
            return
        try:
            self._require_no_writer(signatures or {})
            entries_by_path = self._read_files(signatures)
            if signatures and self._read_signatures() == signatures:
                entry_count = self._publish_entries(signatures, entries_by_path)
                logger.info("Loaded %d entries from --dict", entry_count)
        except Exception as error:  # after any error, the last valid entries stay in use
            if self._read_signatures() == signatures:
                self._set_error_message(describe_error(error))
                delay = _RETRY_COST_FACTOR * (time.monotonic() - start_time)
                self._retry_time = start_time + max(_RETRY_SECONDS, delay)

    def _read_signatures(self) -> _Signatures | None:
        """Return None if a file is missing or inaccessible."""
        with suppress(InputError, OSError):
            return {path: _read_signature(path) for path in expand_paths(self._patterns)}
        return None

    def _require_no_writer(self, signatures: _Signatures) -> None:
        open_paths = list_files_open_for_writing()
        for path, signature in signatures.items():
            is_changed = signature != self._loaded_signatures.get(path)
            if is_changed and isinstance(path, Path) and str(path.resolve()) in open_paths:
                raise FileError(path, None, "the file is still open for writing")

    def _read_files(self, signatures: _Signatures | None = None) -> dict[InputPath, Entries]:
        """Return the entries of each file. Only the files that have changed are read."""
        with attribute_errors("dictionary"):
            paths = expand_paths(self._patterns)
        entries_by_path = {}
        for path in paths:
            signature, entries = (signatures or {}).get(path), self._entries_by_path.get(path)
            if entries is None or signature != self._loaded_signatures.get(path):
                if entries and signature and signature.size == 0:
                    reason = "the file has 0 bytes; to remove all its entries, leave a blank line"
                    raise FileError(path, None, reason)
                old_entries, entries = (
                    entries,
                    read_tagged_dictionaries([str(path)], self._encoding),
                )
                if old_entries and _is_truncated_copy(entries, old_entries):
                    raise FileError(path, None, "the file ends in the middle of a former entry")
            entries_by_path[path] = entries
        return entries_by_path

    def _publish_entries(
        self, signatures: _Signatures, entries_by_path: dict[InputPath, Entries]
    ) -> int:
        entries = [entry for entries in entries_by_path.values() for entry in entries]
        self._shared.write_entries(entries)
        self._loaded_signatures, self._entries_by_path = signatures, entries_by_path
        self._set_error_message("")
        return len(entries)

    def _set_error_message(self, message: str) -> None:
        if message and message != self._error_message:
            logger.warning("Still using the last valid dictionary: %s", message)
        self._error_message = message
        self._shared.set_stale(bool(message))


def _read_signature(path: InputPath) -> _Signature:
    if isinstance(path, Path) and stat.S_ISREG((status := path.stat()).st_mode):
        return _Signature(status.st_size, status.st_ino, status.st_ctime_ns)
    return _Signature()  # a pipe can be read only once


def _is_truncated_copy(entries: Entries, old_entries: Entries) -> bool:
    """Return whether `entries` are the first of `old_entries`, with the last word incomplete."""
    if not 0 < len(entries) < len(old_entries) or entries[:-1] != old_entries[: len(entries) - 1]:
        return False
    word, *old_words = (
        entry if isinstance(entry, str) else entry[0]
        for entry in (entries[-1], *old_entries[len(entries) - 1 :])
    )
    return old_words[0].startswith(word) and word not in old_words
