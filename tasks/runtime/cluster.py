"""The stages' interface to Ray: a private instance, or the cluster at RAY_ADDRESS.

The connection is made at the first call that needs it.
"""

import operator
import os
import time
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path

from ...conf.settings import WorkerSettings
from ...model.errors import InputError
from ...model.threads import count_usable_cores
from .connection import bind_ray_to_loopback, check_reachable, open_ray_session
from .environment import set_library_defaults
from .gpu_pool import GpuPool, PoolSize
from .gpus import (
    count_actors_per_gpu,
    create_card_check,
    get_gpu_errors,
    get_gpu_label_selector,
    list_nodes_with_usable_gpus,
)
from .nodes import NODE_ID_LABEL, Node, list_worker_nodes, run_on_nodes
from .placement import WorkerAllocation, compute_worker_allocation, count_worker_groups
from .progress import report_progress
from .scheduling import map_cpu_tasks, run_concurrently
from .storage import Store

_NODE_RECOVERY_TIMEOUT_SECONDS = 120  # how long lost nodes may take to rejoin
_NODE_POLL_INTERVAL_SECONDS = 1


class Cluster:
    def __init__(self, workers: WorkerSettings, store: Store) -> None:
        self.workers, self.store = workers, store
        self.address = os.environ.get("RAY_ADDRESS", "")
        set_library_defaults()
        if not self.address:
            bind_ray_to_loopback()
        self._cleanup = ExitStack()
        self._is_connected = False
        # Called after this object has started a private Ray, whose workers are still starting.
        self.on_started: Callable[[], object] = lambda: None

    def connect(self) -> None:
        if self._is_connected:
            return
        import ray

        if is_new_session := not ray.is_initialized():
            self._cleanup.enter_context(open_ray_session(self.address))
        self._is_connected = True
        if self.address:
            self._check_shared_storage()
        elif is_new_session:
            self.on_started()

    def close(self) -> None:
        self._cleanup.close()

    def check_reachable(self) -> None:
        check_reachable(self.address)

    def count_cores(self) -> int:
        """Return the total number of cores on the live worker nodes."""
        return sum(node.cpus for node in self._list_nodes(with_gpus=False))

    def are_visible_to_workers(self, paths: Iterable[object]) -> bool:
        """Return whether every worker node has the same files at `paths`. URIs are not checked."""
        local_paths = [Path(name).absolute() for name in map(str, paths) if "://" not in name]
        if not (self.address and local_paths):
            return True
        get_signatures = partial(_get_file_signatures, local_paths)
        worker_signatures = run_on_nodes(self._list_nodes(with_gpus=False), get_signatures)
        driver_signatures = get_signatures()
        return bool(worker_signatures) and all(
            signatures == driver_signatures for signatures in worker_signatures
        )

    def map[Job, Result](
        self,
        stage: str,
        function: Callable[[Job], Result],
        jobs: Sequence[Job],
        may_use_gpu: bool = False,
        use_spare_cores: bool = False,
    ) -> list[Result]:
        """Run `function` on each job in a worker, and return the results in the order of `jobs`.

        `function` must be idempotent, because the job of a lost worker is retried. Progress is
        reported under the name `stage`.
        """
        results = {}
        report_progress(stage, 0 if jobs else 1)
        if jobs:
            for index, result in self.map_unordered(function, jobs, may_use_gpu, use_spare_cores):
                results[index] = result
                report_progress(stage, len(results) / len(jobs))
        return [results[index] for index in range(len(jobs))]

    def run_task[Result](self, function: Callable[[], Result]) -> Result:
        """Run `function` in a worker and return its result."""
        return next(result for _, result in self.map_unordered(operator.call, [function]))

    def map_unordered[Job, Result](
        self,
        function: Callable[[Job], Result],
        jobs: Iterable[Job],
        may_use_gpu: bool = False,
        use_spare_cores: bool = False,
    ) -> Iterator[tuple[int, Result]]:
        """Yield (job index, result) in order of completion. `jobs` is consumed lazily.

        With `use_spare_cores`, the cores that no GPU actor occupies also run jobs. That suits a
        model so small that many cores are as fast as a GPU.
        """
        self.connect()
        if not (may_use_gpu and self.workers.allow_gpu and self._count_gpus()):
            return map_cpu_tasks(
                function, jobs, self._monitor_resource(self.count_cores, "worker nodes")
            )
        count_gpus = self._monitor_resource(self._count_gpus, "GPUs")
        count_cores = self._monitor_resource(self.count_cores, "worker nodes")
        actors_per_gpu = count_actors_per_gpu(self._list_nodes(with_gpus=True))

        def get_size() -> PoolSize:
            actor_count = count_gpus() * actors_per_gpu
            spare_core_count = max(0, count_cores() - actor_count) if use_spare_cores else 0
            # On a cluster, one extra pending actor makes an autoscaler add a GPU.
            return PoolSize(actor_count + bool(self.address), spare_core_count)

        options = {"num_gpus": 1 / actors_per_gpu, "label_selector": get_gpu_label_selector()}
        return GpuPool(function, get_size, options, create_card_check()).map_jobs(jobs)

    def run_on_workers(self, function: Callable[[], object]) -> None:
        """Run `function` once on every worker node."""
        run_on_nodes(self._list_nodes(with_gpus=False), function)

    def run_on_driver_node(self, function: Callable[[], object]) -> None:
        """Run `function` on this machine, in a worker process whose imports later tasks reuse."""
        self.connect()
        run_concurrently([(function, _get_driver_node_options())])

    def allocate_workers(self, job_count: int = 1) -> WorkerAllocation:
        """Return the allocation for `job_count` training jobs, or raise `InputError` if none fits.

        Call this before training, because Ray Train waits indefinitely for workers that do not fit.
        """
        return self._compute_allocation(self.workers, job_count)

    def run_trainers(
        self, trainers: Sequence[Callable[[], None]], cpus: int, on_poll: Callable[[], None]
    ) -> None:
        """Run `trainers`, each of which starts training workers with `cpus` cores each.

        The trainers reserve no core, and run on the driver's node so that they survive the loss of
        a worker node. `on_poll` is called every second.
        """
        self.connect()
        options = _get_driver_node_options()
        monitor = self._create_capacity_monitor(self.workers, cpus, on_poll)
        run_concurrently([(trainer, options) for trainer in trainers], monitor)

    def train_on_one_worker[Result](
        self, function: Callable[[int], Result], on_poll: Callable[[], None]
    ) -> Result:
        """Run `function(core_count)` in a new process, with one training worker's cores and GPU."""
        self.connect()
        worker_settings = self.workers.model_copy(update={"count": 1})
        cpus = self._compute_allocation(worker_settings, 1).cpus_per_worker
        options = {"num_cpus": cpus, "num_gpus": int(worker_settings.gpu), "max_calls": 1}
        labels = {"label_selector": get_gpu_label_selector() if worker_settings.gpu else {}}
        task = partial(function, cpus), options | labels
        return run_concurrently(
            [task], self._create_capacity_monitor(worker_settings, cpus, on_poll)
        )[0]

    def _list_nodes(self, with_gpus: bool) -> list[Node]:
        self.connect()
        return list_nodes_with_usable_gpus() if with_gpus else list_worker_nodes()

    def _count_gpus(self) -> int:
        return sum(node.gpus for node in self._list_nodes(with_gpus=True))

    def _compute_allocation(self, workers: WorkerSettings, job_count: int) -> WorkerAllocation:
        if not (self.address or workers.gpu):  # known without starting Ray
            return compute_worker_allocation(workers, [Node(count_usable_cores())], job_count)
        with suppress(InputError):
            return compute_worker_allocation(workers, self._list_nodes(workers.gpu), job_count)
        if self.address and workers.wait_seconds:
            self._wait_for_nodes(workers)
        return compute_worker_allocation(
            workers, self._list_nodes(workers.gpu), job_count, get_gpu_errors()
        )

    def _wait_for_nodes(self, workers: WorkerSettings) -> None:
        """Wait up to `workers.wait_seconds` for enough nodes to run one group of workers.

        A pending placement group makes an autoscaler add nodes. Ray removes the group if this
        process is killed.
        """
        from ray.util import placement_group, remove_placement_group

        cpus, deadline = workers.cpus or 1, time.monotonic() + workers.wait_seconds
        pending_group = placement_group([{"CPU": cpus, "GPU": int(workers.gpu)}] * workers.count)
        try:
            while time.monotonic() < deadline:
                time.sleep(_NODE_POLL_INTERVAL_SECONDS)
                if count_worker_groups(workers, cpus, self._list_nodes(workers.gpu)):
                    return
        finally:
            remove_placement_group(pending_group)

    def _create_capacity_monitor(
        self, workers: WorkerSettings, cpus: int, on_poll: Callable[[], None]
    ) -> Callable[[], None]:
        """Return a callback that checks that the workers still fit, and then calls `on_poll`."""
        count_groups = self._monitor_resource(
            lambda: count_worker_groups(workers, cpus, self._list_nodes(workers.gpu)),
            f"capacity for {workers.count} training worker(s) of {cpus} core(s)",
        )

        def poll() -> None:
            count_groups()
            on_poll()

        return poll

    def _monitor_resource(
        self, count_resource: Callable[[], int], resource_name: str
    ) -> Callable[[], int]:
        """Return a function that caches `count_resource()` for one polling interval.

        That function raises `InputError` if the count stays 0 for longer than the timeout.
        """
        timeout_seconds = max(_NODE_RECOVERY_TIMEOUT_SECONDS, self.workers.wait_seconds)
        cached_count = count_resource()
        last_poll_time = last_available_time = time.monotonic()

        def get_count() -> int:
            nonlocal cached_count, last_poll_time, last_available_time
            if (now := time.monotonic()) > last_poll_time + _NODE_POLL_INTERVAL_SECONDS:
                previous_count, cached_count, last_poll_time = cached_count, count_resource(), now
                if previous_count or cached_count:
                    last_available_time = now
                elif now > last_available_time + timeout_seconds:
                    raise InputError(
                        f"the Ray cluster at {self.address} has had no {resource_name} for "
                        f"{timeout_seconds} seconds: restart its nodes, and run again to resume"
                    )
            return cached_count

        return get_count

    def _check_shared_storage(self) -> None:
        name, nodes = f"runs/{uuid.uuid4().hex}.probe", list_worker_nodes()
        self.store.write_json(name, True)
        try:
            results = run_on_nodes(nodes, partial(self.store.exists, name))
        finally:
            self.store.delete(name)
        for node, is_visible in zip(nodes, results, strict=True):
            if not is_visible:
                raise InputError(
                    f"the Ray node {node.host} cannot access {self.store.uri}: "
                    "set storage to a directory that every node mounts, or to an s3:// URI"
                )


def _get_driver_node_options() -> dict[str, object]:
    import ray

    return {
        "num_cpus": 0,
        "label_selector": {NODE_ID_LABEL: ray.get_runtime_context().get_node_id()},
    }


def _get_file_signatures(paths: Sequence[Path]) -> list[tuple[int, int]] | None:
    """Return each file's size and modification time, or None if a file is missing.

    The signature distinguishes files that have the same path on different machines.
    """
    with suppress(OSError):
        return [(status.st_size, int(status.st_mtime)) for status in map(Path.stat, paths)]
    return None
