"""Graph shards as DGL and PyTorch Geometric graphs."""

import shlex
import sys

import pyarrow as pa
import pytest
import torch
from support import make_sentence_table

from cwsflow.model.errors import InputError
from cwsflow.model.graph import heterograph, import_pyg, to_pyg
from cwsflow.model.graph.building import build_graphs
from cwsflow.model.graph.parse import Parse, build_parse_table
from cwsflow.model.lexicon.accessor_variety import NGRAM_SCHEMA
from cwsflow.model.lexicon.vocabulary import LEXICON_SCHEMA, Vocabulary


@pytest.fixture(scope="module")
def graphs() -> pa.Table:
    vocabulary = Vocabulary.from_tables(
        pa.table([["武汉", "市长", "大桥"], [1, 1, 1]], schema=LEXICON_SCHEMA),
        pa.table([["长江大桥"], [5], [2], [2], [2]], schema=NGRAM_SCHEMA),
    )
    parses = build_parse_table([Parse([0, 3, 5], [3, 5, 7], [2, 2, -1])] * 2)
    return build_graphs(make_sentence_table([["武汉市", "长江", "大桥"]] * 2), parses, vocabulary)


def test_to_pyg_offsets_the_nodes_of_each_sentence(graphs):
    graph = to_pyg(graphs)
    assert graph.validate()
    assert graph.num_nodes_dict == {"char": 14, "word": 6, "ngram": 2}
    assert "".join(map(chr, graph["char"].code)) == "武汉市长江大桥" * 2
    assert graph["ngram", "end", "char"].edge_index.tolist() == [[0, 1], [6, 13]]
    assert graph["word", "begin", "char"].edge_index[1].tolist() == [0, 2, 5, 7, 9, 12]


def test_a_pyg_layer_passes_messages_over_the_graph(graphs):
    graph, relation = to_pyg(graphs), ("ngram", "end", "char")
    layer = import_pyg().nn.SimpleConv()
    received = layer((torch.ones(2, 1), torch.zeros(14, 1)), graph[relation].edge_index)
    assert received.flatten().nonzero().flatten().tolist() == [6, 13]


def test_import_pyg_removes_its_replacement_for_torch_jit_script(monkeypatch):
    monkeypatch.delattr(torch.jit, "script", raising=False)
    import_pyg()
    assert not hasattr(torch.jit, "script")


@pytest.mark.parametrize("row_count", [0, 1, 2])
def test_dgl_and_pyg_graphs_have_the_same_nodes_and_edges(graphs, row_count):
    rows = graphs.slice(0, row_count)
    dgl_graph, pyg_graph = heterograph(rows), to_pyg(rows)
    assert set(dgl_graph.canonical_etypes) == set(pyg_graph.edge_types)
    for relation in pyg_graph.edge_types:
        expected = torch.stack(dgl_graph.edges(etype=relation))
        assert pyg_graph[relation].edge_index.tolist() == expected.tolist()
    for node_type, name in {"char": "code", "word": "id", "ngram": "id"}.items():
        assert pyg_graph[node_type][name].tolist() == dgl_graph.nodes[node_type].data[name].tolist()


def test_without_dgl_the_error_names_a_command_for_this_interpreter(graphs, monkeypatch):
    monkeypatch.setitem(sys.modules, "dgl", None)
    with pytest.raises(InputError) as raised:
        heterograph(graphs)
    command = shlex.split(str(raised.value).rpartition("Install it with: ")[2])
    assert command[:4] == [sys.executable, "-m", "pip", "install"]
    assert command[command.index("--target") + 1] in sys.path


def test_without_pyg_the_error_names_the_package(graphs, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch_geometric", None)
    with pytest.raises(InputError, match="pip install torch-geometric"):
        to_pyg(graphs)
