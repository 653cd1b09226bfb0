"""Sending a segmenter to local worker processes once, however many tasks refer to it.

`Pool.imap(segmenter.cut, texts)` pickles the segmenter with every item. For multiprocessing only,
each pickle is therefore just an offset into one append-only temporary file. The file has a record
for each distinct model, and one for each dictionary revision with the offset of its parent. No
record is ever removed, because a queued task may refer to it.
"""

import hashlib
import os
import pickle
import tempfile
from collections.abc import Callable
from copy import copy
from functools import cache
from itertools import takewhile
from multiprocessing import parent_process, util
from pathlib import Path
from threading import Lock
from typing import Any
from weakref import WeakKeyDictionary

from .dictionary_state import Revision, attach_tags

_MAX_CACHED_SEGMENTERS = 8
_NO_PARENT = -1

# By path and offset, least recently used first.
_cached_segmenters: dict[tuple[str, int], Any] = {}


class _RecordFile:
    def __init__(self) -> None:
        # multiprocessing makes this directory private to the user, and removes it at exit.
        descriptor, path = tempfile.mkstemp(dir=util.get_temp_dir())  # type: ignore[attr-defined, unused-ignore]
        os.close(descriptor)
        self.path, self._lock = path, Lock()
        self._offsets = WeakKeyDictionary[Revision, int]()
        self._model_offsets: dict[bytes, int] = {}  # by the digest of the model's pickle

    def write_revision(self, revision: Revision, pickle_model: Callable[[], bytes]) -> int:
        """Append each record of `revision` that the file lacks, and return the last offset."""
        with self._lock:
            ancestors = revision.iterate_ancestors()
            for ancestor in [*takewhile(lambda item: item not in self._offsets, ancestors)][::-1]:
                self._offsets[ancestor] = (
                    self._append_record(
                        self._offsets[ancestor.parent], (ancestor.actions, ancestor.tags)
                    )
                    if ancestor.parent
                    else self._write_model(pickle_model())
                )
            return self._offsets[revision]

    def _write_model(self, model_pickle: bytes) -> int:
        digest = hashlib.sha256(model_pickle).digest()
        if digest not in self._model_offsets:
            self._model_offsets[digest] = self._append_record(_NO_PARENT, model_pickle)
        return self._model_offsets[digest]

    def _append_record(self, parent_offset: int, payload: object) -> int:
        with Path(self.path).open("r+b") as file:
            offset = file.seek(0, os.SEEK_END)
            pickle.dump((parent_offset, payload), file, pickle.HIGHEST_PROTOCOL)
        return offset


@cache
def _get_record_file(process_id: int) -> _RecordFile:
    """`process_id` keeps a forked process from appending to the file of its parent."""
    return _RecordFile()


def reduce_by_reference(
    revision: Revision, pickle_model: Callable[[], bytes], version: str | None
) -> tuple[Any, ...] | None:
    """Return a segmenter's `__reduce__` value, or None if its pickle must contain the model.

    `pickle_model` returns the pickle of the segmenter without its dictionary.
    """
    if parent_process() is not None:  # A worker may exit, deleting its file, before it is read.
        return None
    try:
        file = _get_record_file(os.getpid())
        return _load_segmenter, (file.path, file.write_revision(revision, pickle_model), version)
    except OSError:  # No temporary directory is writable.
        return None


def _load_segmenter(path: str, offset: int, version: str | None) -> Any:
    """Return a copy of the cached segmenter, so that a task cannot affect a later one."""
    cached = _cached_segmenters.pop((path, offset), None) or _read_segmenter(path, offset)
    _cached_segmenters[path, offset] = cached
    for key in list(_cached_segmenters)[:-_MAX_CACHED_SEGMENTERS]:
        _cached_segmenters.pop(key, None)
    segmenter = copy(cached)
    segmenter.version = version
    return segmenter


def _read_segmenter(path: str, offset: int) -> Any:
    """Apply the revisions up to `offset` to their nearest cached ancestor, or to the model."""
    changes = []
    with Path(path).open("rb") as file:
        while (ancestor := _cached_segmenters.get((path, offset))) is None:
            file.seek(offset)
            parent_offset, payload = pickle.load(file)
            if parent_offset == _NO_PARENT:
                _cached_segmenters[path, offset] = pickle.loads(payload)
            else:
                changes.append(payload)
                offset = parent_offset
    segmenter = copy(ancestor)
    for actions, tags in reversed(changes):
        segmenter.add_words(attach_tags(actions, tags))
    return segmenter
