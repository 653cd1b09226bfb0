"""The division of jobs between GPU actors and spare cores."""

import os
import time

import pytest

from cwsflow.model.errors import InputError
from cwsflow.model.threads import count_usable_cores
from cwsflow.tasks.runtime.gpu_pool import GpuPool, PoolSize
from cwsflow.tasks.runtime.placement import get_worker_device

pytestmark = pytest.mark.skipif(count_usable_cores() < 2, reason="each actor needs a core")
HALF_A_GPU = {"num_gpus": 0.5}


def test_spare_cores_share_a_queue_and_leave_its_end_to_the_actors(ray, tmp_path):
    def get_device(_):
        (tmp_path / get_worker_device()).touch()
        while len(list(tmp_path.iterdir())) < 2:  # until both kinds of worker have a job
            time.sleep(0.05)
        return get_worker_device()

    results = dict(GpuPool(get_device, lambda: PoolSize(1, 1), HALF_A_GPU, str).map_jobs(range(30)))
    assert sorted(results) == list(range(30))
    assert [results[index] for index in (0, 27, 28, 29)] == ["cpu", "cuda", "cuda", "cuda"]


def test_spare_cores_do_not_wait_for_an_actor_that_cannot_start(ray):
    pool = GpuPool(lambda _: get_worker_device(), lambda: PoolSize(1, 1), {"num_gpus": 99}, str)
    assert dict(pool.map_jobs(range(3))) == dict.fromkeys(range(3), "cpu")


def test_a_card_that_admits_one_process_is_used_by_one_actor(ray, tmp_path):
    def find_error():
        try:
            (tmp_path / "owner").symlink_to(str(os.getpid()))
        except FileExistsError:
            return "busy"
        return ""

    pool = GpuPool(lambda _: str(os.getpid()), lambda: PoolSize(2), HALF_A_GPU, find_error)
    assert {result for _, result in pool.map_jobs(range(9))} == {
        str((tmp_path / "owner").readlink())
    }
    with pytest.raises(InputError, match="busy"):
        list(GpuPool(str, lambda: PoolSize(2), HALF_A_GPU, find_error).map_jobs(range(9)))
