"""Sentence shards, whose boundaries and names depend only on their content.

A file that is re-encoded, extended or edited therefore keeps nearly all of its shards.
Part-of-speech tags are in a separate file, so a change of tags changes no shard.
"""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from ...model.tagging.tables import flatten_tags
from ...model.text.tables import SENTENCE_SCHEMA, get_sentence_lengths, join_sentences, join_strings
from ..runtime.storage import Store, compute_cache_key
from .grouping import find_chunk_boundaries

SHARD_CHARACTERS = 100_000
TAG_DIRECTORY = "tags"
_VERSION = 2


class Shard(NamedTuple):
    name: str
    text_key: str  # a hash of the sentences without their labels
    sentence_count: int
    character_count: int
    byte_count: int  # lets one directory listing show which shards are complete
    tag_file: str = ""  # has one tag for each word or entry; "" if none has a tag

    @property
    def file_names(self) -> list[str]:
        return [self.name, self.tag_file] if self.tag_file else [self.name]


def compute_text_key(texts: Sequence[str]) -> str:
    return hashlib.sha256("\n".join(texts).encode()).hexdigest()


def write_shards(store: Store, tables: Iterable[pa.Table]) -> list[Shard]:
    """Write `tables`, which all have SENTENCE_SCHEMA or all have TAGGED_SCHEMA."""
    shards = []
    for table in _rechunk_tables(tables):
        shard = _write_shard(store, table.select(SENTENCE_SCHEMA.names))
        has_tags = "tags" in table.column_names
        shards.append(write_tags(store, shard, flatten_tags(table)) if has_tags else shard)
    return shards


def write_tags(store: Store, shard: Shard, tags: pa.Array) -> Shard:
    """Write the tags of `shard`, unless all are "", and return the shard with their file's name."""
    if not pc.any(pc.not_equal(tags, "")).as_py():
        return shard
    tags_key = compute_text_key([join_strings(pa.chunked_array([tags]), " ")])
    name = f"{TAG_DIRECTORY}/{compute_cache_key(shard.name, tags_key)}.parquet"
    if not store.has_table(name):
        store.write_table(name, pa.table({"tag": tags}))
    return shard._replace(tag_file=name)


def read_tags(store: Store, shard: Shard) -> pa.Array:
    return store.read_table(shard.tag_file)["tag"].combine_chunks()


def _rechunk_tables(tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """Yield the rows of `tables` in content-defined chunks of about SHARD_CHARACTERS."""
    buffer = SENTENCE_SCHEMA.empty_table()
    for table in tables:
        buffer = pa.concat_tables([buffer, table]) if len(buffer) else table
        ids, lengths = buffer["id"].to_numpy(), get_sentence_lengths(buffer)
        boundaries = [0, *find_chunk_boundaries(ids, lengths, SHARD_CHARACTERS)]
        yield from (buffer[start:end] for start, end in pairwise(boundaries))
        buffer = buffer[boundaries[-1] :]
    if len(buffer):
        yield buffer


def _write_shard(store: Store, table: pa.Table) -> Shard:
    table, key = table.combine_chunks(), compute_text_key([join_sentences(table)])
    label_hash = hashlib.sha256(pc.list_flatten(table["starts"]).to_numpy())
    # The name depends on the sentence hashes too, since another release may compute different ones.
    label_hash.update(table["id"].to_numpy())
    name = f"sentences/{compute_cache_key(_VERSION, key, label_hash.hexdigest())}.parquet"
    if not store.has_table(name):
        store.write_table(name, table, use_dictionary=["starts.list.element"])
    with store.open(name) as file:
        return Shard(name, key, len(table), int(get_sentence_lengths(table).sum()), file.size())
