"""Count the usable cores, and run kernels that release the GIL on all of them."""

import math
import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from queue import Queue
from threading import Event, Thread

_CGROUP_ROOT = Path("/sys/fs/cgroup")
_QUOTA_FILES = (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"])  # v2, v1


def count_usable_cores() -> int:
    """Count the cores in this process's CPU affinity, capped by its container's CPU quota."""
    has_affinity = hasattr(os, "sched_getaffinity")
    core_count = len(os.sched_getaffinity(0)) if has_affinity else os.cpu_count()
    limits = [core_count or 1]
    for filenames in _QUOTA_FILES:
        with suppress(OSError, ValueError):  # an unlimited quota is "max" or -1
            content = " ".join((_CGROUP_ROOT / name).read_text() for name in filenames)
            quota, period = content.split()
            limits.append(math.ceil(int(quota) / int(period)))
    return min(limit for limit in limits if limit > 0)


def map_in_threads[Job, Result](
    function: Callable[[Job], Result], jobs: Iterable[Job]
) -> Iterator[Result]:
    """Like `Executor.map`, but with bounded read-ahead. A result never waits for the next job."""
    if (core_count := count_usable_cores()) == 1:
        yield from map(function, jobs)
        return
    results: Queue[Future[Result] | Exception | None] = Queue(core_count)
    stop_event = Event()

    def submit_jobs(pool: ThreadPoolExecutor) -> None:
        try:
            for job in jobs:
                if stop_event.is_set():
                    return
                results.put(pool.submit(function, job))
            results.put(None)
        except Exception as error:
            results.put(error)

    with ThreadPoolExecutor(core_count) as pool:
        Thread(target=submit_jobs, args=(pool,), daemon=True).start()
        try:
            while (result := results.get()) is not None:
                if isinstance(result, Exception):
                    raise result
                yield result.result()
        finally:
            stop_event.set()
