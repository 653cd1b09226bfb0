"""Tiny networks and their graphs, for tests that also run on a GPU host without Ray."""

import random
from collections import Counter
from functools import cache

import pyarrow as pa
import torch

from cwsflow.conf.loading import load_settings
from cwsflow.model.catalog import CATALOG
from cwsflow.model.graph.building import build_graphs
from cwsflow.model.graph.parse import Parse, build_parse_table
from cwsflow.model.graph.spans import add_usage_columns
from cwsflow.model.lexicon.accessor_variety import count_ngrams_in_text
from cwsflow.model.lexicon.settings import NgramSettings
from cwsflow.model.lexicon.vocabulary import LEXICON_SCHEMA, Vocabulary
from cwsflow.model.text.sentences import split_labeled_sentences
from cwsflow.model.text.tables import build_sentence_table, get_sentence_lengths

_CLAUSES = [
    "我们 在 图书馆 研究 生命 起源",
    "他 去 武汉市 参观 长江 大桥",
    "工程师 修理 了 计算机",
    "学生 喜欢 喝 茶",
    "好",
]
_rng = random.Random(0)
# Sentences of 2 to about 100 characters, so that batches have rows of different content.
LINES = [
    f"{' ， '.join(_rng.choices(_CLAUSES, k=_rng.choice([1, 1, 2, 2, 3, 9])))} 。".split()
    for _ in range(240)
]


@cache
def create_vocabulary():
    counts = Counter(word for words in LINES for word in words)
    lexicon = pa.table([list(counts), list(counts.values())], schema=LEXICON_SCHEMA)
    ngrams = count_ngrams_in_text(["\n".join(map("".join, LINES))], NgramSettings(min_count=2))
    table = build_sentence_table(split_labeled_sentences(LINES), is_labeled=True)
    return Vocabulary.from_tables(lexicon, ngrams).with_usage(table)


@cache
def create_graphs():
    """Each parse is a chain of two-character words."""
    table = build_sentence_table(split_labeled_sentences(LINES), is_labeled=True)
    vocabulary = create_vocabulary()
    parses = [
        Parse(
            [*range(0, length, 2)], [*range(2, length, 2), length], [*range(-1, (length - 1) // 2)]
        )
        for length in get_sentence_lengths(table).tolist()
    ]
    return add_usage_columns(build_graphs(table, build_parse_table(parses), vocabulary), vocabulary)


def create_network(name, *overrides):
    """Return a seeded network of the smoke preset, in evaluation mode."""
    torch.manual_seed(0)
    overrides = [f"{name}.{override}" for override in ("train.batch_characters=512", *overrides)]
    settings = load_settings("smoke", overrides=overrides).get_model_settings(name)
    return CATALOG[name].model_class.create_network(settings, create_vocabulary()).eval()
