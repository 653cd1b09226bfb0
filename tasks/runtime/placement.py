"""Allocation of cores and GPUs to training workers, and the device that a worker uses."""

from collections.abc import Sequence
from typing import NamedTuple

from ...conf.settings import WorkerSettings
from ...model.errors import InputError
from .nodes import Node

_MAX_CPUS_PER_WORKER = 16


class WorkerAllocation(NamedTuple):
    cpus_per_worker: int
    group_count: int  # concurrent groups, each of `workers.count` workers


def count_worker_groups(workers: WorkerSettings, cpus: int, nodes: Sequence[Node]) -> int:
    """Return how many groups of `workers.count` workers with `cpus` cores each can run at once."""
    slot_counts = (
        min(node.cpus // cpus, node.gpus if workers.gpu else node.cpus) for node in nodes
    )
    return sum(slot_counts) // workers.count


def compute_worker_allocation(
    workers: WorkerSettings,
    nodes: Sequence[Node],
    job_count: int = 1,
    gpu_errors: Sequence[str] = (),
) -> WorkerAllocation:
    """Return the allocation with the most cores per worker that idles no GPU while a job waits.

    Raises `InputError` if no group of workers fits on `nodes`. The message includes `gpu_errors`.
    """
    allocations = [
        WorkerAllocation(cpus, group_count)
        for cpus in ([workers.cpus] if workers.cpus else range(1, _MAX_CPUS_PER_WORKER + 1))
        if (group_count := min(job_count, count_worker_groups(workers, cpus, nodes)))
    ]
    if allocations:
        return max(
            allocations,
            key=lambda allocation: (
                allocation.group_count if workers.gpu else 0,
                allocation.cpus_per_worker,
            ),
        )
    core_count, gpu_count = sum(node.cpus for node in nodes), sum(node.gpus for node in nodes)
    if workers.gpu and gpu_count < workers.count:
        raise InputError(
            f"{workers.count} training worker(s) need a GPU each, and there are {gpu_count} GPUs "
            "that torch can use: lower workers.count, set workers.gpu=false, or use the cpu preset"
            + "".join(f"\n{error}" for error in gpu_errors)
        )
    raise InputError(
        f"{workers.count} training worker(s) need {workers.cpus or 1} CPU core(s) each, and there "
        f"are {core_count}: lower workers.count or workers.cpus"
    )


def get_worker_device() -> str:
    """Return "cuda" if Ray has assigned a GPU to the current task, and "cpu" otherwise."""
    import ray

    return "cuda" if ray.is_initialized() and ray.get_gpu_ids() else "cpu"
