"""Convert corpora to sentence shards, and dictionaries to shards of entries.

Workers read the files directly, in file splits. The flow's process reads only the files that
workers cannot access, and inputs that are too small to justify starting Ray.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, Literal, NamedTuple, get_args

import pyarrow as pa

from ...conf.settings import ReadingSettings
from ...model.errors import FileError, attribute_errors, to_printable
from ...model.files.corpus_parsers import LabeledSentences
from ...model.files.dictionary import read_dictionary, read_tagged_dictionary
from ...model.files.file_splits import FileSplit, split_file, to_file_split
from ...model.files.labeled_corpus import (
    read_tagged_corpus,
    read_tagged_corrections,
    split_labeled_file,
)
from ...model.files.paths import (
    InputPath,
    S3Path,
    compute_file_digest,
    expand_path,
    get_listed_signature,
)
from ...model.files.raw import read_raw_text
from ...model.tagging.tables import build_tagged_table
from ...model.text.sentences import split_raw_sentences
from ...model.text.tables import SENTENCE_SCHEMA, build_clean_table
from ..runtime.context import Runtime
from ..runtime.progress import report_progress
from ..runtime.storage import Store, compute_cache_key
from . import entries
from .grouping import group_by_size
from .shards import TAG_DIRECTORY, Shard, write_shards

Role = Literal["train", "dev", "test", "raw", "corrections", "dictionary"]
FileKind = Literal["labelled", "raw", "corrections", "dictionary"]  # selects the file's reader
OVERRIDE_ROLES: tuple[Role, ...] = ("corrections", "dictionary")
INBOX_ORIGINS = ("inbox", "inbox copy")
FILE_SPLIT_BYTES = 12_000_000
MAX_LOCAL_BYTES = 4_000_000  # input up to this size is read without Ray
# Opening a file and writing its shard takes as long as reading this many bytes.
_FILE_OVERHEAD_BYTES = 20_000
_BATCH_LINE_COUNT = 1000
_CHECKED_LINE_COUNT = 1000
_VERSION = 2
# A record of an earlier reader keeps its name, because it may be a file's last good content.
_READER_VERSION = 2
_FILE_CHANGED_MESSAGE = "the file changed while it was being read"


@dataclass(frozen=True)
class Source:
    """The files of one PATH argument. Scores are reported for each source."""

    name: str
    role: Role
    # Maps each path to its digest, if known. A digest that was ingested before is not read again,
    # even if the file now has different content.
    files: dict[Any, str | None]
    parameter: str | None = None  # the parameter that gave the PATH; None for the inbox
    # For these files, the cached result of an earlier version of the reader is acceptable.
    fallback_files: Collection[Any] = field(default=(), compare=False)

    @property
    def kind(self) -> FileKind:
        return self.role if self.role in ("raw", "corrections", "dictionary") else "labelled"


@dataclass(frozen=True)
class Corpus:
    name: str
    role: Role
    digest: str
    shards: list[Shard]
    files: dict[InputPath, list[Shard]] = field(default_factory=dict)
    # Whether a parameter named it, the inbox had it, `retrain --train` inherited it from a run on
    # the inbox, or it is the dictionary of a base model.
    origin: Literal["argument", "inbox", "inbox copy", "base"] = "argument"


class _InputFile(NamedTuple):
    path: InputPath
    kind: FileKind
    digest: str | None
    is_fallback: bool


class _ReadResult(NamedTuple):
    """The shards of a file or a file split, and the names of the cache records that list them."""

    digest: str
    records: list[str]
    shards: list[Shard]
    reader_version: int = _READER_VERSION


class _Job(NamedTuple):
    file_split: FileSplit
    kind: FileKind
    digest: str | None  # the file's digest, if the split covers the entire file


def find_sources(
    train: Sequence[str] | None,
    dev: Sequence[str] | None = None,
    test: Sequence[str] | None = None,
    raw: Sequence[str] | None = None,
    corrections: Sequence[str] | None = None,
    dictionary: Sequence[str] | None = None,
    parameter: str | None = None,
) -> list[Source]:
    """Expand each PATH to a source. Errors name `parameter`, by default the PATH's own argument."""
    sources, arguments = [], (train, dev, test, raw, corrections, dictionary)
    for role, argument in zip(get_args(Role), arguments, strict=True):
        patterns = argument or ()
        names = [Path(pattern).name for pattern in patterns]
        for pattern, name in zip(patterns, names, strict=True):
            unique_name = name if name and names.count(name) == 1 else pattern
            with attribute_errors(parameter or role):
                files = dict.fromkeys(expand_path(pattern))
            sources.append(Source(to_printable(unique_name), role, files, parameter or role))
    return sources


