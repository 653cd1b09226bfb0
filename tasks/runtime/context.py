"""The storage and the cluster that a stage uses.

`Runtime` holds no settings, so a setting cannot affect a stage without being in its cache key.
"""

import time
import uuid
from collections.abc import Iterable
from dataclasses import dataclass, field

from .cluster import Cluster
from .storage import Store


@dataclass
class Runtime:
    store: Store
    cluster: Cluster
    name: str = field(default_factory=lambda: f"{time.time_ns()}-{uuid.uuid4().hex[:8]}")
    used_paths: set[str] = field(default_factory=set)

    def record_usage(self, paths: Iterable[str]) -> None:
        """Add `paths`, which are relative to the store, to the run's manifest.

        Call this before writing them, so that pruning keeps the output of an interrupted run.
        """
        if new_paths := set(paths) - self.used_paths:
            self.used_paths |= new_paths
            self.store.write_json(f"runs/{self.name}.json", sorted(self.used_paths))
