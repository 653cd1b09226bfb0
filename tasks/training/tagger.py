"""Training the part-of-speech tagger, which every model of a run shares, in one Ray task."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from ...model.files.dictionary import read_word_frequencies
from ...model.lexicon.word_list import compute_word_list_digest
from ...model.lexicon.word_list_sources import WordListNames, locate_word_list, select_counted_lists
from ...model.tagging.corpus import MAX_TAG_COUNT, has_tag_set, select_compatible_corpora
from ...model.tagging.tables import (
    apply_tagged_corrections,
    flatten_tags,
    get_tagged_mask,
    to_tagged_corpus,
)
from ...model.tagging.training import train_tagger as fit_tagger
from ...model.text.corrections import CORRECTION_WEIGHT
from ...model.text.tables import get_sentence_lengths
from ..data.dataset import Dataset, Split
from ..data.ingest import Corpus
from ..data.tags import (
    find_tagged_shards,
    read_entry_tags,
    read_tagged_corrections,
    read_tagged_sentences,
)
from ..runtime.context import Runtime
from ..runtime.storage import compute_cache_key

MAX_CHARACTERS = 6_000_000  # of tagged text; it bounds the time and memory of training
_MAX_REPEATED_CHARACTERS = 1_000_000  # of corrections, with their repetitions
_CACHE_VERSION = 1
# The result is one row. `tagger` is null if no corpus is usable.
_RESULT_SCHEMA = pa.schema([("tagger", pa.binary()), ("omitted", pa.list_(pa.int64()))])


@dataclass(frozen=True)
class TaggerSettings:
    word_list: WordListNames
    seed: int

    def to_key(self) -> dict[str, object]:
        digest = compute_word_list_digest(select_counted_lists(self.word_list))
        return {"word_list": digest, "seed": self.seed}


@dataclass(frozen=True)
class RunTags:
    """What the tags in a run's input contribute to each of its models."""

    input_key: str | None  # a hash of the tags of the training text, corrections and dictionaries
    tagger_key: str | None
    tagger_bytes: bytes | None
    entry_tags: dict[str, str]
    omitted_corpora: list[int]  # the indices of the corpora whose tags the tagger does not use

    def list_notices(self, dataset: Dataset) -> list[str]:
        names = ", ".join(dataset.corpora[index].name for index in self.omitted_corpora)
        reason = (
            "they are in another tag set than the largest tagged corpus"
            if self.tagger_bytes
            else f"a tagger needs tagged training text with at most {MAX_TAG_COUNT:,} distinct tags"
        )
        notice = f"The part-of-speech tags of {names} are not used, because {reason}."
        return [notice] if names else []


def train_tagger(
    runtime: Runtime, settings: TaggerSettings, dataset: Dataset, corpora: Sequence[Corpus]
) -> RunTags:
    """Train the tagger, unless it is stored or `dataset` has no tags.

    `corpora` are those of `dataset`, and the dictionaries.
    """
    store, entry_tags = runtime.store, read_entry_tags(runtime.store, corpora)
    tagged_indices = find_tagged_shards(dataset, "train", "corrections")
    tag_files = sorted(dataset.shards[index].tag_file for index in tagged_indices)
    input_key = compute_cache_key(tag_files, entry_tags) if tag_files or entry_tags else None
    if not tag_files:
        return RunTags(input_key, None, None, entry_tags, [])

    # The key omits the dataset's key and corpus indices, so other text leaves the tagger unchanged.
    corpus_indices = list(dataset.group_shards_by_corpus(tagged_indices))
    sample = dataset.select_balanced_shards(find_tagged_shards(dataset, "train"), MAX_CHARACTERS)
    inputs = [
        (
            corpus_indices.index(dataset.corpus_indices[index]),
            dataset.shards[index].tag_file,
            dataset.get_subset(index, Split.TRAIN, Split.REPEATED).digest,
        )
        for index in sample
    ]
    corrections = [
        (dataset.shards[subset.shard_index].tag_file or subset.shard, subset.digest)
        for subset in dataset.get_subsets(Split.CORRECTION)
    ]
    sizes = [_count_tagged_characters(dataset.corpora[index]) for index in corpus_indices]
    key = compute_cache_key(
        _CACHE_VERSION, settings, inputs, corrections, sizes, dataset.percentages
    )
    runtime.record_usage([name := f"taggers/{key}.parquet"])
    if not store.has_table(name):
        word_list = _read_word_list(settings.word_list)
        task = partial(_write_tagger, dataset, corpus_indices, sample, word_list, settings.seed)
        runtime.cluster.map("Train the tagger", task, [name])
    (result,) = store.read_table(name).to_pylist()
    omitted_corpora = [corpus_indices[position] for position in result["omitted"]]
    tagger_key = key if result["tagger"] else None
    return RunTags(input_key, tagger_key, result["tagger"], entry_tags, omitted_corpora)


