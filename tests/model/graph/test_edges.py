"""The edges of sentence graphs."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from support import make_sentence_table

from cwsflow.model.graph.building import build_graphs, get_character_offsets, get_span_matches
from cwsflow.model.graph.edges import build_character_edges, build_span_edges
from cwsflow.model.graph.export import heterograph
from cwsflow.model.graph.parse import Parse, build_parse_table
from cwsflow.model.lexicon.accessor_variety import NGRAM_SCHEMA
from cwsflow.model.lexicon.vocabulary import LEXICON_SCHEMA, Vocabulary

TEXT = "武汉市长江大桥"
WORDS = ["武汉", "武汉市", "市长", "长江", "大桥", "桥", "北京"]


def make_example_graphs(sentence_count=1):
    vocabulary = Vocabulary.from_tables(
        pa.table([WORDS, [1] * len(WORDS)], schema=LEXICON_SCHEMA),
        pa.table([["长江大桥"], [5], [2], [2], [2]], schema=NGRAM_SCHEMA),
    )
    parses = build_parse_table([Parse([0, 3, 5], [3, 5, 7], [2, 2, -1])] * sentence_count)
    return build_graphs(
        make_sentence_table([["武汉市", "长江", "大桥"]] * sentence_count), parses, vocabulary
    )


def test_the_example_graph_has_the_expected_edges():
    graphs = make_example_graphs()
    offsets = get_character_offsets(graphs)
    actual = {
        name: sorted(TEXT[source] + TEXT[target] for source, target in zip(*edges, strict=True))
        for name, edges in build_character_edges(graphs, offsets).items()
    }
    for kind in ("word", "ngram"):
        spans = get_span_matches(graphs, kind, offsets)
        nodes = [
            TEXT[start : start + length]
            for start, length in zip(spans.starts, spans.lengths, strict=True)
        ]
        for name, edges in build_span_edges(spans).items():
            actual[kind, name] = [
                f"{nodes[source]}>{TEXT[target]}" for source, target in zip(*edges, strict=True)
            ]
    out_edges = ["大武", "大汉", "大市", "大长", "大江", "桥武", "桥汉", "桥市", "桥长", "桥江"]
    assert actual == {
        "next": sorted(["武汉", "汉市", "市长", "长江", "江大", "大桥"]),
        "out": sorted(out_edges),
        "in": sorted(pair[::-1] for pair in out_edges),
        ("word", "begin"): ["武汉>武", "武汉市>武", "市长>市", "长江>长", "大桥>大"],
        ("word", "end"): ["武汉>汉", "武汉市>市", "市长>长", "长江>江", "大桥>桥"],
        ("ngram", "begin"): ["长江大桥>长"],
        ("ngram", "end"): ["长江大桥>桥"],
    }


def test_a_batch_concatenates_the_edges_of_its_sentences():
    single_edges, batch_edges = (
        build_character_edges(graphs, get_character_offsets(graphs))
        for graphs in (make_example_graphs(), make_example_graphs(2))
    )
    for name, edges in single_edges.items():
        assert np.array_equal(
            batch_edges[name], np.c_[np.array(edges), np.array(edges) + len(TEXT)]
        )


def test_a_shard_reads_back_as_a_heterograph(tmp_path):
    pq.write_table(make_example_graphs(2), tmp_path / "shard.parquet")
    graph = heterograph(pq.read_table(tmp_path / "shard.parquet"))
    assert [graph.num_nodes(kind) for kind in ("char", "word", "ngram")] == [14, 10, 2]
    assert graph.num_edges(("char", "out", "char")) == 20
    assert graph.edges(etype=("ngram", "end", "char"))[1].tolist() == [6, 13]
