"""The lexicon of training words. With the word list and the n-grams, it forms the vocabulary."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...model.bundle import NOTICE_FILENAME
from ...model.files.dictionary import Entry
from ...model.lexicon.vocabulary import (
    LEXICON_SCHEMA,
    MOST_FREQUENT_FIRST,
    Vocabulary,
    sum_word_counts,
)
from ...model.lexicon.word_list import (
    MAX_SMALL_DICTIONARY_SIZE,
    compute_word_list_digest,
    merge_dictionary,
    read_word_list,
    select_feature_entries,
)
from ...model.lexicon.word_list_sources import WordListNames, read_license_notice
from ...model.text.corrections import extract_chinese_words, extract_punctuated_words
from ...model.text.tables import extract_gold_words
from ..runtime.context import Runtime
from ..runtime.storage import Store, compute_cache_key
from .dataset import Dataset, Split
from .incremental_index import IncrementalIndex, ShardChange, read_added_and_removed

TASK_CHARACTERS = 8_000_000
_VERSION = 2
_MAX_WORDS = 500_000  # several times the vocabulary of the largest public corpora


@dataclass(frozen=True)
class StoredVocabulary:
    """The names of a vocabulary's three tables in `store`."""

    store: Store
    lexicon: str
    ngrams: str
    word_list: str
    notice: str  # the licence notices of the word lists
    punctuated_words: tuple[str, ...]  # from the corrections

    @property
    def table_names(self) -> tuple[str, str, str]:
        return self.lexicon, self.ngrams, self.word_list

    def read_words(self) -> list[str]:
        """Return the words of the training text in their original spelling, most frequent first."""
        words = self.store.read_table(self.lexicon, ["word"])["word"].to_pylist()
        return list(dict.fromkeys([*words, *self.punctuated_words]))

    def load(self) -> Vocabulary:
        return _load_vocabulary(self)

    def write_notice(self, directory: Path) -> None:
        if self.notice:
            (directory / NOTICE_FILENAME).write_text(self.notice, "utf-8")


@lru_cache(maxsize=1)
def _load_vocabulary(stored: StoredVocabulary) -> Vocabulary:
    return Vocabulary.from_tables(*map(stored.store.read_table, stored.table_names))


def build_lexicon(
    runtime: Runtime, word_list: WordListNames, dataset: Dataset, ngrams: str
) -> StoredVocabulary:
    """Count the training words. All counts are stored, so a later run reads only changed shards."""
    store, directory = runtime.store, f"lexicons/{compute_cache_key(_VERSION, dataset.key)}"
    lexicon_name = f"{directory}/words.parquet"
    runtime.record_usage([directory])
    index = IncrementalIndex.find_nearest(
        runtime, compute_cache_key("words", _VERSION), dataset.get_subsets(Split.TRAIN)
    )
    if not store.has_table(lexicon_name):
        if not all(map(store.has_table, index.files)):
            index = index.discard_counts()
        jobs = index.create_jobs(TASK_CHARACTERS)
        missing_jobs = [job for job in jobs if not store.has_table(job[0])]
        runtime.cluster.map("Build the lexicon", partial(_count_words, store), missing_jobs)
        input_names = [*index.files, *(name for name, _ in jobs)]
        total_name = (
            f"{index.directory}/{compute_cache_key(input_names)}" if jobs else input_names[0]
        )
        runtime.cluster.run_task(
            partial(_merge_counts, store, input_names, total_name, lexicon_name)
        )
        index.save([total_name])
    list_inputs = [compute_word_list_digest(word_list)]
    entry_count = sum(len(store.read_table(name, ["action"])) for name in dataset.dictionary_files)
    if entry_count > MAX_SMALL_DICTIONARY_SIZE:  # Only then does the list depend on the n-grams.
        list_inputs.append(ngrams)
    list_name = f"{directory}/list-{compute_cache_key(*list_inputs)}.parquet"
    corrections = dataset.read_corrections()
    if not store.has_table(list_name):
        entries = select_feature_entries(
            dataset.read_dictionary(),
            store.read_table(lexicon_name, ["word"])["word"],
            store.read_table(ngrams, ["ngram"])["ngram"],
        )
        words = _build_word_list(word_list, entries, corrections)
        store.write_table(list_name, words, use_dictionary=False)
    punctuated_words = tuple(extract_punctuated_words(corrections))
    return StoredVocabulary(
        store, lexicon_name, ngrams, list_name, read_license_notice(word_list), punctuated_words
    )


def _build_word_list(
    word_list: WordListNames, entries: Sequence[Entry], corrections: pa.Table
) -> pa.Table:
    """Merge `word_list`, the user's `entries`, and the words of `corrections` that both lack."""
    table = read_word_list(word_list)
    words = pa.array(extract_chinese_words(corrections), pa.string())
    new_words = words.filter(pc.invert(pc.is_in(words, table["word"]))).to_pylist()
    return merge_dictionary(table, [*(Entry(word, "keep") for word in new_words), *entries])


def _count_words(store: Store, job: tuple[str, list[ShardChange]]) -> None:
    """Write the change in each word's count. Words of removed sentences count as negative."""
    name, changes = job
    tables = []
    for sentences, sign in zip(read_added_and_removed(changes), (1, -1), strict=True):
        words, counts = pc.value_counts(extract_gold_words(sentences)).flatten()
        tables.append(pa.table([words, pc.multiply(counts, sign)], schema=LEXICON_SCHEMA))
    store.write_table(name, sum_word_counts(pa.concat_tables(tables)), use_dictionary=False)


def _merge_counts(store: Store, input_names: list[str], total_name: str, lexicon_name: str) -> None:
    """Write the summed counts to `total_name`, and the most frequent words to `lexicon_name`."""
    table = store.read_table(input_names[0])
    for delta in map(store.read_table, input_names[1:]):
        is_changed = pc.is_in(table["word"], delta["word"])
        sums = sum_word_counts(pa.concat_tables([table.filter(is_changed), delta]))
        table = pa.concat_tables(
            [table.filter(pc.invert(is_changed)), sums.filter(pc.field("count") != 0)]
        )
    if total_name not in input_names:
        store.write_table(total_name, table, use_dictionary=False)
    min_count = np.sort(table["count"].to_numpy())[-_MAX_WORDS:][0]
    top_words = table.filter(pc.field("count") >= min_count).sort_by(MOST_FREQUENT_FIRST)
    store.write_table(lexicon_name, top_words[:_MAX_WORDS].combine_chunks(), use_dictionary=False)
