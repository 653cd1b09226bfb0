"""Count accessor variety in Ray tasks: incrementally for a dataset, or once for any text."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from ...model.lexicon.accessor_variety import (
    NGRAM_SCHEMA,
    count_ngrams_in_windows,
    read_ngram_tables,
    write_windows,
)
from ...model.lexicon.settings import NgramSettings
from ...model.sorting.external import SortedFile, open_sorted_file, premerge_files
from ...model.text.folding import get_folding_table
from ...model.text.packing import encode
from ...model.text.tables import join_sentences
from ..runtime.context import Runtime
from ..runtime.storage import Store, compute_cache_key
from .dataset import Dataset, Split
from .grouping import group_by_size
from .incremental_index import IncrementalIndex, ShardChange, read_added_and_removed

TASK_CHARACTERS = 8_000_000
# Delta files accumulate beside the merged window files, and are merged in above this count.
MAX_PENDING_FILES = 12
# A large index is expensive to rewrite, so it allows one delta file for this many files.
_FILES_PER_PENDING_FILE = 32
_VERSION = 2


def count_ngrams(
    runtime: Runtime, settings: NgramSettings, dataset: Dataset, exclude_raw: bool = False
) -> str:
    """Write a table of the folded n-grams of the training and raw text, and return its name.

    Rows are sorted by descending accessor variety. The text's sorted windows are stored, so a
    later run reads and sorts only the shards that have changed. With `exclude_raw`, the raw text is
    not counted, and the windows are stored in a separate index.
    """
    store, map_jobs = runtime.store, runtime.cluster.map
    splits = [Split.TRAIN, Split.CORRECTION, *([] if exclude_raw else [Split.RAW])]
    scope = ["labelled"] if exclude_raw else []
    directory = f"ngrams/{compute_cache_key(_VERSION, dataset.key, settings, *scope)}"
    table_name, scratch = f"{directory}/ngrams.parquet", f"{directory}/scratch"
    runtime.record_usage([directory])
    kind = compute_cache_key("windows", _VERSION, settings.max_len, *scope)
    index = IncrementalIndex.find_nearest(runtime, kind, dataset.get_subsets(*splits))
    if store.has_table(table_name):
        return table_name
    files = [file for name in index.files if (file := open_sorted_file(store, name))]
    if len(files) < len(index.files):
        index, files = index.discard_counts(), []
    write_delta = partial(_write_changed_windows, store, settings.max_len)
    new_files = _write_missing_files(runtime, write_delta, index.create_jobs(TASK_CHARACTERS))
    pending_count, merge_prefix = index.metadata.get("pending", 0) + len(new_files), None
    if not files or pending_count > max(MAX_PENDING_FILES, len(files) // _FILES_PER_PENDING_FILE):
        merge_key = compute_cache_key([file.name for file in files + new_files])
        pending_count, merge_prefix = 0, f"{index.directory}/{merge_key}"
        new_files = premerge_files(store, map_jobs, new_files, scratch)
    files += new_files

    # Few n-grams are kept, and their lowest variety changes little between runs. So the first pass
    # filters by the previous run's value, and a second follows only if that leaves too few n-grams.
    estimated_min_av = max(settings.min_av, index.metadata.get("lowest", 0) - 1)
    for min_av in dict.fromkeys([estimated_min_av, settings.min_av]):
        pass_settings = settings.model_copy(update={"min_av": min_av})
        ranked_files, merged_names = count_ngrams_in_windows(
            store, map_jobs, files, pass_settings, scratch, merge_prefix
        )
        if sum(file.record_count for file in ranked_files) >= settings.keep:
            break
    lowest_av = runtime.cluster.run_task(
        partial(_write_ngrams, store, ranked_files, settings.max_len, settings.keep, table_name)
    )
    metadata = {"pending": pending_count, "lowest": lowest_av}
    index.save(merged_names if merge_prefix else [file.name for file in files], metadata)
    store.delete(scratch)
    return table_name


def count_accessor_variety[Job](
    runtime: Runtime,
    settings: NgramSettings,
    directory: str,
    jobs: Sequence[tuple[Job, int]],
    read_text: Callable[[Job], str],
    max_count: int | None,
) -> str:
    """Write a table of at most `max_count` n-grams of any text, and return its name.

    `directory` must be keyed on the inputs, because an existing table is reused. `jobs` pairs each
    job with its character count, and workers call `read_text(job)` to get its lines.
    """
    store, map_jobs = runtime.store, runtime.cluster.map
    table_name, scratch = f"{directory}/ngrams.parquet", f"{directory}/scratch"
    if not store.has_table(table_name):
        groups = group_by_size(
            [job for job, _ in jobs], [size for _, size in jobs], TASK_CHARACTERS
        )
        named_groups = [(f"{scratch}/windows-{index}", group) for index, group in enumerate(groups)]
        write_file = partial(_write_text_windows, store, settings.max_len, read_text)
        files = _write_missing_files(runtime, write_file, named_groups)
        files = premerge_files(store, map_jobs, files, scratch)
        ranked_files, _ = count_ngrams_in_windows(store, map_jobs, files, settings, scratch)
        runtime.cluster.run_task(
            partial(_write_ngrams, store, ranked_files, settings.max_len, max_count, table_name)
        )
        store.delete(scratch)
    return table_name


def _write_missing_files(
    runtime: Runtime, write_file: Callable[[Any], SortedFile], jobs: Sequence[tuple[str, Any]]
) -> list[SortedFile]:
    """Return the file that each job names. Call `write_file` for those that do not exist."""
    files = {name: file for name, _ in jobs if (file := open_sorted_file(runtime.store, name))}
    missing_jobs = [job for job in jobs if job[0] not in files]
    new_files = runtime.cluster.map("Collect n-grams", write_file, missing_jobs)
    files |= {file.name: file for file in new_files}
    return [files[name] for name, _ in jobs]


def _write_changed_windows(
    store: Store, max_length: int, job: tuple[str, list[ShardChange]]
) -> SortedFile:
    name, changes = job
    added, removed = (
        get_folding_table()[encode(join_sentences(table))]
        for table in read_added_and_removed(changes)
    )
    return write_windows(store, name, max_length, added, removed)


def _write_text_windows[Job](
    store: Store, max_length: int, read_text: Callable[[Job], str], group: tuple[str, list[Job]]
) -> SortedFile:
    name, jobs = group
    return write_windows(store, name, max_length, encode("\n".join(map(read_text, jobs))))


def _write_ngrams(
    store: Store, ranked_files: list[SortedFile], max_length: int, max_count: int | None, name: str
) -> int:
    """Write the top `max_count` n-grams. Return their lowest variety, or 0 if there are fewer."""
    row_count = lowest_av = 0
    with store.create_table(name, NGRAM_SCHEMA, use_dictionary=False) as writer:
        for table in filter(len, read_ngram_tables(store, ranked_files, max_length, max_count)):
            writer.write_table(table)
            row_count, lowest_av = row_count + len(table), table["av"][-1].as_py()
    return lowest_av * (row_count == max_count)
