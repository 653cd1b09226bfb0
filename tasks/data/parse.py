"""Dependency parses of the labelled shards, keyed on their text and on the parser's weights."""

from dataclasses import dataclass, replace
from fnmatch import fnmatch
from functools import lru_cache, partial
from itertools import chain, islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...model.graph.parse import PARSE_SCHEMA, NoParser, Parser, build_parse_table
from ...model.parsing.model_files import find_weights_file, list_config_files
from ...model.parsing.source import LocatedParser
from ..runtime.context import Runtime
from ..runtime.placement import get_worker_device
from ..runtime.storage import Store, compute_cache_key
from .dataset import Dataset, Split
from .grouping import group_by_size
from .shards import SHARD_CHARACTERS, Shard, compute_text_key

_VERSION = 1
_PARSED_SPLITS = (Split.TRAIN, Split.CORRECTION, Split.DEV)
_RECENT_RUN_COUNT = 4
_MAX_REUSED_SHARDS = 500  # one task holds all their parses in memory
# `Schema.empty_table()` is avoided because it imports pandas.
_EMPTY_TABLE = pa.Table.from_batches([], PARSE_SCHEMA.append(pa.field("text", pa.string())))


@dataclass(frozen=True)
class Parses:
    """The parse tables of one parser in `store`, with one table for each sentence shard."""

    store: Store
    parser: LocatedParser

    def get_table_name(self, text_key: str) -> str:
        return f"parses/{compute_cache_key(_VERSION, text_key, self.parser.source.digest)}.parquet"

    def get_reused_table_name(self, shard: Shard) -> str:
        """Name the temporary table of the parses that `shard` reuses from other shards."""
        return self.get_table_name(f"{shard.text_key} in part")

    def read_shard(self, shard: Shard) -> pa.Table:
        if self.parser.source.kind == "none":
            empty_parse = build_parse_table(NoParser().parse([""]))
            return empty_parse.take(np.zeros(shard.sentence_count, np.int64))
        return self.store.read_table(self.get_table_name(shard.text_key))

    @property
    def shared_directory(self) -> str:
        return f"parsers/{compute_cache_key(self.parser.source.digest)}"

    def localize_parser(self) -> LocatedParser:
        """Return the parser with a directory on this node, which may lack the flow's directory."""
        if self.parser.directory is None:
            return self.parser
        return replace(self.parser, directory=self.store.get_local_directory(self.shared_directory))


def parse_dataset(runtime: Runtime, parser: LocatedParser, dataset: Dataset) -> Parses:
    """Parse each shard with sentences in _PARSED_SPLITS, unless its parse table already exists."""
    store = runtime.store
    parses = Parses(store, parser)
    if parser.source.kind == "none":
        return parses
    shards = {
        parses.get_table_name(shard.text_key): shard
        for shard in (dataset.shards[index] for index in dataset.find_shards(*_PARSED_SPLITS))
    }
    runtime.record_usage([*shards, parses.shared_directory])
    if parser.directory is not None and not store.has_directory(parses.shared_directory):
        files = [find_weights_file(parser.directory), *list_config_files(parser.directory)]
        store.upload_directory(parses.shared_directory, parser.directory, files)
    new_shards = [shard for name, shard in shards.items() if not store.has_table(name)]
    sizes = [shard.character_count for shard in new_shards]
    if new_shards and (replaced_names := _find_replaced_shards(runtime, parses)):
        sizes = runtime.cluster.run_task(partial(_reuse_parses, parses, replaced_names, new_shards))
    jobs = list(group_by_size(new_shards, sizes, SHARD_CHARACTERS // 2))
    parse_shards = partial(_parse_shards, parses)
    runtime.cluster.map("Parse", parse_shards, jobs, parser.can_use_gpu, use_spare_cores=True)
    return parses


@lru_cache(maxsize=1)
def _load_parser(parses: Parses, device: str) -> Parser:
    return parses.localize_parser().open(device)


def _parse_shards(parses: Parses, shards: list[Shard]) -> None:
    """Write the parse table of each shard. Only sentences without a reused parse are parsed."""
    store, tables = parses.store, [_EMPTY_TABLE]
    columns = [store.read_table(shard.name, ["text"])["text"] for shard in shards]
    tables += [
        store.read_table(name)
        for name in map(parses.get_reused_table_name, shards)
        if store.has_table(name)
    ]
    texts = pa.chunked_array([chunk for column in columns for chunk in column.chunks])
    is_reused = pc.is_in(texts, pa.concat_tables(tables)["text"])
    if new_texts := texts.filter(pc.invert(is_reused)).to_pylist():
        new_parses = build_parse_table(_load_parser(parses, get_worker_device()).parse(new_texts))
        tables.append(new_parses.append_column("text", pa.array(new_texts)))
    table = pa.concat_tables(tables)
    table = table.take(pc.index_in(texts, table["text"])).drop_columns("text")
    for shard in shards:
        store.write_table(parses.get_table_name(shard.text_key), table[: shard.sentence_count])
        store.delete(parses.get_reused_table_name(shard))
        table = table[shard.sentence_count :]


def _find_replaced_shards(runtime: Runtime, parses: Parses) -> list[str]:
    """Return the sentence shards that recent runs with this parser used, and this run does not."""
    store, paths_by_run = runtime.store, list[list[str]]()
    for name in sorted((entry.base_name for entry in store.list_entries("runs")), reverse=True):
        used_paths = store.read_json(f"runs/{name}") if name.endswith(".json") else None
        if used_paths and parses.shared_directory in used_paths:
            paths_by_run.append([path for path in used_paths if path not in runtime.used_paths])
        if len(paths_by_run) == _RECENT_RUN_COUNT:
            break
    names = dict.fromkeys(chain.from_iterable(paths_by_run))
    return [name for name in names if fnmatch(name, "sentences/*.parquet")]


def _reuse_parses(parses: Parses, replaced_names: list[str], new_shards: list[Shard]) -> list[int]:
    """Copy the parses of sentences that moved from a replaced shard into one of `new_shards`.

    Return the number of characters that remain to be parsed in each new shard.
    """
    store, tables = parses.store, [_EMPTY_TABLE]
    existing_names = filter(store.has_table, replaced_names)
    labeled_names = (
        name for name in existing_names if store.read_table(name, ["starts"])["starts"][0].as_py()
    )
    for shard_name in islice(labeled_names, _MAX_REUSED_SHARDS):
        texts = store.read_table(shard_name, ["text"])["text"]
        if store.has_table(name := parses.get_table_name(compute_text_key(texts.to_pylist()))):
            tables.append(store.read_table(name).append_column("text", texts))
    old_parses, sizes = pa.concat_tables(tables).combine_chunks(), []
    row_by_text = {text: row for row, text in enumerate(old_parses["text"].to_pylist())}
    for shard in new_shards:
        texts = store.read_table(shard.name, ["text"])["text"].to_pylist() if row_by_text else []
        if reused_texts := [text for text in texts if text in row_by_text]:
            rows = [row_by_text[text] for text in reused_texts]
            store.write_table(parses.get_reused_table_name(shard), old_parses.take(rows))
        sizes.append(shard.character_count - sum(map(len, reused_texts)))
    return sizes
