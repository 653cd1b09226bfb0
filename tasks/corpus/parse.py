"""Parse a large corpus into graph shards on Ray. An interrupted job can be resumed."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

from ...conf.settings import ReadingSettings
from ...model.errors import InputError
from ...model.files.formats import GraphFormat
from ...model.files.paths import InputPath
from ...model.lexicon.settings import NgramSettings
from ...model.parsing import corpus as rows
from ...model.parsing.model_files import find_weights_file, list_config_files
from ...model.parsing.parser import DependencyParser
from ...model.parsing.source import LocatedParser
from ...model.text.matching import Trie
from ...model.text.packing import PackedStrings
from ..runtime.context import Runtime
from ..runtime.placement import get_worker_device
from ..runtime.pretrained import check_parser_loads
from ..runtime.storage import Store, compute_cache_key
from .ngrams import count_corpus_ngrams
from .output_directory import OutputDirectory, PartitionWriter, copy_file
from .partitions import Partition, ScanOptions, scan_corpus

PARTITION_CHARACTERS = 200_000
_BATCH_SENTENCE_COUNT = 20_000
_NGRAMS_FILE = "ngrams.parquet"


@dataclass(frozen=True)
class ParseOptions:
    reading: ReadingSettings
    ngrams: NgramSettings
    output_format: GraphFormat = "parquet"

    def to_key(self) -> dict[str, object]:
        return {"reading": self.reading, "ngrams": self.ngrams, "output_format": self.output_format}


@dataclass(frozen=True)
class _SharedParser:
    """A parser whose directory is copied to `store`, because a worker's node may not have it."""

    parser: LocatedParser
    store: Store

    @property
    def name(self) -> str:
        return f"parser-{self.parser.source.digest}"

    def upload_files(self) -> None:
        if (directory := self.parser.directory) and not self.store.has_directory(self.name):
            files = [find_weights_file(directory), *list_config_files(directory)]
            self.store.upload_directory(self.name, directory, files)


def check_parser(parser: LocatedParser, output_format: GraphFormat) -> None:
    if parser.source.kind == "none" and output_format == "conllu":
        raise InputError(
            "CoNLL-U needs a parser, but the settings have parser=none", parameter="output_format"
        )


def parse_files(
    runtime: Runtime,
    options: ParseOptions,
    files: Sequence[InputPath],
    parser: LocatedParser,
    output: Store,
) -> int:
    """Write the shards to `output` and return their count. They keep the sentences' input order."""
    check_parser_loads(runtime.cluster, parser)
    directory = OutputDirectory(runtime, output)
    scratch = directory.scratch
    corpus = scan_corpus(
        runtime, ScanOptions(options.reading, PARTITION_CHARACTERS), files, scratch
    )
    job_key = compute_cache_key(corpus.key, list(map(str, files)), parser.source.digest, options)
    missing_jobs = directory.claim_for_job(
        job_key, f"graphs/{{}}.{options.output_format}", corpus.partitions
    )
    shared_parser = _SharedParser(parser, scratch)
    shared_parser.upload_files()
    writer: PartitionWriter = partial(_write_conllu, shared_parser)
    if options.output_format == "parquet" and (missing_jobs or not output.exists(_NGRAMS_FILE)):
        if output.exists(_NGRAMS_FILE):
            copy_file(output, _NGRAMS_FILE, scratch, table_name := f"{job_key}.parquet")
        else:
            table_name = count_corpus_ngrams(
                runtime, options.ngrams, corpus, scratch, options.ngrams.keep
            )
            copy_file(scratch, table_name, output, _NGRAMS_FILE)
        writer = partial(_write_graphs, shared_parser, table_name)
    directory.write_partitions(
        "Parse the corpus", writer, missing_jobs, parser.can_use_gpu, use_spare_cores=True
    )
    directory.mark_complete()
    return len(corpus.partitions)


@lru_cache(maxsize=1)
def _load_parser(shared_parser: _SharedParser, device: str) -> DependencyParser:
    parser, store = shared_parser.parser, shared_parser.store
    directory = parser.directory and store.get_local_directory(shared_parser.name)
    return replace(parser, directory=directory).open(device)


@lru_cache(maxsize=1)
def _load_ngram_trie(store: Store, table_name: str) -> Trie:
    ngrams = store.read_table(table_name, ["ngram"])["ngram"].to_pylist()
    return Trie(PackedStrings.from_strings(ngrams))


def _parse_partition(shared_parser: _SharedParser, partition: Partition) -> Iterator[pa.Table]:
    parser = _load_parser(shared_parser, get_worker_device())
    sentences = pa.concat_tables(map(rows.split_sentences_with_locations, partition.read_blocks()))
    for start in range(0, len(sentences), _BATCH_SENTENCE_COUNT):
        yield rows.append_parse_columns(sentences.slice(start, _BATCH_SENTENCE_COUNT), parser)


def _write_graphs(
    shared_parser: _SharedParser, table_name: str, file: BinaryIO, partition: Partition
) -> None:
    trie = _load_ngram_trie(shared_parser.store, table_name)
    with pq.ParquetWriter(file, rows.CORPUS_GRAPH_SCHEMA, compression="zstd") as writer:
        for table in _parse_partition(shared_parser, partition):
            writer.write_table(rows.append_ngram_columns(table, trie))


def _write_conllu(shared_parser: _SharedParser, file: BinaryIO, partition: Partition) -> None:
    sentence_count = 0
    for table in _parse_partition(shared_parser, partition):
        file.write(rows.to_conllu(table, str(partition.number), sentence_count + 1).encode())
        sentence_count += len(table)
