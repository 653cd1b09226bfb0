"""The gated graph layer (the paper's equations 4 to 6)."""

import torch
from torch import Tensor, nn

from ..graph.dgl_import import import_dgl
from ..neural.devices import Batch
from .collation import EDGE_TYPE_COUNT


def aggregate_messages(messages: Tensor, graph: Batch, backend: str) -> Tensor:
    """Return each node's weighted sum of the messages sent to it."""
    senders, receivers, norms = graph["senders"], graph["receivers"], graph["norms"]
    node_count = len(graph["first_edges"]) - 1
    if backend == "dgl":
        dgl = import_dgl()
        sizes = {"message": len(messages), "node": node_count}
        block = dgl.heterograph({("message", "to", "node"): (senders, receivers)}, sizes)
        return dgl.ops.u_mul_e_sum(block, messages, norms[:, None])
    if torch.compiler.is_compiling():
        # The compiler can fuse this with the gates. Uncompiled, it stores a vector for each edge.
        weighted = messages.index_select(0, senders) * norms[:, None]
        return weighted.new_zeros(node_count, messages.shape[1]).index_add(0, receivers, weighted)
    # A sparse product by rows, without the sorting that torch.sparse does in each backward pass.
    return nn.functional.embedding_bag(
        senders, messages, graph["first_edges"][:-1], mode="sum", per_sample_weights=norms
    )


class GatedLayer(nn.Module):
    def __init__(self, width: int, backend: str = "torch") -> None:
        super().__init__()
        self.backend = backend
        self.matrices = nn.Linear(width, EDGE_TYPE_COUNT * width, bias=False)
        self.gates = nn.Linear(width, EDGE_TYPE_COUNT)
        nn.init.normal_(self.matrices.weight, std=2 * width**-0.5)

    def forward(self, nodes: Tensor, graph: Batch) -> Tensor:
        # [nodes, types, width]
        messages = self.matrices(nodes).unflatten(1, (EDGE_TYPE_COUNT, -1))
        gated = messages * self.gates(nodes).sigmoid()[..., None]
        return aggregate_messages(gated.flatten(0, 1).float(), graph, self.backend).relu()
