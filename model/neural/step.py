"""One optimisation step: forward and backward pass, gradient averaging, and the update."""

from collections.abc import Callable
from typing import Any

import torch
import torch.distributed as distributed
from torch import Tensor, nn

from .compilation import compile_network
from .devices import Batch, enable_mixed_precision, move_to_device
from .layout import Arrays
from .network import Network
from .settings import OptimizationSettings

_MAX_GRADIENT_NORM = 1.0


def get_rank_and_world_size() -> tuple[int, int]:
    if not distributed.is_initialized():
        return 0, 1
    return distributed.get_rank(), distributed.get_world_size()


class TrainingStep:
    """Updates a network from one batch at a time, in one process or as one rank of a group.

    Gradients are averaged by one all-reduce between `compute_gradients` and `update_weights`,
    with the result of `DistributedDataParallel`. That keeps communication out of CUDA graphs.
    With a `compile_backend`, the first batch compiles the network.
    """

    def __init__(
        self, network: Network, settings: OptimizationSettings, compile_backend: str | None = None
    ) -> None:
        self.network, self.device = network, network.device
        self._precision, self._compile_backend = settings.precision, compile_backend
        self._compute_loss: Callable[[Batch], Tensor] = network
        self._parameters = [value for value in network.parameters() if value.requires_grad]
        self._peak_rates = settings.encoder_learning_rate, settings.learning_rate
        encoder_parameters = set(network.get_encoder_parameters())
        groups = [
            {
                "params": [
                    parameter
                    for parameter in self._parameters
                    if (parameter in encoder_parameters) == is_encoder
                ],
                # A tensor, so that a CUDA graph reads the current rate.
                "lr": torch.zeros((), device=self.device),
            }
            for is_encoder in (True, False)
        ]
        self.optimizer = torch.optim.AdamW(groups, betas=(0.9, 0.98), fused=True)
        self._world_size = get_rank_and_world_size()[1]
        if self._world_size > 1:
            self._sizes = [parameter.numel() for parameter in self._parameters]
            self._flat_gradients = torch.zeros(sum(self._sizes), device=self.device)
            for value in network.state_dict().values():
                distributed.broadcast(value, 0)

    @property
    def is_compiled(self) -> bool:
        return self._compute_loss is not self.network

    def load_optimizer_state(self, state: dict[str, Any]) -> None:
        """Restore the moments. The stored options may be those of another device."""
        rates = [group["lr"] for group in self.optimizer.param_groups]
        self.optimizer.load_state_dict(self.optimizer.state_dict() | {"state": state["state"]})
        for group, rate in zip(self.optimizer.param_groups, rates, strict=True):
            group["lr"] = rate

    def run(self, arrays: Arrays, rate_factor: float, seed: int) -> Tensor:
        """Take one step. The loss stays on the device, since reading it would wait for a GPU."""
        batch = move_to_device(arrays, self.device)
        if not self.network.training:
            self.network.train()
        if backend := self._compile_backend:
            self._compile_backend = None
            compiled = compile_network(self.network, batch, self._precision, backend)
            self._compute_loss = compiled or self.network
        for group, peak_rate in zip(self.optimizer.param_groups, self._peak_rates, strict=True):
            group["lr"].fill_(peak_rate * rate_factor)
        if self.device.type == "cuda":
            torch.cuda.default_generators[self.device.index].manual_seed(seed)
        else:
            torch.default_generator.manual_seed(seed)
        return self._execute(batch)

    def _execute(self, batch: Batch) -> Tensor:
        loss = self.compute_gradients(batch)
        self.reduce_gradients()
        self.update_weights()
        return loss

    def compute_gradients(self, batch: Batch) -> Tensor:
        with enable_mixed_precision(self.device, self._precision):
            loss = self._compute_loss(batch)
        loss.backward()
        if self._world_size > 1:
            gradients: list[Any] = [parameter.grad for parameter in self._parameters]
            torch.cat([gradient.flatten() for gradient in gradients], out=self._flat_gradients)
            self._flat_gradients /= self._world_size
            views = self._flat_gradients.split(self._sizes)
            for parameter, view in zip(self._parameters, views, strict=True):
                parameter.grad = view.view_as(parameter)
        return loss.detach()

    def reduce_gradients(self) -> None:
        if self._world_size > 1:
            distributed.all_reduce(self._flat_gradients)

    def update_weights(self) -> None:
        nn.utils.clip_grad_norm_(self._parameters, _MAX_GRADIENT_NORM, foreach=True)
        self.optimizer.step()
        self.optimizer.zero_grad()
