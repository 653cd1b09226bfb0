"""Graph shards for the sentences that a training run reads."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ...model.graph.building import build_graphs
from ...model.lexicon.vocabulary import Vocabulary
from ...model.text.corrections import apply_corrections
from ...model.text.tables import get_sentence_lengths, pack_folded_text
from ..runtime.context import Runtime
from ..runtime.storage import compute_cache_key
from .dataset import Dataset, ShardSubset, Split
from .grouping import group_by_size, hash_to_unit_interval
from .lexicon import StoredVocabulary
from .parse import Parses
from .shards import Shard

SHARD_CHARACTERS = 1_000_000
_VERSION = 3


class ShardSample(NamedTuple):
    """A fraction of one shard's sentences in a split, plus `rows`, which are always included."""

    shard_index: int
    fraction: float = 1
    salt: int = 0  # each salt selects a different random sample
    rows: tuple[int, ...] = ()


Selection = dict[Split, list[ShardSample]]


@dataclass(frozen=True)
class Graphs:
    key: str  # depends on the text, the parser and the vocabulary, but not on the selection
    parses: Parses
    vocabulary: StoredVocabulary
    shards: dict[Split, list[str]]
    character_counts: dict[Split, int]


def write_graphs(
    runtime: Runtime,
    dataset: Dataset,
    parses: Parses,
    vocabulary: StoredVocabulary,
    selection: Selection | None = None,
) -> Graphs:
    """Write graphs for all corrections and for `selection`, by default all of train and dev."""

    def select_all(split: Split) -> list[ShardSample]:
        return list(map(ShardSample, dataset.find_shards(split)))

    store, parser_digest = runtime.store, parses.parser.source.digest
    key = compute_cache_key(_VERSION, dataset.key, parser_digest, vocabulary.table_names)
    directory = f"graphs/{compute_cache_key(key, selection)}"
    runtime.record_usage([directory])
    if selection is None:
        selection = {split: select_all(split) for split in (Split.TRAIN, Split.DEV)}
    selection = selection | {Split.CORRECTION: select_all(Split.CORRECTION)}
    jobs, shards = {}, {split: list[str]() for split in selection}
    for split, samples in selection.items():
        inputs = [
            (
                dataset.get_subset(sample.shard_index, split),
                dataset.shards[sample.shard_index],
                sample,
            )
            for sample in samples
        ]
        input_sizes = [shard.character_count for _, shard, _ in inputs]
        for index, group in enumerate(group_by_size(inputs, input_sizes, SHARD_CHARACTERS)):
            shards[split].append(f"{directory}/{split.label}-{index:05}.parquet")
            jobs[shards[split][-1]] = group
    sizes_file = f"{directory}/characters.json"
    sizes = store.read_json(sizes_file) or {}
    missing_jobs = {
        name: job for name, job in jobs.items() if not (name in sizes and store.has_table(name))
    }
    if missing_jobs:
        corrections = dataset.get_subsets(Split.CORRECTION)
        write_shard = partial(_write_graph_shard, parses, vocabulary, corrections)
        new_sizes = runtime.cluster.map("Build graphs", write_shard, list(missing_jobs.items()))
        sizes.update(zip(missing_jobs, new_sizes, strict=True))
        store.write_json(sizes_file, sizes)
    character_counts = {
        split: sum(sizes[name] for name in names) for split, names in shards.items()
    }
    return Graphs(key, parses, vocabulary, shards, character_counts)


def find_training_ngrams(dataset: Dataset, vocabulary: Vocabulary) -> np.ndarray:
    """Return a mask of the n-grams of `vocabulary` that occur in the training text."""
    mask = np.zeros(len(vocabulary.ngram_counts), bool)
    for subset in dataset.get_subsets(Split.TRAIN):
        matches = vocabulary.ngram_trie.find_matches(pack_folded_text(subset.read_sentences()))
        mask[matches.entries] = True
    return mask


def _write_graph_shard(
    parses: Parses,
    vocabulary: StoredVocabulary,
    corrections: list[ShardSubset],
    job: tuple[str, list[tuple[ShardSubset, Shard, ShardSample]]],
) -> int:
    """Write one graph shard, and return its character count."""
    name, inputs = job
    if parses.store.has_table(name):  # an interrupted run wrote the shard, but not its size
        return int(get_sentence_lengths(parses.store.read_table(name, ["text"])).sum())
    tables = []
    for subset, shard, sample in inputs:
        table = parses.store.read_table(subset.shard)
        is_sampled = hash_to_unit_interval(table["id"].to_numpy(), sample.salt) <= sample.fraction
        mask = subset.get_row_mask(table) & is_sampled
        mask[list(sample.rows)] = True
        sentences, parse_table = table.filter(mask), parses.read_shard(shard).filter(mask)
        tables.append(build_graphs(sentences, parse_table, vocabulary.load()))
    graphs = pa.concat_tables(tables)
    if corrections and inputs[0][0].splits != (Split.CORRECTION,):
        graphs = apply_corrections(
            graphs, pa.concat_tables(subset.read_sentences() for subset in corrections)
        )
    parses.store.write_table(name, graphs)
    return int(get_sentence_lengths(graphs).sum())