def check_source(source: Source, reading: ReadingSettings) -> None:
    """Read only the first lines, to reject an empty or malformed corpus before any stage starts."""
    with attribute_errors(source.parameter):
        has_content = any(_has_content(path, source.kind, reading) for path in source.files)
        if not has_content and source.role not in OVERRIDE_ROLES:
            raise _create_empty_source_error(source)


def _has_content(path: InputPath, kind: FileKind, reading: ReadingSettings) -> bool:
    if kind == "raw":
        return any(block.strip() for block in read_raw_text(path, reading.encoding, reading.column))
    if kind == "dictionary":
        return bool(read_dictionary(to_file_split(path), reading.encoding))
    return bool(list(islice(_read_labeled_lines(path, kind, reading), _CHECKED_LINE_COUNT)))


def ingest_sources(
    runtime: Runtime,
    reading: ReadingSettings,
    sources: Sequence[Source],
    rejected_files: list[FileError] | None = None,
) -> list[Corpus]:
    """Write the shards of `sources`, and return a corpus for each source that has any.

    Empty corrections and an empty dictionary give a corpus without shards, which withdraws them.
    The error of an unreadable file is appended to `rejected_files`, or raised if that is None.
    """
    files_by_source = [
        [
            _InputFile(path, source.kind, digest, path in source.fallback_files)
            for path, digest in source.files.items()
        ]
        for source in sources
    ]
    results = _read_files(runtime, reading, [file for files in files_by_source for file in files])
    corpora, used_paths = [], []
    for source, files in zip(sources, files_by_source, strict=True):
        successes = {
            file.path: result for file in files if isinstance(result := results[file], _ReadResult)
        }
        errors = [error for file in files if isinstance(error := results[file], FileError)]
        shards = [shard for result in successes.values() for shard in result.shards]
        used_paths += [name for result in successes.values() for name in result.records]
        used_paths += [name for shard in shards for name in shard.file_names]
        if is_usable := bool(shards or (successes and source.role in OVERRIDE_ROLES)):
            digests = [result.digest for result in successes.values()]
            digest = digests[0] if len(digests) == 1 else compute_cache_key(digests)
            shards_by_file = {path: result.shards for path, result in successes.items()}
            corpus = Corpus(source.name, source.role, digest, shards, shards_by_file)
            corpora.append(corpus if source.parameter else replace(corpus, origin="inbox"))
        for error in errors if is_usable or errors else [_create_empty_source_error(source)]:
            error.parameter = source.parameter
            if rejected_files is None:
                raise error
            rejected_files.append(error)
    runtime.record_usage(used_paths)
    report_progress("Ingest", 1)
    return corpora


def read_sentence_tables(
    source: InputPath | FileSplit, kind: FileKind, reading: ReadingSettings, keep_tags: bool = False
) -> Iterator[pa.Table]:
    """Yield tables with SENTENCE_SCHEMA. With `keep_tags`, labelled text has TAGGED_SCHEMA."""
    if kind != "raw":
        lines = _read_labeled_lines(source, kind, reading)
        while batch := list(islice(lines, _BATCH_LINE_COUNT)):
            table = build_tagged_table(batch)
            yield table if keep_tags else table.select(SENTENCE_SCHEMA.names)
    else:
        for text in read_raw_text(source, reading.encoding, reading.column, allow_nul=False):
            # A line break inside a record ends a sentence, as it would in a plain file.
            yield build_clean_table(split_raw_sentences(text.replace("\r", "\n")), is_labeled=False)


