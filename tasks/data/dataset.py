"""The sentence shards of a run, and the split that each sentence is assigned to."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from itertools import accumulate
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ...model.files.dictionary import Entry
from ...model.text.tables import SENTENCE_SCHEMA
from ..runtime.storage import Store
from .entries import read_entries
from .grouping import group_by_size
from .ingest import Corpus
from .shards import Shard

SHARDS_PER_DROPPED_FILE = 64  # one file lists the dropped sentences of this many shards
MAX_CORRECTION_CHARACTERS = 5_000_000  # every training run holds all corrections in memory
WORD_SEARCH_CHARACTERS = 3_000_000  # training text that is searched for a word's segmentations
_MIN_SAMPLED_SHARDS = 64
_OVERSAMPLING_FACTOR = 3  # a sample is drawn from shards with this many times its characters


class Split(IntEnum):
    """The split of a sentence, or the reason for dropping it. Stored files hold these values."""

    TEST = 0
    DEV = 1
    TRAIN = 2
    RAW = 3
    REPEATED = 4  # dropped: a duplicate is in the same split, or in one of higher precedence
    HELD_OUT = 5  # dropped: it also occurs in dev or test
    CONFLICT = 6  # dropped: a correction or a smaller labelled corpus segments it differently
    CORRECTION = 7

    @property
    def label(self) -> str:
        """The name in file names, metric names and reports. Dropped sentences have none."""
        return _SPLIT_LABELS[self]


_SPLITS_BY_ROLE = {
    "train": Split.TRAIN,
    "dev": Split.DEV,
    "test": Split.TEST,
    "raw": Split.RAW,
    "corrections": Split.CORRECTION,
}
_SPLIT_LABELS = {split: role for role, split in _SPLITS_BY_ROLE.items()}
_SPLIT_LABELS[Split.CORRECTION] = "correction"
DROPPED_SPLITS = (Split.REPEATED, Split.HELD_OUT, Split.CONFLICT)


class Conflict(NamedTuple):
    """A sentence that two labelled corpora segment differently. Spaces separate the words."""

    winner_corpus: str
    winner_text: str
    loser_corpus: str
    loser_text: str


class HeldOutPercentages(NamedTuple):
    """The percentages of a training corpus that are held out."""

    dev: int
    test: int


def compute_initial_splits(
    ids: np.ndarray, roles: np.ndarray | int, percentages: HeldOutPercentages
) -> np.ndarray:
    """Return each sentence's split before deduplication, from its hash and its corpus's role."""
    # Dev takes the lowest buckets and test the highest, so resizing one never changes the other.
    buckets, is_train = ids % 100, roles == Split.TRAIN
    is_dev = is_train & (buckets < percentages.dev)
    is_test = is_train & (buckets >= 100 - percentages.test)
    return np.select([is_dev, is_test], [Split.DEV, Split.TEST], roles).astype(np.int8)


class ShardSubset(NamedTuple):
    """The sentences of one shard that are in `splits`, with all that a task needs to read them."""

    store: Store
    shard: str
    digest: int  # identifies the set of selected rows
    character_count: int
    splits: Sequence[int]
    role: int
    percentages: Sequence[int]
    shard_index: int  # in `Dataset.shards`
    dropped_file: str | None  # the file that lists the shard's dropped sentences, if it has any

    def get_row_splits(self, table: pa.Table) -> np.ndarray:
        """Return the split of each row of `table`, which must be the entire shard."""
        percentages = HeldOutPercentages(*self.percentages)
        splits = compute_initial_splits(table["id"].to_numpy(), self.role, percentages)
        if self.dropped_file:
            columns = self.store.read_table(self.dropped_file)
            shard_indices, rows, drop_reasons = (column.to_numpy() for column in columns)
            is_in_shard = shard_indices == self.shard_index
            splits[rows[is_in_shard]] = drop_reasons[is_in_shard]
        return splits

    def get_row_mask(self, table: pa.Table) -> np.ndarray:
        return np.isin(self.get_row_splits(table), self.splits)

    def read_sentences(self) -> pa.Table:
        table = self.store.read_table(self.shard)
        return table.filter(self.get_row_mask(table))

    def to_json(self) -> Sequence[object]:
        """Return the values from which `ShardSubset(store, *values)` restores this subset."""
        return self[1:]


@dataclass(frozen=True)
class Dataset:
    key: str
    store: Store
    corpora: list[Corpus]
    shards: list[Shard]
    corpus_indices: np.ndarray  # [shards]: the index of each shard's corpus
    percentages: HeldOutPercentages
    sentence_counts: np.ndarray  # [shards, splits]
    character_counts: np.ndarray  # [shards, splits]
    row_digests: np.ndarray  # [shards, splits]: the sum of the hashes of the row indices
    conflicts: Sequence[Conflict]  # only the first few
    dictionary_files: Sequence[str] = ()  # the stored dictionaries, in order

    def read_corrections(self) -> pa.Table:
        """Return the corrections in input order. Of two for one sentence, the later is kept."""
        return self.sample_sentences(Split.CORRECTION, MAX_CORRECTION_CHARACTERS)

    def read_dictionary(self) -> list[Entry]:
        """Return all dictionary entries in order. Of two for one word, the later applies."""
        return [entry for name in self.dictionary_files for entry in read_entries(self.store, name)]

    def get_subset(self, shard_index: int, *splits: Split) -> ShardSubset:
        has_dropped_rows = self.sentence_counts[shard_index, DROPPED_SPLITS].any()
        return ShardSubset(
            self.store,
            self.shards[shard_index].name,
            sum(int(self.row_digests[shard_index, split]) for split in splits),
            sum(int(self.character_counts[shard_index, split]) for split in splits),
            splits,
            get_corpus_split(self.corpora[self.corpus_indices[shard_index]]),
            self.percentages,
            int(shard_index),
            get_dropped_file_name(self.key, shard_index) if has_dropped_rows else None,
        )

    def get_subsets(self, *splits: Split) -> list[ShardSubset]:
        return [self.get_subset(index, *splits) for index in self.find_shards(*splits)]

    def read_row_splits(self, shard_index: int) -> np.ndarray:
        return self.get_subset(shard_index).get_row_splits(
            self.store.read_table(self.shards[shard_index].name, ["id"])
        )

    def read_sentences(self, shard_index: int, *splits: Split) -> pa.Table:
        return self.get_subset(shard_index, *splits).read_sentences()

    def find_shards(self, *splits: Split, corpus_index: int | None = None) -> list[int]:
        """Return the indices of the shards with sentences in `splits`, in one corpus or in all."""
        has_sentences = self.sentence_counts[:, splits].any(1)
        is_in_corpus = corpus_index is None or self.corpus_indices == corpus_index
        return np.flatnonzero(has_sentences & is_in_corpus).tolist()

    def group_shards_by_corpus(self, shard_indices: Sequence[int]) -> dict[int, list[int]]:
        groups: dict[int, list[int]] = {}
        for index in shard_indices:
            groups.setdefault(int(self.corpus_indices[index]), []).append(index)
        return groups

    def select_balanced_shards(self, shard_indices: Sequence[int], size: int) -> list[int]:
        """Return shards with about `size` characters, of which each corpus has an equal share.

        A smaller corpus is selected entirely. A new shard displaces only about its own size.
        """
        offsets: dict[int, int] = {}
        for indices in self.group_shards_by_corpus(shard_indices).values():
            indices.sort(key=lambda index: self.shards[index].text_key)
            sizes = (self.shards[index].character_count for index in indices)
            offsets.update(zip(indices, accumulate(sizes, initial=0), strict=False))
        order = sorted(offsets, key=offsets.__getitem__)
        ordered_sizes = [self.shards[index].character_count for index in order]
        return sorted(next(group_by_size(order, ordered_sizes, size), []))

    def sample_sentences(
        self, split: Split, character_count: int, corpus_index: int | None = None
    ) -> pa.Table:
        """Return a fixed sample of about `character_count` characters, or all of `split`."""
        indices, fraction = self.sample_shards(split, character_count, corpus_index)
        tables = [sample_fraction(self.read_sentences(index, split), fraction) for index in indices]
        return pa.concat_tables(tables) if tables else SENTENCE_SCHEMA.empty_table()

    def sample_shards(
        self, split: Split, character_count: int, corpus_index: int | None = None, salt: int = 0
    ) -> tuple[list[int], float]:
        """Return enough shard indices for a diverse sample, and the fraction to take from them."""
        # Text keys are hashes, so their order is random, and is stable while the corpus grows.
        indices = self.find_shards(split, corpus_index=corpus_index)
        indices.sort(key=lambda index: int(self.shards[index].text_key[:16], 16) ^ salt)
        sizes = self.character_counts[indices, split]
        first_group = next(
            group_by_size(indices, sizes, _OVERSAMPLING_FACTOR * character_count), []
        )
        indices = sorted(indices[: max(len(first_group), _MIN_SAMPLED_SHARDS)])
        return indices, character_count / max(1, int(self.character_counts[indices, split].sum()))


def get_corpus_split(corpus: Corpus) -> Split:
    return _SPLITS_BY_ROLE[corpus.role]


def get_dropped_file_name(key: str, shard_index: int) -> str:
    return f"splits/{key}/dropped-{shard_index // SHARDS_PER_DROPPED_FILE}.parquet"


def sample_fraction(table: pa.Table, fraction: float) -> pa.Table:
    """Select rows by sentence hash, so that a larger `fraction` includes every smaller one."""
    return table if fraction >= 1 else table.filter(table["id"].to_numpy() / 2.0**64 < fraction)
