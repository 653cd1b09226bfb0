"""A corpus as graphs in memory, for the benchmarks that call the training loop themselves."""

from collections import Counter
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa

from cwsflow.conf.settings import Settings
from cwsflow.model.graph.building import build_graphs
from cwsflow.model.graph.parse import Parser, build_parse_table
from cwsflow.model.graph.spans import add_usage_columns
from cwsflow.model.lexicon.accessor_variety import count_ngrams_in_text
from cwsflow.model.lexicon.usage import compute_fold_size
from cwsflow.model.lexicon.vocabulary import LEXICON_SCHEMA, Vocabulary
from cwsflow.model.lexicon.word_list import read_word_list
from cwsflow.model.text.folding import fold_text
from cwsflow.model.text.tables import get_sentence_lengths, table_to_sentences
from cwsflow.tasks.data.dataset import HeldOutPercentages, Split, sample_fraction
from cwsflow.tasks.data.ingest import read_sentence_tables
from cwsflow.tasks.data.split import assign_splits


@dataclass(frozen=True)
class PreparedData:
    train: pa.Table
    dev: pa.Table
    vocabulary: Vocabulary
    words: list[str]


def prepare_data(
    train_path: Path, test_path: Path, settings: Settings, parser: Parser
) -> PreparedData:
    tables = [
        pa.concat_tables(read_sentence_tables(path, "labelled", settings.reading))
        for path in (train_path, test_path)
    ]
    table = pa.concat_tables(tables)
    roles = np.repeat([Split.TRAIN, Split.TEST], [len(sentences) for sentences in tables])
    percentages = HeldOutPercentages(settings.splits.dev_percent, 0)
    splits, _ = assign_splits(table["id"].to_numpy(), roles, percentages, roles, roles)
    train, dev = (table.filter(splits == split) for split in (Split.TRAIN, Split.DEV))
    counts = Counter(chain.from_iterable(table_to_sentences(train).to_word_lists()))
    text = fold_text("\n".join(train["text"].to_pylist()))
    vocabulary = Vocabulary.from_tables(
        pa.table([list(counts), list(counts.values())], schema=LEXICON_SCHEMA),
        count_ngrams_in_text([text], settings.ngrams),
        read_word_list(settings.word_list),
    ).with_usage(train)
    train, dev = (
        build_graphs(
            sentences, build_parse_table(parser.parse(sentences["text"].to_pylist())), vocabulary
        )
        for sentences in (train, dev)
    )
    train = add_usage_columns(
        train, vocabulary, compute_fold_size(int(get_sentence_lengths(train).sum()))
    )
    return PreparedData(train, dev, vocabulary, list(counts))


def limit_characters(table: pa.Table, max_characters: int | None) -> pa.Table:
    return (
        sample_fraction(table, max_characters / get_sentence_lengths(table).sum())
        if max_characters
        else table
    )
