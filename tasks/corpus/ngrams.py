"""Count the accessor variety of a raw corpus on Ray, without folding its characters."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

import pyarrow as pa
import pyarrow.parquet as pq

from ...conf.settings import ReadingSettings
from ...model.files.paths import InputPath
from ...model.lexicon.settings import NgramSettings
from ..data.ngrams import count_accessor_variety
from ..runtime.context import Runtime
from ..runtime.storage import Store, compute_cache_key
from .output_directory import get_scratch_store
from .partitions import Partition, RawCorpus, ScanOptions, check_corpus, scan_corpus

_PARTITION_CHARACTERS = 2_000_000


@contextmanager
def stream_ngrams(
    runtime: Runtime, reading: ReadingSettings, settings: NgramSettings, files: Sequence[InputPath]
) -> Iterator[pa.RecordBatchReader]:
    """Yield a reader of all n-grams that pass `settings`, as `count_ngrams_in_text` finds them."""
    check_corpus(reading, files)
    scratch = get_scratch_store(runtime.store, runtime.name)
    try:
        options = ScanOptions(reading, _PARTITION_CHARACTERS, allow_nul=True)
        corpus = scan_corpus(runtime, options, files, scratch)
        with scratch.open(count_corpus_ngrams(runtime, settings, corpus, scratch, None)) as source:
            file = pq.ParquetFile(source, pre_buffer=False)
            yield pa.RecordBatchReader.from_batches(file.schema_arrow, file.iter_batches())
    finally:
        scratch.delete("")


def count_corpus_ngrams(
    runtime: Runtime,
    settings: NgramSettings,
    corpus: RawCorpus,
    scratch: Store,
    max_count: int | None,
) -> str:
    """Write a table of at most `max_count` n-grams to `scratch`, and return its name."""
    jobs = [(partition, partition.character_count) for partition in corpus.partitions]
    directory = compute_cache_key(corpus.key, settings, max_count)
    return count_accessor_variety(
        replace(runtime, store=scratch), settings, directory, jobs, Partition.read_text, max_count
    )
