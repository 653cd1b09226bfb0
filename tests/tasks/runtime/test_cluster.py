"""Scheduling on cores and GPUs. The shared Ray counts two GPUs, which torch cannot use."""

import os
import stat
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
from support import wait_until

from cwsflow.conf.settings import WorkerSettings
from cwsflow.model.errors import InputError
from cwsflow.model.threads import count_usable_cores
from cwsflow.tasks.runtime import cluster as cluster_module
from cwsflow.tasks.runtime import gpus
from cwsflow.tasks.runtime.cluster import Cluster
from cwsflow.tasks.runtime.gpus import CardStatus
from cwsflow.tasks.runtime.placement import get_worker_device
from cwsflow.tasks.runtime.storage import Store

requires_two_cores = pytest.mark.skipif(
    count_usable_cores() < 2, reason="each GPU's actor needs a core"
)


@pytest.fixture
def create_cluster(ray, tmp_path):
    return lambda **workers: Cluster(WorkerSettings(**workers), Store.from_location(tmp_path))


@pytest.fixture
def usable_gpus(ray, monkeypatch):
    """Make the probe report that torch can use both GPUs."""
    monkeypatch.setattr(gpus, "_statuses", {})
    monkeypatch.setattr(gpus, "probe_cards", lambda: [CardStatus("", 80 * 2**30)] * 2)


@pytest.fixture
def joined_cluster(ray, monkeypatch):
    """Set RAY_ADDRESS to the shared Ray, so that it is treated as a cluster."""
    from ray import get_runtime_context

    monkeypatch.setenv("RAY_ADDRESS", get_runtime_context().gcs_address)


def get_devices(cluster, may_use_gpu=True):
    return set(cluster.map("Test", lambda _: get_worker_device(), range(3), may_use_gpu))


def count_free_gpus():
    from ray import available_resources

    return available_resources().get("GPU", 0)


def test_gpus_that_torch_cannot_use_are_not_allocated(create_cluster):
    cluster = create_cluster()
    assert get_devices(cluster) == {"cpu"}
    assert count_free_gpus() == 2
    with pytest.raises(InputError, match=r"0 GPUs that torch can use.*\n.*card 0: \w"):
        create_cluster(gpu=True).allocate_workers()


def test_a_setting_or_the_model_may_forbid_gpus(create_cluster, usable_gpus):
    assert get_devices(create_cluster(allow_gpu=False)) == {"cpu"}
    assert get_devices(create_cluster(), may_use_gpu=False) == {"cpu"}


@requires_two_cores
def test_each_process_keeps_one_gpu_and_frees_it_with_the_stage(
    create_cluster, usable_gpus, tmp_path
):
    def run_job(job):
        (tmp_path / f"{os.getpid()}.pid").touch()
        while len(list(tmp_path.glob("*.pid"))) < 2:  # until both GPUs run a job
            time.sleep(0.05)
        if job == 5 and not (tmp_path / "crashed").exists():
            (tmp_path / "crashed").touch()
            os._exit(1)
        return job, get_worker_device(), os.getpid(), os.environ["CUDA_VISIBLE_DEVICES"]

    jobs, devices, pids, cards = zip(
        *create_cluster().map("Test", run_job, range(30), True), strict=True
    )
    assert (jobs, set(devices), len(set(cards))) == (tuple(range(30)), {"cuda"}, 2)
    assert len(set(zip(pids, cards, strict=True))) == len(set(pids)) <= 3
    wait_until(lambda: count_free_gpus() == 2 and not any(map(psutil.pid_exists, pids)), 30)


@requires_two_cores
def test_no_job_waits_for_a_gpu_that_another_run_holds(create_cluster, usable_gpus):
    other_results = create_cluster().map_unordered(lambda job: job, [0], may_use_gpu=True)
    next(other_results)  # its actor holds a GPU until the iterator is closed
    assert get_devices(create_cluster()) == {"cuda"}
    other_results.close()


def test_a_busy_card_leaves_the_other_cards_of_its_node_in_use(create_cluster, monkeypatch):
    def probe_cards():
        cards = os.environ["CUDA_VISIBLE_DEVICES"].split(",")
        return [CardStatus("busy") if card == "98" else CardStatus("", 2**30) for card in cards]

    def get_card(_):
        return os.environ["CUDA_VISIBLE_DEVICES"]

    with monkeypatch.context() as patch:
        patch.setattr(gpus, "_statuses", {})
        patch.setattr(gpus, "probe_cards", probe_cards)
        cluster = create_cluster(gpu=True, cpus=1)
        assert set(cluster.map("Test", get_card, range(6), may_use_gpu=True)) == {"99"}
        assert cluster.train_on_one_worker(get_card, lambda: None) == "99"
        with pytest.raises(InputError, match=r"there are 1 GPUs.*\n.*card 0: busy"):
            create_cluster(gpu=True, count=2).allocate_workers()
        gpus._statuses.clear()
    wait_until(lambda: count_free_gpus() == 2, 60)


def test_one_worker_training_gets_its_gpu_in_a_task(create_cluster, usable_gpus):
    cluster = create_cluster(gpu=True, count=5, cpus=1)
    result = cluster.train_on_one_worker(
        lambda core_count: (core_count, get_worker_device()), lambda: None
    )
    assert result == (1, "cuda")


def test_a_private_ray_is_inaccessible_to_other_users_and_machines(create_cluster):
    interfaces = create_cluster().run_task(
        lambda: {os.environ[f"{name}_SOCKET_IFNAME"] for name in ("GLOO", "NCCL")}
    )
    assert interfaces <= {"lo", "lo0"}
    from ray import nodes as ray_nodes

    directories = Path(ray_nodes()[0]["RayletSocketName"]).parents
    assert 0o700 in [stat.S_IMODE(directory.stat().st_mode) for directory in directories]


def test_a_path_is_visible_to_workers_only_if_it_is_the_same_file(
    create_cluster, joined_cluster, tmp_path, monkeypatch
):
    (path := tmp_path / "语料.txt").write_text("text")
    monkeypatch.chdir(tmp_path)
    assert create_cluster().are_visible_to_workers([path, path.name, "s3://bucket/key"])
    # This path resolves to a different file in each process, as on separate machines.
    with path.open() as file:
        assert not create_cluster().are_visible_to_workers([f"/dev/fd/{file.fileno()}"])


def test_training_fails_if_lost_nodes_do_not_rejoin(create_cluster, monkeypatch):
    monkeypatch.setattr(cluster_module, "_NODE_RECOVERY_TIMEOUT_SECONDS", 1)
    with pytest.raises(InputError, match="no capacity for 999 training worker"):
        create_cluster(count=999).run_trainers([lambda: time.sleep(60)], 1, lambda: None)


def test_a_killed_driver_leaves_no_pending_placement_group(joined_cluster, tmp_path):
    from ray.util import placement_group_table

    def list_pending_group_sizes():
        groups = placement_group_table().values()
        return [len(group["bundles"]) for group in groups if group["state"] == "PENDING"]

    script = f"""
from cwsflow.conf.settings import WorkerSettings
from cwsflow.tasks.runtime.cluster import Cluster, Store
Cluster(WorkerSettings(count=999, wait_seconds=600), Store({str(tmp_path)!r})).allocate_workers()
"""
    with subprocess.Popen([sys.executable, "-P", "-c", script]) as driver:
        try:
            assert wait_until(list_pending_group_sizes, 90) == [999]
        finally:
            driver.kill()
    wait_until(lambda: not list_pending_group_sizes(), 60)
