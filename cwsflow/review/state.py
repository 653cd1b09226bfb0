"""The server's state, and the background work that keeps its queues filled."""

import copy
import logging
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from threading import Lock, Thread
from typing import Literal

from filelock import FileLock

from ..conf.settings import ReadingSettings
from ..model.catalog import MODELS
from ..model.errors import FileError, InputError
from ..model.files.access import is_directory
from ..model.files.dictionary import Entry, read_dictionary
from ..model.files.paths import InputPath, get_listed_signature, list_input_files
from ..model.lexicon.word_list import read_ordinary_words
from ..model.scoring.suggestions import get_pool_size, sample_sentences, select_suggestions
from ..model.segmenter.segmenter import Segmenter
from ..serving.logs import describe_error
from ..tasks.registry.stored_model import StoredModel
from ..tasks.registry.version import Version
from ..tasks.release.reviewed_text import read_suggestion_context
from .corrections import CorrectionIndex, read_inherited_corrections
from .models import Models
from .new_words import find_unlisted_words
from .queues import SuggestionQueue, WordQueue
from .raw_text import RawInput, list_raw_files, read_file_blocks, read_run_blocks

BATCH_CHARACTERS = 6000  # suggestions are selected in batches, each after the earlier decisions
_MIN_PENDING_COUNT = 100  # with fewer pending suggestions, the next batch is selected
_UPDATE_INTERVAL_SECONDS = 3
_IDLE_FACTOR = 3  # the pause after an update is at least this multiple of its duration
_LOCK_POLL_SECONDS = 0.005
_MAX_WARNING_COUNT = 5

Phase = Literal["loading", "ready", "no_model", "no_text", "failed"]


@dataclass
class Status:
    phase: Phase = "loading"
    model: str = ""  # the version that selects the items, or "" for a bundle directory
    champions: list[str] = field(default_factory=list)
    challengers: list[str] = field(default_factory=list)
    error: str = ""
    warnings: list[str] = field(default_factory=list)


class ReviewState:
    """Work is done only while a page asks for it, so an unused server stays idle."""

    def __init__(
        self,
        models: Models,
        reading: ReadingSettings,
        raw_input: RawInput,
        reference: str | None = None,
    ) -> None:
        """`reference` names the model that selects the items. The default is the first champion."""
        self._workspace, self._reading = models.workspace, reading
        self._raw_input, self._reference = raw_input, reference
        self.models, self.status, self._raw_text = models, Status(), ""
        self.corrections = CorrectionIndex(self._workspace, reading)
        self.suggestions = SuggestionQueue(self._workspace, self.corrections)
        self.words = WordQueue(self._workspace, reading)
        self._thread_lock, self._update_lock = Lock(), Lock()
        self._input_signature: object = None
        self._has_more_suggestions = False
        self._next_update_time = 0.0

    @contextmanager
    def lock_files(self) -> Iterator[None]:
        """Hold the review lock, which excludes other threads and other servers."""
        file_lock = FileLock(self._workspace.get_lock_path("review"))
        with self._thread_lock, file_lock.acquire(poll_interval=_LOCK_POLL_SECONDS):
            yield

    def request_update(self, is_urgent: bool = False) -> None:
        """Start `update_queues` in the background, unless it is running or has run recently."""
        if is_urgent or (
            time.monotonic() >= self._next_update_time and not self._update_lock.locked()
        ):
            Thread(target=self.update_queues, daemon=True).start()

    def update_queues(self) -> None:
        """Follow a new champion or new raw text, and refill the suggestions if few are left."""
        with self._update_lock:
            start_time = time.monotonic()
            try:
                self._update_queues()
                self.status.error = ""
            except Exception as error:  # the pending items remain, and the next update retries
                if not isinstance(error, InputError | OSError):
                    logging.exception("The review page could not update its queues")
                self.status.phase, self.status.error = "failed", describe_error(error)
                self._input_signature = None
            pause = _IDLE_FACTOR * (time.monotonic() - start_time)
            self._next_update_time = time.monotonic() + max(pause, _UPDATE_INTERVAL_SECONDS)

    def wait_for_raw_text(self) -> str:
        """Return the sample of raw text, after any update that is in progress."""
        with self._update_lock:
            return self._raw_text

    def update_versions(self) -> None:
        registered_models = self.models.list_registered()
        self.status.champions = [str(m.champion) for m in registered_models if m.champion]
        self.status.challengers = [str(m.challenger) for m in registered_models if m.challenger]

    def _update_queues(self) -> None:
        self.update_versions()
        paths = list_raw_files(self._workspace, self._raw_input.patterns)
        if (model := self._select_model()) is None:
            self.status.phase = "no_model"
            return
        signature = model, paths, list(map(get_listed_signature, paths))
        is_low = len(self.suggestions.pending_items) < _MIN_PENDING_COUNT
        if signature != self._input_signature or (is_low and self._has_more_suggestions):
            self.status.phase = "loading"
            self._fill_queues(model, paths)
            self._input_signature = signature
        self.status.phase = "ready" if self._raw_text else "no_text"

    def _select_model(self) -> Version | str | None:
        if self._reference and self._reference not in MODELS:
            return self.models.resolve_reference(self._reference)
        champions = (
            name for name in self.status.champions if name.startswith(self._reference or "")
        )
        return next(map(self.models.resolve_reference, champions), None)

    def _fill_queues(self, model: Version | str, paths: Sequence[InputPath]) -> None:
        reading, warnings = self._reading, list[str]()
        segmenter = self._add_inbox_dictionary(self.models.load_segmenter(model), warnings)
        if isinstance(model, Version):
            stored = StoredModel.from_version(model, self._workspace)
            self.corrections.set_inherited(read_inherited_corrections(stored))
        blocks = read_file_blocks(paths, self._raw_input, warnings.append)
        if not paths and isinstance(model, Version):
            blocks = read_run_blocks(self._workspace, model, is_labeled=False)
        self._raw_text = text = sample_sentences(blocks, get_pool_size(segmenter))
        context = read_suggestion_context(
            self._workspace, reading, segmenter.version, warnings.append
        )
        suggestions = select_suggestions(segmenter, text, BATCH_CHARACTERS, *context)
        character_count = sum(len(word) for item in suggestions for word in item.words)
        self._has_more_suggestions = character_count > 0.9 * BATCH_CHARACTERS
        with self._thread_lock:
            self.suggestions.pending_items, self.status.model = suggestions, segmenter.version or ""
        self.status.warnings = list(dict.fromkeys(warnings))[:_MAX_WARNING_COUNT]
        new_words = find_unlisted_words(segmenter, text, read_ordinary_words())
        with self._thread_lock:
            self.words.pending_items = new_words

    def _add_inbox_dictionary(self, segmenter: Segmenter, warnings: list[str]) -> Segmenter:
        """Return a copy with the entries of inbox/dictionary, which no run may have read yet."""
        directory, entries = self._workspace.inbox_directory / "dictionary", list[str | Entry]()
        for path in list_input_files(directory) if is_directory(directory) else ():
            try:
                entries += read_dictionary(path, self._reading.encoding)
            except FileError as error:
                warnings.append(f"Skipped an unreadable dictionary: {error}")
        (segmenter := copy.copy(segmenter)).add_words(entries)
        return segmenter
