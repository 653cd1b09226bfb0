"""Assign every sentence to the training, dev, test or raw split, or drop it.

A sentence's initial split follows from its corpus's role and its hash. Sorting by hash groups the
duplicates, and the one with the highest precedence wins: a correction, then test, dev, training
and raw text. A held-out sentence is thus excluded from every training input. Only the dropped
sentences are stored.
"""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from ...conf.settings import SplitSettings
from ...model.errors import InputError, Parameter
from ...model.sorting.external import (
    KeyRange,
    SortedFile,
    open_sorted_file,
    plan_key_ranges,
    premerge_files,
    write_sorted_file,
)
from ...model.sorting.records import sort_records
from ...model.text.tables import get_sentence_lengths, hash_segmentations, table_to_sentences
from ..runtime.context import Runtime
from ..runtime.storage import Store, compute_cache_key
from .dataset import (
    DROPPED_SPLITS,
    MAX_CORRECTION_CHARACTERS,
    SHARDS_PER_DROPPED_FILE,
    Conflict,
    Dataset,
    HeldOutPercentages,
    Split,
    compute_initial_splits,
    get_corpus_split,
    get_dropped_file_name,
)
from .grouping import find_chunk_boundaries, hash_to_unit_interval
from .ingest import Corpus
from .shards import Shard

TASK_CHARACTERS = 4_000_000
_VERSION = 4
_MAX_LISTED_CONFLICTS = 50
# A sentence's location is one integer: its row index in the high bits, and its length in the low.
_LENGTH_BITS = 32
_LENGTH_MASK = 2**_LENGTH_BITS - 1


class _ShardCopy(NamedTuple):
    """One occurrence of a shard in a role. `copy_id` is unique, and is the same in every run."""

    shard: str
    role: Split
    copy_id: int


class _Precedence(NamedTuple):
    """The tie-breaking values of each shard copy, in the order of the sorted `copy_ids`."""

    copy_ids: np.ndarray
    shard_indices: np.ndarray
    roles: np.ndarray
    ranks: np.ndarray


def get_held_out_percentages(
    settings: SplitSettings, corpora: Sequence[Corpus], always_hold_out: bool = False
) -> HeldOutPercentages:
    """Return the configured percentages, with 0 for a split that has a corpus of its own.

    With `always_hold_out`, a dev or test corpus adds to the held-out percentage instead.
    """
    roles = set() if always_hold_out else {corpus.role for corpus in corpora}
    return HeldOutPercentages(
        0 if "dev" in roles else settings.dev_percent,
        0 if "test" in roles else settings.test_percent,
    )


def split_corpora(
    runtime: Runtime,
    percentages: HeldOutPercentages,
    corpora: Sequence[Corpus],
    requires_training_text: bool = True,
) -> Dataset:
    dictionary_files = [
        shard.name for corpus in corpora if corpus.role == "dictionary" for shard in corpus.shards
    ]
    corpora = [corpus for corpus in corpora if corpus.role != "dictionary"]
    _check_corrections_size(corpora)
    store, shards = runtime.store, [shard for corpus in corpora for shard in corpus.shards]
    corpus_indices = np.repeat(np.arange(len(corpora)), [len(corpus.shards) for corpus in corpora])
    content = [(corpus.role, [shard.name for shard in corpus.shards]) for corpus in corpora]
    key = compute_cache_key(_VERSION, content, percentages, dictionary_files)
    copies = _list_shard_copies(corpora)
    groups = _group_shard_copies(copies, shards, percentages)
    runtime.record_usage([f"splits/{key}", *groups])

    empty_summary = {"sums": np.empty((0, len(Split), 3), np.int64), "files": [], "conflicts": []}
    summary: Any = store.read_json(f"splits/{key}/summary.json") if shards else empty_summary
    if summary is None or not all(map(store.has_table, summary["files"])):
        precedence = _compute_precedence(copies, corpora, corpus_indices)
        summary = _deduplicate_sentences(runtime, key, groups, precedence, percentages)
        summary["conflicts"] = [
            [
                (int(corpus_indices[index]), _read_segmented_text(store, shards[index], row))
                for index, row in pair
            ]
            for pair in summary["conflicts"]
        ]
        store.write_json(f"splits/{key}/summary.json", summary)
    conflicts = [
        Conflict(corpora[winner].name, winner_text, corpora[loser].name, loser_text)
        for (winner, winner_text), (loser, loser_text) in summary["conflicts"]
    ]
    sentence_counts, character_counts, row_digests = np.array(summary["sums"]).transpose(2, 0, 1)
    dataset = Dataset(
        key,
        store,
        corpora,
        shards,
        corpus_indices,
        percentages,
        sentence_counts,
        character_counts,
        row_digests,
        conflicts,
        dictionary_files,
    )
    if requires_training_text and not dataset.find_shards(Split.TRAIN):
        raise InputError(
            "no sentence is left to train on: all labelled text is held out as dev or test"
        )
    return dataset


