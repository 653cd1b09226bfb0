"""Segment a large corpus into numbered part files on Ray. An interrupted job can be resumed."""

import json
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import BinaryIO

from ...conf.reference import is_directory_reference, parse_reference
from ...conf.settings import ReadingSettings
from ...model import bundle
from ...model.catalog import CATALOG
from ...model.errors import attribute_errors
from ...model.files.dictionary_loading import FileEntry
from ...model.files.formats import OutputFormat
from ...model.files.paths import InputPath
from ...model.segmenter.resources import MissingTaggerError
from ...model.segmenter.segmenter import Segmenter
from ...model.writers.file_writer import FileWriter
from ..registry.client import Registry
from ..registry.stored_model import BUNDLE_DIRECTORY, StoredModel
from ..runtime.context import Runtime
from ..runtime.storage import Store, compute_cache_key
from .output_directory import OutputDirectory
from .partitions import Partition, ScanOptions, scan_corpus

_SEARCH_MODE_VERSION = 2  # Increase it whenever the output of search mode changes.
_SUFFIXES = {"text": "txt", "jsonl": "jsonl", "parquet": "parquet"}


@dataclass(frozen=True)
class SegmentOptions:
    reading: ReadingSettings
    output_format: OutputFormat = "text"
    search: bool = False
    dictionary: Sequence[FileEntry] = ()
    parser_command: tuple[str, ...] = ()

    def to_key(self) -> dict[str, object]:
        return {
            "reading": self.reading,
            "output_format": self.output_format,
            "search": self.search and _SEARCH_MODE_VERSION,
            "dictionary": self.dictionary,
            "parser_command": self.parser_command,
        }


@attribute_errors("model")
def share_model(
    store: Store, registry: Registry, reference: str, needs_tagger: bool = False
) -> tuple[StoredModel, str]:
    """Return the model in storage that all workers can read, and its version or its directory."""
    stored, name = _find_or_upload_model(store, registry, reference)
    if needs_tagger and not stored.has_bundle_file(bundle.TAGGER_FILENAME):
        raise MissingTaggerError(name)
    return stored, name


def _find_or_upload_model(
    store: Store, registry: Registry, reference: str
) -> tuple[StoredModel, str]:
    if not is_directory_reference(reference):
        version = registry.get_version(*parse_reference(reference))
        return StoredModel.from_version(version, registry.workspace), str(version)
    directory = Path(reference).expanduser()
    key = compute_cache_key(bundle.read_manifest(directory))
    stored = StoredModel(Store(f"{store.uri}/imports/{key}"))
    # Upload it even if it exists, because `prune` deletes imports by modification time.
    stored.store.upload_directory(BUNDLE_DIRECTORY, directory)
    return stored, str(directory.resolve())


def segment_files(
    runtime: Runtime,
    options: SegmentOptions,
    files: Sequence[InputPath],
    model: StoredModel,
    output: Store,
    pos: bool = False,
) -> int:
    """Write the part files to `output`, and return their count.

    Concatenated in order, they have one line or row for each line or row of `files`. `pos` adds
    part-of-speech tags.
    """
    manifest, directory = model.read_manifest(), OutputDirectory(runtime, output)
    model_spec, output_format = CATALOG[manifest["model"]], options.output_format
    scan_options = ScanOptions(
        options.reading,
        model_spec.partition_characters,
        keep_records=output_format != "text",
        infer_schema=output_format == "parquet",
        allow_nul=True,
    )
    corpus = scan_corpus(runtime, scan_options, files, directory.scratch)
    # Only the record formats write the input paths to the output.
    input_paths = [] if output_format == "text" else list(map(str, files))
    job_key = compute_cache_key(corpus.key, manifest["crc32"], options, input_paths)
    if pos:  # A job without tags keeps the key that earlier releases gave it.
        job_key = compute_cache_key(job_key, "pos")
    missing_jobs = directory.claim_for_job(
        job_key, f"{{}}.{_SUFFIXES[output_format]}", corpus.partitions
    )
    file_writer = FileWriter(
        output_format,
        options.search,
        scan_options.column,
        corpus.schema,
        with_origin=True,
        pos=pos,
    )
    # A worker receives the dictionary with every task. As a string, it is parsed only once.
    dictionary_json = json.dumps(options.dictionary)
    writer = partial(
        _segment_partition, model, options.parser_command, dictionary_json, file_writer
    )
    directory.write_partitions("Segment the corpus", writer, missing_jobs, model_spec.uses_gpu)
    directory.mark_complete()
    return len(corpus.partitions)


def _segment_partition(
    model: StoredModel,
    parser_command: tuple[str, ...],
    dictionary_json: str,
    file_writer: FileWriter,
    file: BinaryIO,
    partition: Partition,
) -> None:
    segmenter = _add_dictionary(model.load_segmenter(parser_command), dictionary_json)
    file_writer.write(file, segmenter, partition.read_blocks())


@lru_cache(maxsize=1)
def _add_dictionary(segmenter: Segmenter, dictionary_json: str) -> Segmenter:
    clone = copy(segmenter)
    clone.add_words(json.loads(dictionary_json))
    return clone
