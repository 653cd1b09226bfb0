"""Checking that a run's new labelled text follows the segmentation standard of earlier text."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from ...model.errors import FileError, Message, Parameter
from ...model.lexicon.standard import Conflicts, Occurrences, Standard
from ...model.text.tables import get_sentence_lengths
from ..data.dataset import HeldOutPercentages, Split, compute_initial_splits
from ..data.ingest import Corpus
from ..data.shards import Shard
from ..registry.stored_model import StoredModel
from ..runtime.context import Runtime
from ..runtime.storage import Store, compute_cache_key

_CACHE_VERSION = 1
# Stored next to a bundle: the counts from its own and its predecessors' labelled text.
_STANDARD_FILE = "standard.parquet"
_MAX_SAMPLE_CHARACTERS = 1_000_000  # per file, which is far more than the check needs
_SMALL_FILE_CHARACTERS = 20_000  # files under this size are also checked together
_MAX_LISTED_WORDS = 8
ShardsByFile = dict[str, list[Shard]]
# Stored as JSON. "fraction" is the conflict rate, and "spellings" maps the most frequent
# conflicting segmentations to their counts.
ConflictSummary = dict[str, Any]


@dataclass(frozen=True)
class StandardSettings:
    accept_other_standard: bool
    test_percent: int  # the test split is excluded, so that it influences no decision

    def to_key(self) -> dict[str, object]:
        return {"accept_other": self.accept_other_standard, "test_percent": self.test_percent}


@dataclass(frozen=True)
class StandardCheck:
    store: Store
    table_name: str  # the table of the standard's counts, including the accepted new text
    mismatched_files: list[FileError]  # one error for each file in a different standard

    def save_with_model(self, model: StoredModel) -> None:
        if not model.store.has_table(_STANDARD_FILE):
            model.store.write_table(_STANDARD_FILE, self.store.read_table(self.table_name))


def check_standard(
    runtime: Runtime,
    settings: StandardSettings,
    corpora: Sequence[Corpus],
    champion: StoredModel | None,
) -> StandardCheck:
    """Find the new training files that follow a different segmentation standard.

    `champion` defines the expected standard. If it is None, the largest file does.
    """
    store = runtime.store
    known_shards = champion.read_shard_names() if champion else set()
    new_files = {
        str(path): new_shards
        for corpus in corpora
        if corpus.role == "train"
        for path, shards in corpus.files.items()
        if (new_shards := [shard for shard in shards if shard.name not in known_shards])
    }
    if champion and not new_files and champion.store.has_table(_STANDARD_FILE):
        return StandardCheck(champion.store, _STANDARD_FILE, [])
    # Shard names depend on the sharding algorithm, but a corpus's digest does not.
    known_digests = (
        {corpus.digest for corpus in champion.read_lineage().corpora} if champion else set()
    )
    trusted_paths = {
        str(path)
        for corpus in corpora
        if settings.accept_other_standard or corpus.digest in known_digests
        for path in corpus.files
    }
    key = compute_cache_key(_CACHE_VERSION, settings, new_files, champion and champion.store.uri)
    table_name, record_name = f"standards/{key}.parquet", f"standards/{key}.json"
    runtime.record_usage([table_name, record_name])
    if not (_has_current_format(store.read_json(record_name)) and store.has_table(table_name)):
        task = partial(
            _check_files, store, settings, new_files, trusted_paths, champion, table_name
        )
        # Without new labelled files, run the task in this process to avoid starting Ray.
        store.write_json(record_name, runtime.cluster.run_task(task) if new_files else task())
    mismatched_files = [
        FileError(path, None, _describe_mismatch(summary))
        for path, summary in store.read_json(record_name).items()
    ]
    return StandardCheck(store, table_name, mismatched_files)


def _has_current_format(record: object) -> bool:
    """Release 0.3.0 stored a formatted message for each file. Such a record is computed again."""
    return isinstance(record, dict) and all(isinstance(value, dict) for value in record.values())


def _check_files(
    store: Store,
    settings: StandardSettings,
    files: ShardsByFile,
    trusted_paths: set[str],
    champion: StoredModel | None,
    table_name: str,
) -> dict[str, ConflictSummary]:
    """Return the mismatched `files`, and write the updated standard's counts to `table_name`."""
    standard = _load_standard(champion, store) if champion else Standard()
    known_ids = (
        champion.get_training_ids() if champion and len(standard.counts) else np.empty(0, np.uint64)
    )
    mismatches: dict[str, ConflictSummary] = {}
    for batch in _batch_files(files):
        samples = {path: _read_sample(store, settings, shards) for path, shards in batch.items()}
        # Lines added to a known file are also checked alone, since the old lines dilute the rate.
        added_lines = {
            path: sample.filter(~np.isin(sample["id"].to_numpy(), known_ids))
            for path, sample in samples.items()
        }
        for tables in (samples, added_lines):
            paths = sorted(tables.keys() - trusted_paths - mismatches.keys())
            mismatches |= _find_mismatches(standard, {path: tables[path] for path in paths})
        accepted_tables = [table for path, table in added_lines.items() if path not in mismatches]
        if accepted_tables:
            occurrences = Occurrences.from_sentences(pa.concat_tables(accepted_tables))
            standard = standard.merge_occurrences(occurrences)
    store.write_table(table_name, standard.counts)
    return mismatches


