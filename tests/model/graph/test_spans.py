"""The input features of word and n-gram spans."""

import pyarrow as pa
from support import make_corpus, make_graphs, make_sentence_table, make_vocabulary

from cwsflow.model.graph.building import get_character_offsets
from cwsflow.model.graph.spans import add_usage_columns, build_span_features
from cwsflow.model.lexicon.word_list import WORD_LIST_SCHEMA


def test_a_word_that_occurs_in_one_fold_is_masked_unless_the_word_list_has_it():
    lines = [*make_corpus(40), *[["小凡", "研究", "青云"]] * 2]
    word_list = pa.table([["青云", "凡研"], [1, 1], [0, 0]], schema=WORD_LIST_SCHEMA)
    vocabulary = make_vocabulary(lines, word_list).with_usage(make_sentence_table(lines))

    def get_lexicon_flags(fold_characters):
        graph = add_usage_columns(
            make_graphs(lines[::-1], vocabulary), vocabulary, fold_characters
        )[:1]
        spans = build_span_features(
            graph, get_character_offsets(graph), vocabulary, None, 0, ngram_fraction=0
        )
        words = vocabulary.words.take(spans.matches.entries).to_strings()
        return dict(zip(words, spans.word_ids > 0, strict=True))

    assert get_lexicon_flags(0) == {"小凡": True, "凡研": False, "研究": True, "青云": True}
    assert get_lexicon_flags(100) == {"凡研": False, "研究": True, "青云": False}
