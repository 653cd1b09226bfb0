"""How much of a device's measured matrix rate a workload uses."""

from collections.abc import Callable

import torch
from common import measure_best_times
from torch.utils.flop_counter import FlopCounterMode

from cwsflow.model.neural.devices import enable_mixed_precision


def describe_device(device: torch.device) -> str:
    name = torch.cuda.get_device_name(device) if device.type == "cuda" else "CPU"
    return f"{name}, torch {torch.__version__}, {torch.get_num_threads()} CPU threads"


def measure_matrix_rate(device: torch.device) -> float:
    """Return the operations per second of large matrix products, in the precision of training."""
    size, repeat_count = (8192, 20) if device.type == "cuda" else (1024, 4)
    with enable_mixed_precision(device, "auto"):
        matrix = torch.randn(size, size, device=device) @ torch.eye(size, device=device)

    def multiply() -> None:
        [matrix @ matrix for _ in range(repeat_count)][-1][0, 0].item()

    return repeat_count * 2 * size**3 / measure_best_times(3, multiply)[0]


def count_matrix_operations(function: Callable[[], object]) -> int:
    """Return the floating-point operations of the matrix products that `function` runs."""
    with FlopCounterMode(display=False) as counter:
        function()
    return counter.get_total_flops()