def _load_standard(champion: StoredModel, store: Store) -> Standard:
    if champion.store.has_table(_STANDARD_FILE):
        return Standard(champion.store.read_table(_STANDARD_FILE))
    # The version was promoted without _STANDARD_FILE, so recount the shards that it lists.
    standard, character_count = Standard(), 0
    for name in filter(store.has_table, sorted(champion.read_shard_names())):
        if (table := store.read_table(name))["starts"][0].as_py():
            standard = standard.merge_occurrences(Occurrences.from_sentences(table))
            character_count += get_sentence_lengths(table).sum()
            if character_count > _MAX_SAMPLE_CHARACTERS:
                break
    return standard


def _batch_files(files: ShardsByFile) -> list[ShardsByFile]:
    """Return one batch for each large file, largest first, and then one batch of small files."""
    sizes = {path: sum(shard.character_count for shard in shards) for path, shards in files.items()}
    paths = sorted(files, key=lambda path: (-sizes[path], path))
    large_paths = [path for path in paths if sizes[path] >= _SMALL_FILE_CHARACTERS] or paths[:1]
    small_files = {path: files[path] for path in paths[len(large_paths) :]}
    return [*({path: files[path]} for path in large_paths), *([small_files] if small_files else [])]


def _read_sample(store: Store, settings: StandardSettings, shards: list[Shard]) -> pa.Table:
    """Read about _MAX_SAMPLE_CHARACTERS from evenly spaced `shards`, without test sentences."""
    step = -(-sum(shard.character_count for shard in shards) // _MAX_SAMPLE_CHARACTERS)
    table = pa.concat_tables(store.read_table(shard.name) for shard in shards[::step])
    percentages = HeldOutPercentages(dev=0, test=settings.test_percent)
    splits = compute_initial_splits(table["id"].to_numpy(), Split.TRAIN, percentages)
    return table.filter(splits == Split.TRAIN)


def _find_mismatches(standard: Standard, tables: dict[str, pa.Table]) -> dict[str, ConflictSummary]:
    """Summarise the conflicts of each file in `tables` that differs from `standard`.

    Files that pass individually are also checked together. If that check fails, each of them that
    has any conflict is a mismatch.
    """
    conflicts_by_path = {
        path: standard.find_conflicts(Occurrences.from_sentences(table))
        for path, table in tables.items()
    }
    mismatches = {
        path: conflicts
        for path, conflicts in conflicts_by_path.items()
        if conflicts.is_different_standard
    }
    passed_files = {
        path: conflicts for path, conflicts in conflicts_by_path.items() if path not in mismatches
    }
    if (merged_conflicts := Conflicts.merge_all(passed_files.values())).is_different_standard:
        mismatches |= {
            path: merged_conflicts
            for path, conflicts in passed_files.items()
            if conflicts.segmentation_counts
        }
    return {path: _summarize_conflicts(conflicts) for path, conflicts in mismatches.items()}


def _summarize_conflicts(conflicts: Conflicts) -> ConflictSummary:
    most_frequent = conflicts.segmentation_counts.most_common(_MAX_LISTED_WORDS)
    counts = {segmentation: int(count) for segmentation, count in most_frequent}
    return {"fraction": float(conflicts.conflict_rate), "spellings": counts}


def _describe_mismatch(summary: ConflictSummary) -> Message:
    examples = ", ".join(f"[{words}] {count}×" for words, count in summary["spellings"].items())
    return (
        f"this is another segmentation standard: {summary['fraction']:.1%} of the occurrences of "
        f"frequent strings are segmented differently from the earlier text, such as {examples}. "
        "To accept the file anyway, use ",
        Parameter("overrides", "gate.accept_other_standard=true"),
    )
