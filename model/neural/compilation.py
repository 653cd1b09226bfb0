"""Compiling a network's training forward pass with `torch.compile`, checked against eager mode.

A network names regions to compile. Its identical layers then share one compiled graph, so twelve
layers need only one compilation.
"""

import logging

import torch
from torch import Tensor, nn

from .devices import Batch, enable_mixed_precision, get_shapes
from .dropout import disable_dropout
from .network import Network

_logger = logging.getLogger(__name__)
# Fused kernels round bf16 values at other points than eager kernels do.
_LOSS_TOLERANCE = 0.02


class CompiledNetwork:
    """Calls a network with its regions compiled for the shapes of one batch.

    Direct calls of the network stay uncompiled, and so does the rare batch with other shapes.
    """

    def __init__(self, network: Network, batch: Batch, backend: str) -> None:
        # Graphs of this process's earlier trainings would count towards the recompilation limit.
        torch.compiler.reset()
        self._network, self._shapes = network, get_shapes(batch)
        self._regions = [
            (module, name, self._compile_method(module, name, backend))
            for module, name in network.get_compilable_regions()
        ]

    @staticmethod
    def _compile_method(module: nn.Module, name: str, backend: str) -> object:
        return torch.compile(getattr(module, name), backend=backend, fullgraph=True, dynamic=False)

    def __call__(self, batch: Batch) -> Tensor:
        if get_shapes(batch) != self._shapes:
            return self._network(batch)
        for module, name, compiled_method in self._regions:
            setattr(module, name, compiled_method)
        try:
            return self._network(batch)
        finally:
            for module, name, _ in self._regions:
                delattr(module, name)


def compile_network(
    network: Network, batch: Batch, precision: str, backend: str
) -> CompiledNetwork | None:
    """Compile the forward and backward passes on `batch`, without changing the weights.

    If compiling fails or the loss differs from the uncompiled loss, log why and return None.
    """
    with torch.no_grad(), enable_mixed_precision(network.device, precision):
        expected_loss = network.eval()(batch).item()
    network.train()
    try:
        compiled = CompiledNetwork(network, batch, backend)
        with disable_dropout(network):
            with enable_mixed_precision(network.device, precision):
                loss = compiled(batch)
            loss.backward()
    # Dynamo, Inductor, Triton and the C compiler raise errors of unrelated classes.
    except Exception as error:
        _logger.warning("Training uncompiled, because torch.compile failed: %.500s", error)
        return None
    finally:
        network.zero_grad()
    if not abs(loss.item() - expected_loss) <= _LOSS_TOLERANCE * max(expected_loss, 0.01):
        _logger.warning(
            "Training uncompiled, because the first batch's loss is %.5f compiled and %.5f "
            "uncompiled",
            loss.item(),
            expected_loss,
        )
        return None
    return compiled
