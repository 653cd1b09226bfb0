"""Read a dataset's part-of-speech tags, which are stored beside its shards."""

from collections.abc import Collection, Iterable, Sequence

import numpy as np
import pyarrow as pa

from ...model.tagging.tables import TAGGED_SCHEMA, with_tags
from ..runtime.storage import Store
from .dataset import Dataset, Split, compute_initial_splits
from .entries import read_entries
from .ingest import Corpus
from .shards import Shard, read_tags


def find_tagged_shards(dataset: Dataset, *roles: str) -> list[int]:
    """Return the indices of the shards with tags, in the corpora that have one of `roles`."""
    return [
        index
        for index, shard in enumerate(dataset.shards)
        if shard.tag_file and dataset.corpora[dataset.corpus_indices[index]].role in roles
    ]


def read_tagged_sentences(dataset: Dataset, shard_indices: Iterable[int], split: Split) -> pa.Table:
    """Return one copy of each sentence of these shards that belongs to `split`, with its tags.

    A dropped duplicate is included, because the copy that the split kept may have no tags.
    """
    tables, duplicate_masks = [TAGGED_SCHEMA.empty_table()], [np.empty(0, bool)]
    for index in shard_indices:
        table = _read_tagged_shard(dataset.store, dataset.shards[index])
        subset = dataset.get_subset(index)
        splits, ids = subset.get_row_splits(table), table["id"].to_numpy()
        is_duplicate = splits == Split.REPEATED
        is_duplicate &= compute_initial_splits(ids, subset.role, dataset.percentages) == split
        is_selected = is_duplicate | (splits == split)
        tables.append(table.filter(is_selected))
        duplicate_masks.append(is_duplicate[is_selected])
    sentences = pa.concat_tables(tables)
    order = np.argsort(np.concatenate(duplicate_masks), kind="stable")
    first_indices = np.unique(sentences["id"].to_numpy()[order], return_index=True)[1]
    return sentences.take(np.sort(order[first_indices]))


def read_tagged_corrections(dataset: Dataset, omitted_corpora: Collection[int] = ()) -> pa.Table:
    """Return `dataset.read_corrections()` with tags, except for the `omitted_corpora` indices."""
    tables = [TAGGED_SCHEMA.empty_table()]
    for index in dataset.find_shards(Split.CORRECTION):
        shard = dataset.shards[index]
        if dataset.corpus_indices[index] in omitted_corpora:
            shard = shard._replace(tag_file="")
        table = _read_tagged_shard(dataset.store, shard)
        tables.append(table.filter(dataset.get_subset(index, Split.CORRECTION).get_row_mask(table)))
    return pa.concat_tables(tables)


def read_entry_tags(store: Store, corpora: Sequence[Corpus]) -> dict[str, str]:
    """Map each word of the dictionaries to its last tag. An entry to split removes the tag."""
    shards = [shard for corpus in corpora if corpus.role == "dictionary" for shard in corpus.shards]
    tags_by_word: dict[str, str] = {}
    for shard in shards:
        if not (shard.tag_file or tags_by_word):
            continue
        tags = (
            read_tags(store, shard).to_pylist() if shard.tag_file else [""] * shard.sentence_count
        )
        for (word, action), tag in zip(read_entries(store, shard.name), tags, strict=True):
            if action == "split":
                tags_by_word.pop(word, None)
            elif tag:
                tags_by_word[word] = tag
    return tags_by_word


def _read_tagged_shard(store: Store, shard: Shard) -> pa.Table:
    tags = read_tags(store, shard) if shard.tag_file else None
    return with_tags(store.read_table(shard.name), tags)
