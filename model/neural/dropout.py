"""Dropout that can be disabled in training mode, so that two losses can be compared."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn


class Dropout(nn.Dropout):
    """Dropout that compiled code can skip without being compiled again."""

    enabled_flag: Tensor

    def __init__(self, probability: float) -> None:
        super().__init__(probability)
        # Compiled code reads the buffer, since it would recompile for another Python value.
        self.register_buffer("enabled_flag", torch.tensor(True), persistent=False)
        self._is_enabled = True

    def set_enabled(self, is_enabled: bool) -> None:
        self._is_enabled = is_enabled
        self.enabled_flag.fill_(is_enabled)

    def forward(self, vectors: Tensor) -> Tensor:
        if torch.compiler.is_compiling():
            output = nn.functional.dropout(vectors, self.p, self.training)
            return torch.where(self.enabled_flag, output, vectors)
        return nn.functional.dropout(vectors, self.p, self.training and self._is_enabled)


def replace_dropout_layers(module: nn.Module) -> None:
    """Replace every `nn.Dropout` inside a library's module with `Dropout`."""
    for name, child in list(module.named_modules()):
        if type(child) is nn.Dropout:
            module.set_submodule(name, Dropout(child.p))


@contextmanager
def disable_dropout(module: nn.Module) -> Iterator[None]:
    """Skip dropout without evaluation mode, which would be another compiled graph."""
    layers = [layer for layer in module.modules() if isinstance(layer, Dropout)]
    for layer in layers:
        layer.set_enabled(False)
    try:
        yield
    finally:
        for layer in layers:
            layer.set_enabled(True)
