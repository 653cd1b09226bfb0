"""The workspace's champions and challengers, as the page uses them."""

from collections import defaultdict
from functools import lru_cache
from pathlib import Path
from threading import Lock

from .. import load
from ..conf.reference import is_directory_reference
from ..conf.workspace import Workspace
from ..model.catalog import MODELS
from ..model.files.access import path_exists
from ..model.segmenter.segmenter import Segmenter
from ..tasks.registry.aliases import find_models
from ..tasks.registry.client import Registry
from ..tasks.registry.locate import find_version
from ..tasks.registry.registered_model import RegisteredModel
from ..tasks.registry.version import Version


class Models:
    def __init__(
        self, workspace: Workspace, device: str = "cpu", config: Path | None = None
    ) -> None:
        self.workspace, self._device, self._config = workspace, device, config
        self.registry = Registry(workspace, timeout_seconds=0)
        self._load_cached = lru_cache(len(MODELS) + 2)(self._load_uncached)
        # Each model has its own lock, so that a neural model's loading does not delay the others.
        self._locks: defaultdict[str, Lock] = defaultdict(Lock)

    def list_registered(self) -> list[RegisteredModel]:
        """Return the registered models, the fastest first."""
        if (database := self.workspace.database_path) and not path_exists(database):
            return []
        models = find_models(self.registry)
        return [models[name] for name in reversed(MODELS) if name in models]

    def resolve_reference(self, reference: str) -> Version | str:
        """Return the version that `reference` names now, or else its bundle directory."""
        if is_directory_reference(reference):
            return reference
        return find_version(reference, self.workspace)

    def load_segmenter(self, model: Version | str) -> Segmenter:
        with self._locks[model if isinstance(model, str) else model.name]:
            return self._load_cached(model)

    def _load_uncached(self, model: Version | str) -> Segmenter:
        return load(
            str(model), workspace=self.workspace.root, device=self._device, config=self._config
        )
