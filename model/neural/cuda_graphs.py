"""A training step that is recorded as CUDA graphs, so that Python launches no single kernels."""

import logging
import warnings
from typing import NamedTuple

import torch
from torch import Tensor

from .devices import Batch, get_shapes
from .network import Network
from .settings import OptimizationSettings
from .step import TrainingStep

_logger = logging.getLogger(__name__)


class _Recording(NamedTuple):
    inputs: Batch
    gradient_graph: torch.cuda.CUDAGraph
    update_graph: torch.cuda.CUDAGraph
    loss: Tensor


class GraphedTrainingStep(TrainingStep):
    """Runs the first batch of each shape normally, records the second, and replays it from then on.

    The first batch creates what a recording must not: compiled kernels, library workspaces and the
    optimizer's moments. All recordings share one memory pool, as only one runs at a time.
    """

    def __init__(
        self, network: Network, settings: OptimizationSettings, compile_backend: str | None = None
    ) -> None:
        super().__init__(network, settings, compile_backend)
        for group in self.optimizer.param_groups:
            group["capturable"] = True
        self._recordings: dict[tuple[torch.Size, ...], _Recording | None] = {}
        self._memory_pool = torch.cuda.graph_pool_handle()
        self._capture_stream = torch.cuda.Stream(self.device)
        self._can_record = True

    @property
    def recording_count(self) -> int:
        return sum(recording is not None for recording in self._recordings.values())

    def _execute(self, batch: Batch) -> Tensor:
        shapes = get_shapes(batch)
        recording = self._recordings.get(shapes)
        if recording is None and shapes in self._recordings and self._can_record:
            recording = self._record(batch)
        self._recordings[shapes] = recording
        if recording is None:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "This instance was constructed with capturable")
                return super()._execute(batch)
        for name, tensor in batch.items():
            recording.inputs[name].copy_(tensor)
        recording.gradient_graph.replay()
        self.reduce_gradients()
        recording.update_graph.replay()
        return recording.loss.clone()

    def _record(self, batch: Batch) -> _Recording | None:
        gradient_graph, update_graph = torch.cuda.CUDAGraph(), torch.cuda.CUDAGraph()
        stream = torch.cuda.current_stream(self.device)
        generator = torch.cuda.default_generators[self.device.index]
        generator_state = generator.clone_state()
        try:
            with self._capture(gradient_graph):
                loss = self.compute_gradients(batch)
            with self._capture(update_graph):
                self.update_weights()
        except RuntimeError as error:
            _logger.warning("Training without CUDA graphs, because capture failed: %.500s", error)
            self._can_record = False
            self._recordings.clear()  # they read the generator state that is replaced below
            # A failed capture restores neither the stream nor the generator's normal mode.
            torch.cuda.set_stream(stream)
            generator.graphsafe_set_state(generator_state)
            self.optimizer.zero_grad()
            return None
        return _Recording(batch, gradient_graph, update_graph, loss)

    def _capture(self, graph: torch.cuda.CUDAGraph) -> torch.cuda.graph:
        # The default error mode would also forbid the copies of the checkpoint thread.
        return torch.cuda.graph(
            graph, self._memory_pool, self._capture_stream, capture_error_mode="thread_local"
        )
