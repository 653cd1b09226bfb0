"""The driver side of training neural models with Ray Train. `worker.py` is the worker side."""

import logging
import os
import time
import uuid
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from ...conf.settings import WorkerSettings
from ...model.errors import InputError
from ..registry.client import Registry
from ..runtime.context import Runtime
from ..runtime.gpus import get_gpu_label_selector
from ..runtime.progress import report_progress
from ..runtime.storage import Store
from .candidate import Candidate
from .worker import TrainingJob, train_on_worker

_MAX_RESTART_COUNT = 2
_RETRY_DELAY_SECONDS = 15  # after a request to Prefect or MLflow fails
METRIC_NAMES = {"loss": "loss", "dev": "checkpoint_dev_f1"}  # MLflow's name for each history key


class _WorkerGroup(NamedTuple):
    settings: WorkerSettings
    cpus_per_worker: int
    node_labels: dict[str, str]
    is_private_cluster: bool


def run_training_jobs(
    runtime: Runtime, registry: Registry, jobs: Sequence[TrainingJob]
) -> list[Candidate]:
    """Run the incomplete `jobs` on as many worker groups as fit in the cluster.

    A group is slow to start, so each group runs a queue of jobs sequentially.
    """
    pending_jobs = list(
        {
            job.checkpoint_directory: job for job in jobs if not job.candidate.stored.is_complete
        }.values()
    )
    if pending_jobs:
        cpus_per_worker, group_count = runtime.cluster.allocate_workers(len(pending_jobs))
        queues = [pending_jobs[index::group_count] for index in range(group_count)]
        _run_queues(runtime, registry, queues, cpus_per_worker)
    return [job.candidate for job in jobs]


def _run_queues(
    runtime: Runtime, registry: Registry, queues: list[list[TrainingJob]], cpus_per_worker: int
) -> None:
    jobs = [job for queue in queues for job in queue]
    scratch_directory = f"checkpoints/{uuid.uuid4().hex}"
    runtime.record_usage(job.checkpoint_directory for job in jobs)
    forwarders = [_HistoryForwarder(runtime.store, job) for job in jobs]
    nonblocking_registry = Registry(registry.workspace, timeout_seconds=0)

    def forward_histories() -> None:
        for forwarder in forwarders:
            forwarder.try_send_history(nonblocking_registry)

    for queue in queues:
        report_progress(queue[0].title, 0)
    cluster = runtime.cluster
    node_labels = get_gpu_label_selector() if cluster.workers.gpu else {}
    group = _WorkerGroup(
        cluster.workers, cpus_per_worker, node_labels, is_private_cluster=not cluster.address
    )
    trainers = [
        partial(_run_trainer, runtime.store, scratch_directory, group, queue) for queue in queues
    ]
    # The trainers run in Ray tasks: in this process, Ray Train would replace the Ctrl-C handler
    # and block `forward_histories`.
    cluster.run_trainers(trainers, cpus_per_worker, forward_histories)
    for forwarder in forwarders:
        forwarder.send_history(registry)
        registry.finish_run(forwarder.job.candidate.run_id)
    for directory in (scratch_directory, *(job.checkpoint_directory for job in jobs)):
        runtime.store.delete(directory)


class _HistoryForwarder:
    """Copies a job's history from storage to Prefect and MLflow, so workers need neither server."""

    def __init__(self, store: Store, job: TrainingJob) -> None:
        self.store, self.job = store, job
        self.is_finished, self.next_attempt_time = False, 0.0
        history = store.read_json(job.progress_path) or {}
        self.logged_counts = {key: len(history.get(key, ())) for key in METRIC_NAMES}

    def try_send_history(self, registry: Registry) -> None:
        """Call `send_history` and log any error, so that an unavailable server stops no training.

        A later call sends the points that were missed.
        """
        try:
            if time.monotonic() >= self.next_attempt_time:
                self.send_history(registry)
        except Exception as error:
            logging.getLogger(__name__).warning(
                "Cannot report training progress, retrying in %d s: %s", _RETRY_DELAY_SECONDS, error
            )
            self.next_attempt_time = time.monotonic() + _RETRY_DELAY_SECONDS

    def send_history(self, registry: Registry) -> None:
        if self.is_finished or not (history := self.store.read_json(self.job.progress_path)):
            return
        report_progress(self.job.title, history["done"])
        for key, metric_name in METRIC_NAMES.items():
            if new_points := history[key][self.logged_counts[key] :]:
                metrics = [(metric_name, step, value) for step, value in new_points]
                registry.log_metrics(self.job.candidate.run_id, metrics)
                self.logged_counts[key] += len(new_points)
        if history["done"] == 1 and history["dev"] and history["dev"][-1][0] == history["step"]:
            self.is_finished = True


def _run_trainer(
    store: Store, scratch_directory: str, group: _WorkerGroup, jobs: list[TrainingJob]
) -> None:
    # Ray Train finishes only at its next health check. The default of 2 s slows down short runs.
    os.environ.setdefault("RAY_TRAIN_HEALTH_CHECK_INTERVAL_S", "0.25")
    os.environ.setdefault("RAY_TRAIN_ENABLE_PREEMPTION_WATCHER", "0")
    from ray import train as ray_train

    if group.is_private_cluster:
        from ..runtime.rendezvous import PrivateTrainer as Trainer
    else:
        from ray.train.torch import TorchTrainer as Trainer  # type: ignore[no-redef]

    trainer = Trainer(
        train_on_worker,
        train_loop_config={
            "jobs": jobs,
            "threads": group.cpus_per_worker,
            "gpu": group.settings.gpu,
        },
        scaling_config=ray_train.ScalingConfig(
            num_workers=group.settings.count,
            use_gpu=group.settings.gpu,
            resources_per_worker={"CPU": group.cpus_per_worker},
            label_selector=group.node_labels or None,
        ),
        run_config=ray_train.RunConfig(
            name=jobs[0].candidate.run_id,
            storage_path=store.get_path(scratch_directory),
            storage_filesystem=store.filesystem,
            failure_config=ray_train.FailureConfig(max_failures=_MAX_RESTART_COUNT),
        ),
    )
    try:
        trainer.fit()
    except ray_train.TrainingFailedError as error:
        pending_jobs = [job for job in jobs if not job.candidate.stored.is_complete]
        if pending_jobs and pending_jobs[0] is jobs[0]:
            label, message = pending_jobs[0].candidate.label, str(error).strip().splitlines()[-1]
            raise InputError(f"training {label} failed: {message}") from None
        if pending_jobs:  # earlier jobs may have exhausted _MAX_RESTART_COUNT
            _run_trainer(store, scratch_directory, group, pending_jobs)
