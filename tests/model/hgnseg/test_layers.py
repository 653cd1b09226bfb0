"""HGNSeg's gated graph convolution."""

import numpy as np
import torch

from cwsflow.model.graph.edges import EDGE_TYPES, Edges
from cwsflow.model.hgnseg.collation import build_adjacency
from cwsflow.model.hgnseg.layers import GatedLayer
from cwsflow.model.neural.devices import move_to_device


def make_random_graph(node_count=9):
    rng = np.random.default_rng(0)
    matrices = {name: rng.random((node_count, node_count)) < 0.2 for name in EDGE_TYPES[1:]}
    edges = {name: Edges(*np.nonzero(matrix.T)) for name, matrix in matrices.items()}
    return {"self": np.eye(node_count), **matrices}, move_to_device(
        build_adjacency(edges, node_count, 99), torch.device("cpu")
    )


def test_the_gated_layer_matches_equation_6_of_the_paper():
    torch.manual_seed(0)
    matrices, graph = make_random_graph()
    layer, nodes = GatedLayer(4), torch.randn(9, 4)
    dense = {name: torch.tensor(matrix).float() for name, matrix in matrices.items()}
    scaling = torch.diag(sum(dense.values()).sum(1) ** -0.5)
    total = 0
    for index, name in enumerate(EDGE_TYPES):
        weight = layer.matrices.weight[4 * index : 4 * index + 4].T
        gate = torch.sigmoid(nodes @ layer.gates.weight[index] + layer.gates.bias[index])
        total = total + scaling @ dense[name] @ scaling @ torch.diag(gate) @ nodes @ weight
    torch.testing.assert_close(layer(nodes, graph), total.relu())


def test_dgl_and_torch_agree_forward_and_backward():
    results = []
    for backend in ("torch", "dgl"):
        torch.manual_seed(0)
        layer, nodes = GatedLayer(4, backend), torch.randn(9, 4, requires_grad=True)
        output = layer(nodes, make_random_graph()[1])
        output.square().sum().backward()
        results.append([output, nodes.grad, layer.matrices.weight.grad])
    torch.testing.assert_close(*results)
