"""Device selection, precision, and inference that overlaps CPU work with a GPU's."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import cache

import torch
from torch import Tensor

from ..errors import InputError
from .attention import disable_cudnn_attention
from .layout import Arrays

Batch = dict[str, Tensor]

# On a CPU, a larger batch no longer fits in the cache.
_CPU_INFERENCE_TOKENS, _GPU_INFERENCE_TOKENS = 1024, 16384
_INFERENCE_THREAD_COUNT = 3


def find_device_error(device: str) -> str:
    """Return why torch cannot run a kernel on `device`, or an empty string if it can."""
    try:
        torch.ones(1, device=device).item()
    except (AssertionError, ImportError, RuntimeError) as error:
        return str(error).strip().partition("\n")[0]
    return ""


def check_device(device: str) -> None:
    if device == "cpu":
        return
    is_cuda = device.partition(":")[0] == "cuda"
    if error := find_device_error(device) if is_cuda else "only cpu and cuda are supported":
        raise InputError(f"device={device!r} is not available ({error}). Use device='cpu'.")


def move_to_device(arrays: Arrays, device: torch.device) -> Batch:
    """Start copying the arrays. A copy from pinned memory does not wait for queued kernels."""
    tensors = {name: torch.from_numpy(array) for name, array in arrays.items()}
    if device.type == "cuda":
        tensors = {name: tensor.pin_memory() for name, tensor in tensors.items()}
    return {name: tensor.to(device, non_blocking=True) for name, tensor in tensors.items()}


def get_shapes(batch: Batch) -> tuple[torch.Size, ...]:
    return tuple(tensor.shape for tensor in batch.values())


def enable_mixed_precision(device: torch.device, precision: str) -> AbstractContextManager[object]:
    """Return an autocast context. `auto` is bf16 where the hardware has native support."""
    if precision != "auto":
        is_enabled = precision == "bf16"
    elif device.type == "cuda":
        is_enabled = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        is_enabled = bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    return torch.autocast(device.type, torch.bfloat16, enabled=is_enabled)


def get_inference_token_budget(device: torch.device) -> int:
    return _CPU_INFERENCE_TOKENS if device.type == "cpu" else _GPU_INFERENCE_TOKENS


def run_inference[Job, Result](
    predict: Callable[[Job], Result],
    jobs: Sequence[Job],
    device: torch.device,
    precision: str = "auto",
) -> list[Result]:
    """Return `predict(job)` for each batch, without gradients.

    On a GPU, `precision` applies, and several threads take batches: while one waits for the GPU,
    the others collate and decode. On a CPU the caller's precision applies.
    """
    if device.type != "cuda":
        with torch.inference_mode():
            return [predict(job) for job in jobs]

    def predict_on_gpu(job: Job) -> Result:
        with (
            torch.cuda.device(device),
            torch.inference_mode(),
            enable_mixed_precision(device, precision),
        ):
            return predict(job)

    with disable_cudnn_attention():
        return list((_get_thread_pool().map if len(jobs) > 1 else map)(predict_on_gpu, jobs))


@cache
def _get_thread_pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(_INFERENCE_THREAD_COUNT, "cwsflow-inference")
