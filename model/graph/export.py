"""Convert graph shards to DGL or PyTorch Geometric graphs, for users' own models."""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from ..text.tables import pack_folded_text
from .building import SPAN_KINDS, get_character_offsets, get_span_matches
from .dgl_import import import_dgl
from .edges import Edges, build_character_edges, build_span_edges
from .pyg_import import import_pyg


class _NodeFeature(NamedTuple):
    name: str
    values: np.ndarray


def heterograph(graphs: pa.Table) -> Any:
    """Convert rows of a graph shard to one DGL graph.

    Nodes of type `char` have the feature `code`. Nodes of types `word` and `ngram` have `id`.
    """
    dgl = import_dgl()
    import torch

    features, relations = _collect_nodes_and_edges(graphs)
    graph = dgl.heterograph(
        {relation: tuple(map(torch.as_tensor, edges)) for relation, edges in relations.items()},
        {node_type: len(feature.values) for node_type, feature in features.items()},
    )
    for node_type, feature in features.items():
        graph.nodes[node_type].data[feature.name] = torch.tensor(feature.values)
    return graph


def to_pyg(graphs: pa.Table) -> Any:
    """Convert rows of a graph shard to one `HeteroData`, with the same content as `heterograph`."""
    pyg = import_pyg()
    import torch

    features, relations = _collect_nodes_and_edges(graphs)
    graph = pyg.data.HeteroData()
    for node_type, feature in features.items():
        graph[node_type].num_nodes = len(feature.values)
        graph[node_type][feature.name] = torch.tensor(feature.values, dtype=torch.int64)
    for relation, edges in relations.items():
        graph[relation].edge_index = torch.as_tensor(np.stack(edges), dtype=torch.int64)
    return graph


def _collect_nodes_and_edges(
    graphs: pa.Table,
) -> tuple[dict[str, _NodeFeature], dict[tuple[str, str, str], Edges]]:
    """Return the feature of each node type, and the edges of each (source, name, target) type."""
    offsets = get_character_offsets(graphs)
    features = {"char": _NodeFeature("code", pack_folded_text(graphs).codes.astype(np.int64))}
    relations = {
        ("char", name, "char"): edges
        for name, edges in build_character_edges(graphs, offsets).items()
    }
    for kind in SPAN_KINDS:
        if f"{kind}_start" in graphs.column_names:
            spans = get_span_matches(graphs, kind, offsets)
            features[kind] = _NodeFeature("id", spans.entries)
            relations |= {
                (kind, name, "char"): edges for name, edges in build_span_edges(spans).items()
            }
    return features, relations