def assign_splits(
    ids: np.ndarray,
    roles: np.ndarray,
    percentages: HeldOutPercentages,
    ranks: np.ndarray,
    label_hashes: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Return each sentence's split, and the index of the winner among the sentences with its id.

    Within one initial split, the lower rank wins, and then the lower index. Among corrections, the
    higher index wins. `label_hashes` has a hash of each sentence's segmentation.
    """
    initial_splits = compute_initial_splits(ids, roles, percentages)
    correction_order = np.where(initial_splits == Split.CORRECTION, -1 - np.arange(len(ids)), 0)
    order = np.lexsort((ranks, roles, initial_splits, correction_order, ids))
    is_first = np.ones(len(ids), bool)
    is_first[1:] = ids[order[1:]] != ids[order[:-1]]
    winners = np.empty_like(order)
    winners[order] = order[is_first][np.cumsum(is_first) - 1]
    is_same_split = initial_splits == initial_splits[winners]
    is_both_train = (roles == Split.TRAIN) & (roles[winners] == Split.TRAIN)
    is_corrected = (initial_splits[winners] == Split.CORRECTION) & (roles != Split.RAW)
    # A dev or test corpus keeps its duplicates, so that scores are comparable with published ones.
    is_kept = (winners == np.arange(len(ids))) | (is_same_split & (roles <= Split.DEV))
    is_overridden = is_corrected | is_both_train & (ranks != ranks[winners])
    is_conflict = is_overridden & (label_hashes != label_hashes[winners])
    is_held_out = (initial_splits[winners] <= Split.DEV) & ~is_both_train
    splits = np.select(
        [is_kept, is_conflict, is_held_out],
        [initial_splits, Split.CONFLICT, Split.HELD_OUT],
        Split.REPEATED,
    )
    return splits.astype(np.int8), winners


def _count_characters(corpus: Corpus) -> int:
    return sum(shard.character_count for shard in corpus.shards)


def _check_corrections_size(corpora: Sequence[Corpus]) -> None:
    size = sum(_count_characters(corpus) for corpus in corpora if corpus.role == "corrections")
    if size > MAX_CORRECTION_CHARACTERS:
        detail = f" has {size:,} characters, and the limit is {MAX_CORRECTION_CHARACTERS:,}: "
        message = Parameter("corrections"), detail, "move entire corpora to ", Parameter("train")
        raise InputError(message, parameter="corrections")


def _list_shard_copies(corpora: Sequence[Corpus]) -> list[_ShardCopy]:
    counts, copies = Counter[tuple[str, Split]](), []
    for corpus in corpora:
        for key in ((shard.name, get_corpus_split(corpus)) for shard in corpus.shards):
            counts[key] += 1
            copies.append(_ShardCopy(*key, int(compute_cache_key(key, counts[key])[:16], 16)))
    return copies


def _group_shard_copies(
    copies: list[_ShardCopy], shards: list[Shard], percentages: HeldOutPercentages
) -> dict[str, list[_ShardCopy]]:
    """Group `copies` into tasks, each keyed by the directory that caches its result."""
    copy_ids = np.array([copy.copy_id for copy in copies], np.uint64)
    sizes = np.array([shard.character_count for shard in shards])
    boundaries = find_chunk_boundaries(copy_ids, sizes, TASK_CHARACTERS)
    groups = [copies[start:end] for start, end in pairwise(sorted({0, *boundaries, len(copies)}))]
    return {f"splits/{compute_cache_key(_VERSION, group, percentages)}": group for group in groups}


def _compute_precedence(
    copies: list[_ShardCopy], corpora: Sequence[Corpus], corpus_indices: np.ndarray
) -> _Precedence:
    # A smaller labelled corpus ranks first, since it is likely to correct a larger one.
    sizes = [_count_characters(corpus) * (corpus.role != "raw") for corpus in corpora]
    ranks = np.argsort(np.argsort(sizes, kind="stable"))[corpus_indices]
    copy_ids = np.array([copy.copy_id for copy in copies], np.uint64)
    roles, order = np.array([copy.role for copy in copies], np.int8), np.argsort(copy_ids)
    return _Precedence(copy_ids[order], order, roles[order], ranks[order])


def _deduplicate_sentences(
    runtime: Runtime,
    key: str,
    groups: dict[str, list[_ShardCopy]],
    precedence: _Precedence,
    percentages: HeldOutPercentages,
) -> dict[str, Any]:
    """Write the files that list the dropped sentences, and return the dataset's summary."""
    store, map_jobs, scratch = runtime.store, runtime.cluster.map, f"splits/{key}/scratch"
    results = {directory: _load_sentence_records(store, directory) for directory in groups}
    missing_groups = {
        directory: group for directory, group in groups.items() if results[directory] is None
    }
    new_results = map_jobs(
        "Split", partial(_write_sentence_records, store, percentages), list(missing_groups.items())
    )
    all_results = results | dict(zip(missing_groups, new_results, strict=True))
    files, sums = zip(*all_results.values(), strict=True)

    record_files = premerge_files(store, map_jobs, files, f"{scratch}/claims")
    ranges = plan_key_ranges(record_files, key_width=1)
    jobs = [(f"{scratch}/losers-{index}", key_range) for index, key_range in enumerate(ranges)]
    find_duplicates = partial(_find_duplicates, store, precedence, percentages)
    duplicates = map_jobs("Find duplicates", find_duplicates, jobs)

    duplicate_files = premerge_files(store, map_jobs, [file for file, _ in duplicates], scratch)
    duplicate_ranges = plan_key_ranges(duplicate_files, key_width=1)
    totals, names = np.concatenate(sums), []
    write_files = partial(_write_dropped_files, store, key)
    for deltas in map_jobs("Drop duplicates", write_files, duplicate_ranges):
        for first_shard, delta in deltas:
            totals[first_shard : first_shard + len(delta)] += delta
            names.append(get_dropped_file_name(key, first_shard))
    store.delete(scratch)
    conflicts = [pair for _, pairs in duplicates for pair in pairs][:_MAX_LISTED_CONFLICTS]
    return {"sums": totals.tolist(), "files": names, "conflicts": conflicts}


def _load_sentence_records(store: Store, directory: str) -> tuple[SortedFile, Any] | None:
    sums = store.read_json(f"{directory}/sums.json")
    file = open_sorted_file(store, f"{directory}/claims") if sums else None
    return file and (file, sums)


def _write_sentence_records(
    store: Store, percentages: HeldOutPercentages, job: tuple[str, list[_ShardCopy]]
) -> tuple[SortedFile, Any]:
    """Write a sorted record for each sentence: (sentence hash, copy id, location, label hash).

    Return the file, and each shard's sums by initial split.
    """
    (directory, copies), records, sums = job, [], []
    for shard, role, copy_id in copies:
        table = store.read_table(shard)
        ids, rows = table["id"].to_numpy(), np.arange(len(table))
        lengths = get_sentence_lengths(table)
        label_hashes = hash_segmentations(table) if role != Split.RAW else np.zeros_like(ids)
        locations = (rows << _LENGTH_BITS | lengths).astype(np.uint64)
        records.append(np.column_stack([ids, np.full_like(ids, copy_id), locations, label_hashes]))
        initial_splits = compute_initial_splits(ids, role, percentages)
        sums.append(_sum_by_split(initial_splits, rows, lengths, 1)[0].tolist())
    file = write_sorted_file(store, f"{directory}/claims", sort_records(np.concatenate(records)))
    store.write_json(f"{directory}/sums.json", sums)
    return file, sums


def _find_duplicates(
    store: Store,
    precedence: _Precedence,
    percentages: HeldOutPercentages,
    job: tuple[str, KeyRange],
) -> tuple[SortedFile, list[list[tuple[int, int]]]]:
    """Write a sorted record for each sentence to drop: (file index, shard, location, transition).

    A transition encodes the initial and the final split. Return the file, and the first conflicts
    as the (shard index, row) of the winner and of the loser.
    """
    name, key_range = job
    records = key_range.read(store)
    is_repeat = records[1:, 0] == records[:-1, 0]
    equals_previous = np.r_[False, is_repeat][: len(records)]
    equals_next = np.r_[is_repeat, False][: len(records)]
    records = records[equals_previous | equals_next]
    copy_indices = precedence.copy_ids.searchsorted(records[:, 1])
    order = np.lexsort((records[:, 2], precedence.shard_indices[copy_indices]))
    (ids, _, locations, label_hashes), copy_indices = records[order].T, copy_indices[order]
    shard_indices, roles = precedence.shard_indices[copy_indices], precedence.roles[copy_indices]
    ranks = precedence.ranks[copy_indices]
    splits, winners = assign_splits(ids, roles, percentages, ranks, label_hashes)
    transitions = compute_initial_splits(ids, roles, percentages) * len(Split) + splits
    file_indices = shard_indices // SHARDS_PER_DROPPED_FILE
    columns = [
        column.astype(np.uint64) for column in (file_indices, shard_indices, locations, transitions)
    ]
    conflicts = [
        [
            (int(shard_indices[index]), int(locations[index] >> _LENGTH_BITS))
            for index in (winners[loser], loser)
        ]
        for loser in np.flatnonzero(splits == Split.CONFLICT)[:_MAX_LISTED_CONFLICTS]
    ]
    dropped_records = sort_records(np.column_stack(columns)[np.isin(splits, DROPPED_SPLITS)])
    return write_sorted_file(store, name, dropped_records), conflicts


def _write_dropped_files(
    store: Store, key: str, key_range: KeyRange
) -> list[tuple[int, np.ndarray]]:
    """Return, for each file written, its first shard index and the change in its shards' sums."""
    records, deltas = key_range.read(store).astype(np.int64), []
    file_starts = np.flatnonzero(np.diff(records[:, 0], prepend=-1))
    for file_records in np.split(records, file_starts)[1:]:
        _, shard_indices, locations, transitions = file_records.T
        initial_splits, final_splits = np.divmod(transitions, len(Split))
        rows, lengths = locations >> _LENGTH_BITS, locations & _LENGTH_MASK
        first_shard = int(shard_indices[0])
        table = pa.table({"shard": shard_indices, "row": rows, "use": final_splits.astype(np.int8)})
        store.write_table(get_dropped_file_name(key, first_shard), table)
        bin_offsets = (shard_indices - first_shard) * len(Split)
        shard_count = int(shard_indices[-1]) - first_shard + 1
        final_sums, initial_sums = (
            _sum_by_split(bin_offsets + splits, rows, lengths, shard_count)
            for splits in (final_splits, initial_splits)
        )
        deltas.append((first_shard, final_sums - initial_sums))
    return deltas


def _sum_by_split(
    bins: np.ndarray, rows: np.ndarray, lengths: np.ndarray, shard_count: int
) -> np.ndarray:
    """Return [shards, splits, 3]: the sentence count, the character count and the row digest.

    A sentence's value in `bins` is `shard_index * len(Split) + split`.
    """
    all_weights = (None, lengths, np.floor(hash_to_unit_interval(rows, salt=1) * 2**32))
    sums = [np.bincount(bins, weights, shard_count * len(Split)) for weights in all_weights]
    return np.stack(sums, axis=1).astype(np.int64).reshape(shard_count, len(Split), 3)


def _read_segmented_text(store: Store, shard: Shard, row: int) -> str:
    sentences = table_to_sentences(store.read_table(shard.name).take([row]))
    return " ".join(sentences.to_word_lists()[0])
