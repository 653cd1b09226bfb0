"""Shard changes since an earlier run, and the indexes that let counts be updated incrementally."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from ..runtime.context import Runtime
from ..runtime.storage import Store, compute_cache_key
from .dataset import ShardSubset
from .grouping import group_by_size

_STATE_FILE = "state.json"


class ShardChange(NamedTuple):
    """The previous and the current subset of one shard. None means that the shard is not used."""

    before: ShardSubset | None
    after: ShardSubset | None

    @property
    def subset(self) -> ShardSubset:
        return next(subset for subset in (self.after, self.before) if subset)

    @property
    def character_delta(self) -> int:
        before, after = (subset.character_count if subset else 0 for subset in self)
        return after - before

    def read_rows(self) -> tuple[pa.Table, np.ndarray, np.ndarray]:
        """Return the entire shard, a mask of its added rows and a mask of its removed rows."""
        table = self.subset.store.read_table(self.subset.shard)
        before, after = (
            subset.get_row_mask(table) if subset else np.zeros(len(table), bool) for subset in self
        )
        return table, after & ~before, before & ~after

    def is_readable(self) -> bool:
        """Return whether the files of `before` still exist. `prune` may have deleted them."""
        subset = self.before
        return not subset or all(
            map(subset.store.has_table, filter(None, [subset.shard, subset.dropped_file]))
        )


def diff_subsets(before: Iterable[ShardSubset], after: Iterable[ShardSubset]) -> list[ShardChange]:
    """Return a change for each shard whose selected rows differ between `before` and `after`."""
    old, new = ({subset.shard: subset for subset in subsets} for subsets in (before, after))
    changes = (ShardChange(old.get(shard), new.get(shard)) for shard in new | old)
    return [
        change
        for change in changes
        if not (change.before and change.after and change.before.digest == change.after.digest)
    ]


def read_added_and_removed(changes: Sequence[ShardChange]) -> tuple[pa.Table, pa.Table]:
    added, removed = [], []
    for table, added_mask, removed_mask in map(ShardChange.read_rows, changes):
        added.append(table.filter(added_mask))
        removed.append(table.filter(removed_mask))
    return pa.concat_tables(added), pa.concat_tables(removed)


@dataclass(frozen=True)
class IncrementalIndex:
    """A directory of counts from earlier runs, and the changes that bring it up to date."""

    store: Store
    directory: str
    kind: str
    subsets: list[ShardSubset]
    changes: list[ShardChange]
    files: list[str]
    metadata: dict[str, Any]

    @classmethod
    def find_nearest(
        cls, runtime: Runtime, kind: str, subsets: list[ShardSubset]
    ) -> "IncrementalIndex":
        """Return the stored index of `kind` that differs from `subsets` by the fewest characters.

        Return an empty index if every stored one differs by more than half of the characters.
        """
        store = runtime.store
        key = compute_cache_key(kind, [(subset.shard, subset.digest) for subset in subsets])
        nearest = cls(store, f"indexes/{key}", kind, subsets, diff_subsets([], subsets), [], {})
        min_cost = sum(subset.character_count for subset in subsets) // 2
        for entry in store.list_entries("indexes"):
            directory = f"indexes/{entry.base_name}"
            state = None if entry.is_file else store.read_json(f"{directory}/{_STATE_FILE}")
            if state and state["kind"] == kind:
                indexed_subsets = (ShardSubset(store, *row) for row in state["parts"])
                changes = diff_subsets(indexed_subsets, subsets)
                cost = sum(abs(change.character_delta) for change in changes)
                if cost <= min_cost and all(map(ShardChange.is_readable, changes)):
                    files, metadata = state["files"], state["notes"]
                    nearest = cls(store, directory, kind, subsets, changes, files, metadata)
                    min_cost = cost
        runtime.record_usage([nearest.directory])
        return nearest

    def discard_counts(self) -> "IncrementalIndex":
        """Return an empty index in the same directory, so that all subsets are counted again."""
        changes = diff_subsets([], self.subsets)
        return IncrementalIndex(
            self.store, self.directory, self.kind, self.subsets, changes, [], {}
        )

    def create_jobs(self, job_characters: int) -> list[tuple[str, list[ShardChange]]]:
        """Return (output name, changes) for jobs that read about `job_characters` each."""
        sizes = [
            max(subset.character_count for subset in change if subset) for change in self.changes
        ]
        jobs = []
        for group in group_by_size(self.changes, sizes, job_characters):
            content = [
                [subset and (subset.shard, subset.digest) for subset in change] for change in group
            ]
            jobs.append((f"{self.directory}/{compute_cache_key(content)}", group))
        return jobs

    def save(self, files: list[str], metadata: dict[str, Any] | None = None) -> None:
        """Record that `files` now cover all subsets, and delete the directory's other files."""
        subsets = [subset.to_json() for subset in self.subsets]
        state = {"kind": self.kind, "parts": subsets, "files": files, "notes": metadata or {}}
        self.store.write_json(f"{self.directory}/{_STATE_FILE}", state)
        existing_files = {
            f"{self.directory}/{entry.base_name}"
            for entry in self.store.list_entries(self.directory)
        }
        for name in existing_files - {f"{self.directory}/{_STATE_FILE}", *files}:
            self.store.delete(name)
