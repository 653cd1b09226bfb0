"""Loads the model that a worker serves, and follows the champion and the dictionary."""

import copy
import json
import time
from collections.abc import Callable
from pathlib import Path
from threading import Lock, Thread
from typing import NamedTuple

from .. import load
from ..conf.reference import is_directory_reference
from ..conf.workspace import Workspace
from ..model.bundle import MANIFEST_FILENAME
from ..model.files.access import is_directory, translate_os_errors
from ..model.files.atomic_writes import write_file_atomically
from ..model.segmenter.loading import create_segmenter
from ..model.segmenter.segmenter import Segmenter
from ..tasks.registry.connection import call_mlflow
from ..tasks.registry.locate import find_version, get_bundle_directory
from ..tasks.registry.version import Version
from . import metrics
from .batching import BatchingModel
from .dictionary import Entries, SharedDictionary
from .logs import describe_error, logger
from .settings import ServeSettings

_POLL_SECONDS = 0.5
_RETRY_SECONDS = 3  # longer, because verifying a large corrupt bundle again is expensive


class _Bundle(NamedTuple):
    """A model's identity. A version number is not one, because a restored registry reuses it."""

    version_name: str | None
    directory: Path
    manifest: bytes  # contains the checksum of every file

    @classmethod
    def from_directory(cls, version_name: str | None, directory: Path) -> _Bundle:
        with translate_os_errors(path := directory / MANIFEST_FILENAME):
            return cls(version_name, directory, path.read_bytes())


class ChampionWatcher:
    """Holds the current segmenter, and replaces it when the champion or the dictionary changes.

    A request reads `segmenter` once, so a swap never changes the model during a request.
    """

    segmenter: Segmenter
    _base_segmenter: Segmenter  # without the entries of --dict
    _bundle: _Bundle

    def __init__(
        self, settings: ServeSettings, last_good_path: Path, dictionary: SharedDictionary
    ) -> None:
        """Load the first model.

        All workers record the last model that they loaded in the file `last_good_path`. A restarted
        worker begins with that model, so it does not need the registry.
        """
        self._settings, self._last_good_path = settings, last_good_path
        self._workspace = Workspace.find(settings.workspace)
        self._dictionary, self._dictionary_revision = dictionary, dictionary.read_revision()
        self._entries = dictionary.read_entries()
        self._swap_lock = Lock()
        self._errors = {"model": "", "dictionary": ""}
        self._is_dictionary_stale = False
        self._failed_version: Version | None = None
        self._retry_time = 0.0
        self._located_version: Version | None = None
        self._located_directory = Path()
        if is_directory_reference(settings.reference):
            bundle = _Bundle(None, Path(settings.reference).expanduser(), b"")
        elif last_good_path.exists():
            version_name, directory = json.loads(last_good_path.read_bytes())
            bundle = _Bundle.from_directory(version_name, Path(directory))
        else:
            bundle = self._find_bundle(find_version(settings.reference, self._workspace))
        self._swap_model(bundle)

    @property
    def is_stale(self) -> bool:
        return self._is_dictionary_stale or any(self._errors.values())

    def start_polling(self) -> None:
        """Poll in two threads, so that an unavailable registry does not delay the dictionary."""
        Thread(target=self._repeat_poll, args=[self.poll_dictionary], daemon=True).start()
        if not is_directory_reference(self._settings.reference):
            # Import MLflow now. A lookup imports it lazily, which would delay a swap under load.
            call_mlflow(lambda: None, self._workspace, timeout_seconds=0)
            Thread(target=self._repeat_poll, args=[self.poll_registry], daemon=True).start()

    def _repeat_poll(self, poll: Callable[[], None]) -> None:
        while True:
            poll()
            metrics.STALE.set(self.is_stale)
            time.sleep(_POLL_SECONDS)

    def poll_registry(self) -> None:
        try:
            version = find_version(self._settings.reference, self._workspace)
            if version == self._failed_version and time.monotonic() < self._retry_time:
                return
            self._failed_version, self._retry_time = version, time.monotonic() + _RETRY_SECONDS
            if (bundle := self._find_bundle(version)) != self._bundle:
                self._swap_model(bundle)
            self._failed_version = None
            self._set_error("model", None)
        except Exception as error:  # after any error, the current model keeps serving
            self._set_error("model", error)

    def poll_dictionary(self) -> None:
        try:
            self._is_dictionary_stale = self._dictionary.is_stale()
            if (revision := self._dictionary.read_revision()) != self._dictionary_revision:
                self._dictionary_revision = revision
                with self._swap_lock:
                    self._swap_segmenter(self._base_segmenter, self._dictionary.read_entries())
                self._set_error("dictionary", None)
        except Exception as error:
            self._set_error("dictionary", error)

    def _set_error(self, source: str, error: Exception | None) -> None:
        message = describe_error(error) if error else ""
        if message and message != self._errors[source]:
            logger.warning("Still serving %s: %s", self.segmenter.version, message)
        self._errors[source] = message

    def _find_bundle(self, version: Version) -> _Bundle:
        # Locating a bundle on S3 may download it, so the result is kept.
        if version != self._located_version or not is_directory(self._located_directory):
            self._located_directory = get_bundle_directory(version, self._workspace)
            self._located_version = version
        return _Bundle.from_directory(str(version), self._located_directory)

    def _swap_model(self, bundle: _Bundle) -> None:
        settings, version_name = self._settings, bundle.version_name
        base = load(
            bundle.directory,
            workspace=settings.workspace,
            device=settings.device,
            config=settings.config,
        )
        base.version = version_name
        if base.model.uses_all_cores:
            base = create_segmenter(BatchingModel(base.model), bundle.directory, None, version_name)
        with self._swap_lock:
            self._swap_segmenter(base, self._entries)
        if hasattr(self, "_bundle"):
            metrics.WORKERS.labels(self._bundle.version_name or "").dec()
        metrics.WORKERS.labels(version_name or "").inc()
        self._bundle = bundle
        logger.info("Serving %s", version_name or bundle.directory)
        with write_file_atomically(self._last_good_path) as file:
            file.write(json.dumps([version_name, str(bundle.directory)]).encode())

    def _swap_segmenter(self, base: Segmenter, entries: Entries) -> None:
        segmenter = copy.copy(base)
        segmenter.add_words(entries)
        segmenter.warm()
        self.segmenter, self._base_segmenter, self._entries = segmenter, base, entries
        metrics.DICTIONARY_ENTRIES.set(len(entries))