def _read_labeled_lines(
    source: InputPath | FileSplit, kind: FileKind, reading: ReadingSettings
) -> LabeledSentences:
    read_lines = read_tagged_corrections if kind == "corrections" else read_tagged_corpus
    return read_lines(source, reading.encoding, reading.corpus_format, column=reading.column)


def _create_empty_source_error(source: Source) -> FileError:
    return FileError(next(iter(source.files)), None, f"the corpus {source.name} is empty")


def _read_files(
    runtime: Runtime, reading: ReadingSettings, files: Sequence[_InputFile]
) -> dict[_InputFile, _ReadResult | FileError]:
    """Return the result or the error of each file. A file with valid cached shards is not read."""
    store = runtime.store
    directories = ("sentences", entries.DIRECTORY, TAG_DIRECTORY)
    sizes = {
        f"{directory}/{entry.base_name}": entry.size
        for directory in directories
        for entry in store.list_entries(directory)
    }
    results: dict[_InputFile, _ReadResult | FileError] = {}
    pending_files: dict[_InputFile, tuple[str, list[_Job]]] = {}
    for file in dict.fromkeys(files):
        try:
            signature = None if file.digest else get_listed_signature(file.path)
            digest = file.digest or _compute_digest(file.path)
            record = _get_record_name(reading, file.path, file.kind, digest)
            cached = _load_result(store, record, digest)
            if (
                cached
                and all(sizes.get(shard.name) == shard.byte_count for shard in cached.shards)
                and all(name in sizes for shard in cached.shards for name in shard.file_names)
                and (
                    cached.reader_version == _READER_VERSION
                    or file.is_fallback
                    or _is_replaced(file)
                )
            ):
                results[file] = cached
            else:
                pending_files[file] = digest, _create_jobs(reading, file, digest, signature)
        except FileError as error:
            results[file] = _require_input_error(error, file.path)
    all_jobs = [job for _, jobs in pending_files.values() for job in jobs]
    results_by_job = dict(zip(all_jobs, _run_jobs(runtime, reading, all_jobs), strict=True))
    for file, (digest, jobs) in pending_files.items():
        job_results = [results_by_job[job] for job in jobs]
        successes = [result for result in job_results if isinstance(result, _ReadResult)]
        if len(successes) < len(jobs):
            results[file] = next(result for result in job_results if isinstance(result, FileError))
        elif jobs[0].digest:
            results[file] = successes[0]
        else:
            records = [_get_record_name(reading, file.path, file.kind, digest)]
            records += [name for result in successes for name in result.records]
            shards = [shard for result in successes for shard in result.shards]
            results[file] = _save_result(store, _ReadResult(digest, records, shards))
    return results


def _is_replaced(file: _InputFile) -> bool:
    """Return whether the content that `file.digest` identifies can no longer be read."""
    try:
        return bool(file.digest) and _compute_digest(file.path) != file.digest
    except FileError:
        return True


def _compute_digest(path: InputPath) -> str:
    """Hash a local file's content, or an S3 object's metadata, so that nothing is downloaded."""
    return compute_cache_key(path) if isinstance(path, S3Path) else compute_file_digest(path)


def _create_jobs(
    reading: ReadingSettings, file: _InputFile, digest: str, signature: tuple[int, int] | None
) -> list[_Job]:
    """Return a job for each split of `file`.

    `signature` was read just before `digest` was computed. It is None if the source gave `digest`.
    """
    path, encoding = file.path, reading.encoding
    if file.kind == "labelled":
        file_splits = split_labeled_file(
            path, FILE_SPLIT_BYTES, encoding, reading.corpus_format, reading.column
        )
    elif file.kind == "raw":
        file_splits = split_file(path, FILE_SPLIT_BYTES, encoding)
    else:
        file_splits = [to_file_split(path)]
    if file_splits[0].signature != signature and _compute_digest(path) != digest:
        raise FileError(path, None, _FILE_CHANGED_MESSAGE)
    return [_Job(split, file.kind, None if split.span else digest) for split in file_splits]