def _read_word_list(names: WordListNames) -> list[tuple[str, float, str]]:
    """Read the lists in the flow's process, because a worker may not have their files."""
    paths = map(locate_word_list, select_counted_lists(names))
    return [row for path in paths for row in read_word_frequencies(path)]


def _count_tagged_characters(corpus: Corpus) -> int:
    return sum(shard.character_count for shard in corpus.shards if shard.tag_file)


def _write_tagger(
    dataset: Dataset,
    corpus_indices: list[int],
    sample: list[int],
    word_list: list[tuple[str, float, str]],
    seed: int,
    name: str,
) -> None:
    """Train on the shards `sample`, and record the omitted corpora by position in the list."""
    used_corpora = _select_corpora(dataset, sample)
    omitted_corpora = [index for index in corpus_indices if index not in used_corpora]
    corrections = read_tagged_corrections(dataset, omitted_corpora)
    shard_indices = [index for index in sample if dataset.corpus_indices[index] in used_corpora]
    sentences = read_tagged_sentences(dataset, shard_indices, Split.TRAIN)
    sentences = apply_tagged_corrections(sentences, corrections)
    tagger_bytes = None
    if len(sentences := sentences.filter(get_tagged_mask(sentences))):
        corpora = [to_tagged_corpus(sentences)]
        if len(corrections := corrections.filter(get_tagged_mask(corrections))):
            max_count = _MAX_REPEATED_CHARACTERS // int(get_sentence_lengths(corrections).sum())
            corpora += [to_tagged_corpus(corrections)] * min(CORRECTION_WEIGHT, max(1, max_count))
        tagger_bytes = fit_tagger(corpora, word_list, seed).to_bytes()
    positions = [corpus_indices.index(index) for index in omitted_corpora]
    dataset.store.write_table(name, pa.table([[tagger_bytes], [positions]], schema=_RESULT_SCHEMA))


def _select_corpora(dataset: Dataset, sample: list[int]) -> set[int]:
    """Return the indices of the corpora in the tag set. Corrections never define that set."""
    tag_counts: dict[str, Counter[str]] = {}
    for corpus_index, indices in dataset.group_shards_by_corpus(sample).items():
        counts = _count_tags(read_tagged_sentences(dataset, indices, Split.TRAIN))
        # The sample is balanced, so its counts are scaled to the size of the corpus.
        sampled_size = sum(dataset.shards[index].character_count for index in indices)
        scale = _count_tagged_characters(dataset.corpora[corpus_index]) / sampled_size
        if len(counts) <= MAX_TAG_COUNT:
            scaled_counts = {tag: round(count * scale) for tag, count in counts.items()}
            tag_counts[str(corpus_index)] = Counter(scaled_counts)
    selected = select_compatible_corpora(tag_counts)
    tag_names = {tag for key in selected for tag in tag_counts[key]}
    corpus_indices = set(map(int, selected))
    correction_shards = find_tagged_shards(dataset, "corrections")
    for corpus_index, indices in dataset.group_shards_by_corpus(correction_shards).items():
        counts = _count_tags(read_tagged_sentences(dataset, indices, Split.CORRECTION))
        if tag_names and has_tag_set(counts, tag_names):
            corpus_indices.add(corpus_index)
    return corpus_indices


def _count_tags(sentences: pa.Table) -> Counter[str]:
    tags, counts = (
        array.to_pylist() for array in pc.value_counts(flatten_tags(sentences)).flatten()
    )
    return Counter({tag: count for tag, count in zip(tags, counts, strict=True) if tag})
