"""Generated text and untrained encoders, so that the GPU benchmarks need no download."""

from collections import Counter

import numpy as np
import pyarrow as pa

from cwsflow.model.graph.building import build_graphs
from cwsflow.model.graph.parse import Parse, build_parse_table
from cwsflow.model.graph.spans import add_usage_columns
from cwsflow.model.lexicon.accessor_variety import count_ngrams_in_text
from cwsflow.model.lexicon.settings import NgramSettings
from cwsflow.model.lexicon.vocabulary import LEXICON_SCHEMA, Vocabulary
from cwsflow.model.neural.encoder import Encoder
from cwsflow.model.text.packing import lengths_to_offsets
from cwsflow.model.text.sentences import split_labeled_sentences
from cwsflow.model.text.tables import build_sentence_table, get_sentence_lengths


def generate_graphs(sentence_count: int = 10_000) -> tuple[pa.Table, Vocabulary]:
    """Return sentences with the lengths and word frequencies of news, and chains as parses."""
    rng = np.random.default_rng(0)
    word_lengths = rng.choice([1, 2, 3, 4], 30_000, p=[0.2, 0.6, 0.12, 0.08])
    word_lengths[:30] = 1
    words = ["".join(map(chr, 0x4E00 + rng.integers(3000, size=size))) for size in word_lengths]
    weights = 1 / np.arange(2, len(words) + 2)
    offsets = lengths_to_offsets(rng.gamma(2.5, 11, sentence_count).astype(int).clip(1, 100))
    word_ids = rng.choice(len(words), offsets[-1], p=weights / weights.sum())
    lines = [[words[index] for index in line] for line in np.split(word_ids, offsets[1:-1])]
    counts, text = Counter(word for line in lines for word in line), "\n".join(map("".join, lines))
    lexicon = pa.table([list(counts), list(counts.values())], schema=LEXICON_SCHEMA)
    table = build_sentence_table(split_labeled_sentences(lines), is_labeled=True)
    ngrams = count_ngrams_in_text([text], NgramSettings())
    vocabulary = Vocabulary.from_tables(lexicon, ngrams).with_usage(table)
    parses = [
        Parse(starts, [*starts[1:], length], list(range(-1, len(starts) - 1)))
        for starts, length in zip(
            table["starts"].to_pylist(), get_sentence_lengths(table), strict=True
        )
    ]
    graphs = build_graphs(table, build_parse_table(parses), vocabulary)
    return add_usage_columns(graphs, vocabulary), vocabulary


def create_encoder(layer_count: int) -> Encoder:
    """Return an untrained encoder with the shape and the frozen embeddings of bert-base-chinese."""
    config = {"model_type": "bert", "vocab_size": 21128, "num_hidden_layers": layer_count}
    encoder = Encoder.from_config(config | {"attention_probs_dropout_prob": 0.0})
    encoder.transformer.get_input_embeddings().requires_grad_(False)
    return encoder
