"""Running jobs as Ray tasks.

Results are awaited as futures, because a wait inside Ray would swallow the signal that cancels a
run.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from itertools import islice
from typing import Any

from ...model.errors import InputError

_JOBS_PER_CORE = 4
_MAP_POLL_INTERVAL_SECONDS = 2


def map_cpu_tasks[Job, Result](
    function: Callable[[Job], Result], jobs: Iterable[Job], count_cores: Callable[[], int]
) -> Iterator[tuple[int, Result]]:
    """Yield (job index, result) in order of completion. `count_cores` is polled."""
    import ray

    remote_call, function_ref = create_remote_call(), ray.put(function)
    pending_jobs = enumerate(jobs)
    running: dict[Future[Any], tuple[int, Any]] = {}
    try:
        while True:
            free_count = max(0, _JOBS_PER_CORE * max(count_cores(), 2) - len(running))
            for index, job in islice(pending_jobs, free_count):
                task = remote_call.remote(function_ref, job)
                running[task.future()] = index, task
            if not running:
                return
            for future in wait(running, _MAP_POLL_INTERVAL_SECONDS, FIRST_COMPLETED).done:
                yield running.pop(future)[0], get_result(future)
    finally:
        for _, task in running.values():
            ray.cancel(task)


def run_concurrently[Result](
    tasks: Sequence[tuple[Callable[[], Result], dict[str, Any]]],
    on_poll: Callable[[], object] = lambda: None,
) -> list[Result]:
    """Run each function as a task with its Ray options. `on_poll` is called every second."""
    import ray

    refs = [ray.remote(**options)(_call_function).remote(function) for function, options in tasks]
    futures = [ref.future() for ref in refs]
    running = set(futures)
    try:
        while running:
            finished, running = wait(running, 1, FIRST_COMPLETED)
            for future in finished:
                get_result(future)
            on_poll()
        return [future.result() for future in futures]
    finally:
        for ref in refs:
            ray.cancel(ref)


def create_remote_call() -> Any:
    """Return a one-core Ray task that takes a function and its argument."""
    import ray

    return ray.remote(scheduling_strategy="SPREAD")(_call_function)


class FunctionActor:
    """A Ray actor class that runs the functions that it is sent."""

    def run(self, function: Callable[..., Any], *arguments: object) -> Any:
        return function(*arguments)


def _call_function[Result](function: Callable[..., Result], *arguments: object) -> Result:
    return function(*arguments)


def get_result(future: Future[Any]) -> Any:
    """Return a finished task's result. An `InputError` is raised without Ray's wrapper."""
    import ray

    try:
        return future.result()
    except ray.exceptions.RayTaskError as error:
        if isinstance(error.cause, InputError):
            raise error.cause from None
        raise
