"""Allocation of cores and GPUs to training workers."""

import pytest

from cwsflow.conf.settings import WorkerSettings
from cwsflow.model.errors import InputError
from cwsflow.tasks.runtime.nodes import Node
from cwsflow.tasks.runtime.placement import compute_worker_allocation


def test_the_allocation_fits_the_nodes():
    mixed_nodes = [Node(cpus=8), Node(cpus=6, gpus=2)]
    assert compute_worker_allocation(WorkerSettings(count=3), mixed_nodes) == (4, 1)
    assert compute_worker_allocation(WorkerSettings(count=3, cpus=2), mixed_nodes, job_count=9) == (
        2,
        2,
    )
    assert compute_worker_allocation(WorkerSettings(), mixed_nodes, job_count=2) == (8, 1)
    allocations = [
        compute_worker_allocation(WorkerSettings(gpu=True), [Node(32, 8)], job_count)
        for job_count in (1, 3, 20)
    ]
    assert allocations == [(16, 1), (10, 3), (4, 8)]
    assert compute_worker_allocation(WorkerSettings(count=2, gpu=True), mixed_nodes) == (3, 1)
    with pytest.raises(InputError, match="there are 2 GPUs"):
        compute_worker_allocation(WorkerSettings(count=3, gpu=True), mixed_nodes)