def _run_jobs(
    runtime: Runtime, reading: ReadingSettings, jobs: list[_Job]
) -> list[_ReadResult | FileError]:
    read_splits = partial(_read_file_splits, runtime.store, reading)
    sizes = [
        _FILE_OVERHEAD_BYTES + (FILE_SPLIT_BYTES if file_split.span else file_split.signature[0])
        for file_split, _, _ in jobs
    ]
    results: list[_ReadResult | FileError | None] = [None] * len(jobs)
    if sum(sizes) > MAX_LOCAL_BYTES:
        groups = runtime.cluster.map(
            "Ingest", read_splits, list(group_by_size(jobs, sizes, FILE_SPLIT_BYTES))
        )
        results = [result for group in groups for result in group]
    for index, job in enumerate(jobs):
        if results[index] is None:
            report_progress("Ingest", index / len(jobs))
            results[index] = read_splits([job])[0]
    pairs = zip(jobs, results, strict=True)
    return [
        result or FileError(job.file_split, None, _FILE_CHANGED_MESSAGE) for job, result in pairs
    ]


def _read_file_splits(
    store: Store, reading: ReadingSettings, jobs: list[_Job]
) -> list[_ReadResult | FileError | None]:
    """Return each job's result or error, or None if its file is missing or differs on this node."""
    results: list[_ReadResult | FileError | None] = []
    for job in jobs:
        try:
            is_available = job.file_split.is_available()
            results.append(_read_file_split(store, reading, job) if is_available else None)
        except FileError as error:
            results.append(_require_input_error(error, job.file_split))
    return results


def _read_file_split(store: Store, reading: ReadingSettings, job: _Job) -> _ReadResult:
    file_split, digest = job.file_split, job.digest or job.file_split.compute_digest()
    detected_format = [file_split.encoding, file_split.corpus_format] if file_split.span else []
    record = _get_record_name(reading, file_split.path, job.kind, digest, *detected_format)
    cached = _load_result(store, record, digest)
    if cached and cached.reader_version == _READER_VERSION:
        names = [name for shard in cached.shards for name in shard.file_names]
        if all(map(store.has_table, names)):
            return cached
    if job.kind == "dictionary":
        shards = entries.write_entries(store, read_tagged_dictionary(file_split, reading.encoding))
    else:
        tables = read_sentence_tables(file_split, job.kind, reading, keep_tags=True)
        shards = write_shards(store, tables)
    if not file_split.is_available():
        raise FileError(file_split, None, _FILE_CHANGED_MESSAGE)
    return _save_result(store, _ReadResult(digest, [record], shards))


def _require_input_error(error: FileError, source: InputPath | FileSplit) -> FileError:
    """Return `error` if it names `source`. Raise a storage error: it must not exclude a corpus."""
    if error.path != str(source):
        raise error
    return error


def _get_record_name(
    reading: ReadingSettings, path: InputPath, kind: FileKind, *content: object
) -> str:
    # Existing workspaces store their files' last good content under keys with True and False.
    content = ({"labelled": True, "raw": False}.get(kind, kind), *content)
    return f"sentences/{compute_cache_key(_VERSION, reading, path.suffixes[-2:], content)}.json"


def _load_result(store: Store, record: str, digest: str) -> _ReadResult | None:
    if not (data := store.read_json(record)):
        return None
    shards = [Shard(*row) for row in data["shards"]]
    return _ReadResult(digest, data["records"], shards, data.get("reader_version", 0))


def _save_result(store: Store, result: _ReadResult) -> _ReadResult:
    data = {"records": result.records, "shards": result.shards, "reader_version": _READER_VERSION}
    store.write_json(result.records[0], data)
    return result
