"""Document frequencies for keywords, counted by shard on a bounded sample of a run's corpora.

Labelled text has its gold words, and a model segments the raw text. A document is a passage of
consecutive sentences, so a word that recurs within one topic is counted once.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa

from ...model.bundle import DICTIONARY_FILENAME
from ...model.catalog import get_model_spec
from ...model.keywords.frequencies import (
    DocumentFrequencies,
    count_document_frequencies,
    merge_document_frequencies,
)
from ...model.text.packing import SPACE_CODE, decode, encode
from ...model.text.tables import (
    count_gold_words,
    find_gold_spans,
    get_sentence_lengths,
    join_sentences,
)
from ..data.dataset import Dataset, ShardSubset, Split
from ..data.grouping import group_by_size
from ..registry.stored_model import StoredModel
from ..runtime.context import Runtime
from ..runtime.storage import Store, compute_cache_key

MAX_LABELED_CHARACTERS = 10_000_000
RAW_PARTITION_COUNT = 2.5  # the bound on raw text, in multiples of the model's partition size
PASSAGE_CHARACTERS = 500
_TASK_CHARACTERS = 2_000_000
_CACHE_VERSION = 1
_SCHEMA = pa.schema([("frequencies", pa.binary())])


@dataclass(frozen=True)
class FrequencyPlan:
    model: StoredModel  # segments the raw text
    subsets: dict[str, ShardSubset]  # by the name of the table that stores the shard's counts


def plan_frequencies(runtime: Runtime, dataset: Dataset, model: StoredModel) -> FrequencyPlan:
    """Select the shards to count, and record the names of their tables.

    A later version of `model` reuses the counts unless its dictionary has changed, so a run
    segments only the raw shards that are new in the sample.
    """
    manifest = model.read_manifest()
    raw_size = RAW_PARTITION_COUNT * get_model_spec(manifest, model.store.uri).partition_characters
    model_key = manifest["model"], manifest["crc32"].get(DICTIONARY_FILENAME)
    subsets = {}
    for split, max_characters in (Split.TRAIN, MAX_LABELED_CHARACTERS), (Split.RAW, int(raw_size)):
        for index in dataset.select_balanced_shards(dataset.find_shards(split), max_characters):
            subset = dataset.get_subset(index, split)
            words_key = model_key if split == Split.RAW else None
            key = compute_cache_key(_CACHE_VERSION, subset.shard, subset.digest, words_key)
            subsets[f"frequencies/{key}.parquet"] = subset
    runtime.record_usage(subsets)
    return FrequencyPlan(model, subsets)


def compute_frequencies(
    runtime: Runtime, plan: FrequencyPlan, parser_command: tuple[str, ...]
) -> DocumentFrequencies:
    """Count the shards of `plan` that have no stored counts, and return the pruned total."""
    store, spec = runtime.store, get_model_spec(plan.model.read_manifest(), plan.model.store.uri)
    missing = [(name, subset) for name, subset in plan.subsets.items() if not store.has_table(name)]
    sizes = [subset.character_count for _, subset in missing]
    groups = list(group_by_size(missing, sizes, _TASK_CHARACTERS))
    uses_gpu = spec.uses_gpu and any(subset.role == Split.RAW for _, subset in missing)
    task = partial(_write_counts, plan.model, parser_command)
    runtime.cluster.map("Count document frequencies", task, groups, may_use_gpu=uses_gpu)
    return merge_document_frequencies(map(partial(_read_counts, store), plan.subsets)).prune()


def _read_counts(store: Store, name: str) -> DocumentFrequencies:
    return DocumentFrequencies.from_bytes(store.read_table(name)["frequencies"][0].as_py())


def _write_counts(
    model: StoredModel, parser_command: tuple[str, ...], jobs: list[tuple[str, ShardSubset]]
) -> None:
    for name, subset in jobs:
        sentences = subset.read_sentences()
        if subset.role == Split.RAW:
            spans = model.load_segmenter(parser_command).spans(join_sentences(sentences))
        else:
            line_indices = np.repeat(np.arange(len(sentences)), count_gold_words(sentences))
            spans = find_gold_spans(sentences) + line_indices[:, None]
        frequencies = count_document_frequencies(_join_passages(sentences), spans)
        subset.store.write_table(name, pa.table([[frequencies.to_bytes()]], schema=_SCHEMA))


def _join_passages(sentences: pa.Table) -> str:
    """Return `join_sentences(sentences)`, with a space for each line break inside a passage."""
    codes = encode(join_sentences(sentences)).copy()
    line_ends = np.cumsum(get_sentence_lengths(sentences) + 1)[:-1] - 1
    codes[line_ends[np.diff(line_ends // PASSAGE_CHARACTERS, prepend=0) == 0]] = SPACE_CODE
    return decode(codes)
