"""Dictionary entries in storage, where workers can read them."""

from collections.abc import Sequence

import pyarrow as pa

from ...model.files.dictionary import Entry, TaggedEntry
from ..runtime.storage import Store, compute_cache_key
from .shards import Shard, write_tags

DIRECTORY = "dictionaries"
_SCHEMA = pa.schema([("word", pa.string()), ("action", pa.string())])


def write_entries(store: Store, dictionary: Sequence[TaggedEntry]) -> list[Shard]:
    """Write `dictionary` as one content-addressed shard. Return no shard if it is empty."""
    entries = [(entry.word, entry.action) for entry in dictionary]
    if not entries:
        return []
    key = compute_cache_key(entries)
    if not store.has_table(name := f"{DIRECTORY}/{key}.parquet"):
        store.write_table(name, pa.table(list(zip(*entries, strict=True)), schema=_SCHEMA))
    with store.open(name) as file:
        shard = Shard(name, key, len(entries), sum(len(word) for word, _ in entries), file.size())
    return [write_tags(store, shard, pa.array([entry.tag for entry in dictionary], pa.string()))]


def read_entries(store: Store, name: str) -> list[Entry]:
    return list(map(Entry, *(column.to_pylist() for column in store.read_table(name))))
