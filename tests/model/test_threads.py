"""The core count, and the thread pool that it sizes."""

import os
import threading

import pytest

from cwsflow.model import threads
from cwsflow.model.threads import count_usable_cores, map_in_threads


@pytest.fixture
def cgroup_root(tmp_path, monkeypatch):
    """An empty cgroup directory, on a machine with 8 cores."""
    (tmp_path / "cpu").mkdir()
    monkeypatch.setattr(threads, "_CGROUP_ROOT", tmp_path)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(8), raising=False)
    return tmp_path


@pytest.mark.parametrize(
    ("files", "expected_count"),
    [
        ({}, 8),
        ({"cpu.max": "max 100000\n"}, 8),
        ({"cpu.max": "250000 100000\n"}, 3),
        ({"cpu.max": "1600000 100000\n"}, 8),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, 8),
        ({"cpu/cpu.cfs_quota_us": "50000\n", "cpu/cpu.cfs_period_us": "100000\n"}, 1),
    ],
)
def test_the_cpu_quota_limits_the_core_count(cgroup_root, files, expected_count):
    for name, text in files.items():
        (cgroup_root / name).write_text(text)
    assert count_usable_cores() == expected_count


@pytest.mark.parametrize(("quota", "uses_pool"), [("100000", False), ("max", True)])
def test_a_quota_of_one_core_disables_the_thread_pool(cgroup_root, quota, uses_pool):
    (cgroup_root / "cpu.max").write_text(f"{quota} 100000\n")
    thread_ids = set(map_in_threads(lambda _: threading.get_ident(), range(20)))
    assert (threading.get_ident() not in thread_ids) == uses_pool
