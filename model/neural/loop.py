"""The training loop: one process, or one rank of a process group that is already set up."""

import math
from collections.abc import Callable
from contextlib import closing, nullcontext
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..errors import InputError
from .attention import disable_cudnn_attention
from .batching import BatchPlanner
from .checkpoints import BackgroundWriter, Snapshot, map_tensors
from .cuda_graphs import GraphedTrainingStep
from .devices import enable_mixed_precision
from .examples import Examples
from .loading import BatchStream, prefetch_batches
from .network import Network
from .settings import OptimizationSettings
from .step import TrainingStep, get_rank_and_world_size

_WARM_UP_FRACTION = 0.06
_REPORT_COUNT = 100
# A smaller difference in dev F1 is noise, and a later checkpoint has had a lower learning rate.
_DEV_F1_TOLERANCE = 0.1
_MIN_COMPILED_STEP_COUNT = 1000  # a short training, such as an update, ends sooner uncompiled
MAX_COLLATION_PROCESS_COUNT = 3  # each holds its own copy of the pool of sentences

# Everything that a stopped run needs. Plain values and tensors, so it loads without pickle code.
Checkpoint = dict[str, Any]


@dataclass
class History:
    """The progress of a training. The curves are [step, value] pairs."""

    step: int = 0
    character_count: int = 0
    progress: float = 0.0
    loss_curve: list[tuple[int, float]] = field(default_factory=list)
    dev_curve: list[tuple[int, float]] = field(default_factory=list)

    def to_dict(self) -> dict[str, Any]:
        return {
            "step": self.step,
            "characters": self.character_count,
            "done": self.progress,
            "loss": self.loss_curve.copy(),
            "dev": self.dev_curve.copy(),
        }

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> "History":
        curves = list(stored["loss"]), list(stored["dev"])
        return cls(stored["step"], stored["characters"], stored["done"], *curves)


@dataclass(frozen=True)
class Acceleration:
    """How steps are executed. None of these options changes what is computed for a batch."""

    has_fixed_shapes: bool = False
    use_cuda_graphs: bool = False
    compile_backend: str | None = None
    collation_process_count: int = 0

    @classmethod
    def from_network(cls, network: Network, step_count: float = math.inf) -> "Acceleration":
        """Return the options for the network's device and about `step_count` training steps."""
        if network.device.type != "cuda":
            return cls()
        is_fixed = network.collator.can_fix_shapes
        should_compile = step_count >= _MIN_COMPILED_STEP_COUNT and network.get_compilable_regions()
        backend = "inductor" if should_compile else None
        spare_core_count = torch.get_num_threads() - 1
        process_count = min(max(spare_core_count, 1), MAX_COLLATION_PROCESS_COUNT)
        return cls(is_fixed, is_fixed, backend, process_count)

    def create_step(self, network: Network, settings: OptimizationSettings) -> TrainingStep:
        step_class = GraphedTrainingStep if self.use_cuda_graphs else TrainingStep
        return step_class(network, settings, self.compile_backend)

    def create_planner(self, network: Network, settings: OptimizationSettings) -> BatchPlanner:
        is_gpu = network.device.type == "cuda"
        return BatchPlanner.from_collator(
            network.collator, settings.batch_characters, is_gpu, self.has_fixed_shapes
        )


def train_network(
    network: Network,
    examples: Examples,
    score_dev: Callable[[], float],
    settings: OptimizationSettings,
    seed: int = 0,
    checkpoint: Checkpoint | None = None,
    save_checkpoint: Callable[[Checkpoint], None] | None = None,
    report_history: Callable[[History], None] = lambda history: None,
    acceleration: Acceleration | None = None,
) -> History:
    """Train from `checkpoint` or from the start, and load the best checkpoint.

    That is the last one whose dev score is within `_DEV_F1_TOLERANCE` of the highest.
    `save_checkpoint` and `report_history` run in background threads. Where one is slower than
    training, it skips values, but it always receives the last.
    """
    rank, world_size = get_rank_and_world_size()
    total_characters = examples.character_count * settings.epochs
    step_count = total_characters / settings.batch_characters / world_size
    acceleration = acceleration or Acceleration.from_network(network, step_count)
    step = acceleration.create_step(network, settings)
    history, best_weights = History(), {}
    if checkpoint is not None:
        network.load_state_dict(checkpoint["weights"])
        step.load_optimizer_state(map_tensors(torch.clone, checkpoint["optimiser"]))
        history, best_weights = History.from_dict(checkpoint["history"]), checkpoint["best"]
    planner = acceleration.create_planner(network, settings)
    stream = BatchStream(
        examples, network.collator, planner, settings.epochs, seed, rank, world_size, history.step
    )
    losses: list[Tensor] = []

    def write_snapshot(snapshot: Snapshot) -> None:
        assert save_checkpoint is not None
        save_checkpoint(snapshot.to_host())

    with (
        nullcontext() if acceleration.has_fixed_shapes else disable_cudnn_attention(),
        closing(prefetch_batches(stream, acceleration.collation_process_count)) as batches,
        BackgroundWriter(report_history) as history_writer,
        BackgroundWriter(write_snapshot) as checkpoint_writer,
    ):
        while (previous := history.progress) < 1:
            arrays, character_count = next(batches)
            history.step += 1
            history.character_count += character_count
            history.progress = min(1.0, history.character_count / total_characters)
            rate_factor = compute_rate_factor((previous + history.progress) / 2)
            # Seeded by step, so a resumed run has the dropout masks of an uninterrupted one.
            losses.append(step.run(arrays, rate_factor, hash((seed, history.step, rank))))

            is_report_due = _crosses_interval(previous, history.progress, _REPORT_COUNT)
            is_evaluation_due = _crosses_interval(previous, history.progress, settings.evaluations)
            if is_report_due:
                history.loss_curve.append((history.step, _compute_mean_loss(losses)))
                losses.clear()
            if is_evaluation_due:
                network.eval()
                with enable_mixed_precision(network.device, settings.precision):
                    score = score_dev()
                weights = map_tensors(torch.clone, network.state_dict())
                if all(score >= earlier - _DEV_F1_TOLERANCE for _, earlier in history.dev_curve):
                    best_weights = weights
                history.dev_curve.append((history.step, score))
                if save_checkpoint is not None:
                    state = {
                        "weights": weights,
                        "optimiser": map_tensors(torch.clone, step.optimizer.state_dict()),
                        "history": history.to_dict(),
                        "best": best_weights,
                    }
                    checkpoint_writer.submit(Snapshot(state, network.device))
            if is_report_due or is_evaluation_due:
                history_writer.submit(History.from_dict(history.to_dict()))
    network.load_state_dict(best_weights)
    network.eval()
    return history


def compute_rate_factor(progress: float) -> float:
    """Linear warm-up to 1, then linear decay to 0."""
    return min(progress / _WARM_UP_FRACTION, (1 - progress) / (1 - _WARM_UP_FRACTION))


def _crosses_interval(previous: float, current: float, interval_count: int) -> bool:
    return int(current * interval_count) > int(previous * interval_count)


def _compute_mean_loss(losses: list[Tensor]) -> float:
    mean = torch.stack(losses).mean().item()
    if not np.isfinite(mean):
        raise InputError(f"training diverged with a loss of {mean}: lower train.learning_rate")
    return mean
