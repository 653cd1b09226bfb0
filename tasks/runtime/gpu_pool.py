"""Running jobs on actors that share the GPUs and, for long queues, on the remaining cores too.

Tasks cannot do a GPU's work: Ray reuses a task's process under another GPU's id, but CUDA stays
with the first card that it saw, and frees its memory only when the process ends.
"""

from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from itertools import islice
from typing import Any, NamedTuple

from ...model.errors import InputError
from .scheduling import FunctionActor, create_remote_call, get_result

_MAX_RETRIES = 3  # as for a Ray task whose worker is lost
# An assumed lower bound on how many jobs an actor finishes while a core finishes one. A core takes
# a job unless the started actors would finish the whole queue first, so the cores alone would never
# be faster.
_MIN_ACTOR_SPEEDUP = 4
_POLL_INTERVAL_SECONDS = 2


class PoolSize(NamedTuple):
    actor_count: int
    spare_core_count: int = 0


class GpuPool[Job, Result]:
    """Runs `function` on each job. `get_size` is polled, so the pool follows the cluster's size."""

    def __init__(
        self,
        function: Callable[[Job], Result],
        get_size: Callable[[], PoolSize],
        actor_options: dict[str, Any],
        find_card_error: Callable[[], str],
    ) -> None:
        import ray

        self._function_ref, self._get_size = ray.put(function), get_size
        self._actor_class = ray.remote(num_cpus=1, **actor_options)(FunctionActor)
        self._find_card_error = find_card_error
        self._remote_call = create_remote_call()
        self._queue: deque[tuple[int, Job]] = deque()
        self._idle_actors: list[Any] = []
        # An actor gets no job until it has started: none may wait behind another run's GPU.
        self._starting_actors: dict[Future[Any], Any] = {}
        self._actor_calls: dict[Future[Any], tuple[Any, tuple[int, Job]]] = {}
        self._core_tasks: dict[Future[Any], tuple[int, Any]] = {}
        self._loss_counts = Counter[int | None]()  # by job index; None for an actor's start
        # Actors that cannot use their card, for example one that admits a single process. They
        # stay alive, or Ray would give their reservation to a replacement that fails again.
        self._rejected_actors: list[tuple[Any, str]] = []

    def map_jobs(self, jobs: Iterable[Job]) -> Iterator[tuple[int, Result]]:
        """Yield (job index, result) in order of completion. The actors end with the last job."""
        unread_jobs = enumerate(jobs)
        try:
            while True:
                actor_count, spare_core_count = self._get_size()
                actor_count = max(actor_count, 1)
                queue_size = (_MIN_ACTOR_SPEEDUP + 1) * actor_count + spare_core_count
                self._queue.extend(islice(unread_jobs, max(0, queue_size - len(self._queue))))
                self._submit_to_actors(actor_count)
                self._submit_to_cores(spare_core_count)
                if not (self._queue or self._actor_calls or self._core_tasks):
                    return
                futures = [*self._starting_actors, *self._actor_calls, *self._core_tasks]
                if not futures:
                    raise InputError(
                        f"no GPU can be used ({self._rejected_actors[0][1]}): free one, or set "
                        "workers.allow_gpu=false"
                    )
                for future in wait(futures, _POLL_INTERVAL_SECONDS, FIRST_COMPLETED).done:
                    yield from self._collect_result(future)
        finally:
            self._stop_workers()

    def _count_started_actors(self) -> int:
        return len(self._idle_actors) + len(self._actor_calls)

    def _submit_to_actors(self, actor_count: int) -> None:
        while self._idle_actors and self._queue:
            actor, item = self._idle_actors.pop(), self._queue.popleft()
            self._actor_calls[actor.run.remote(self._function_ref, item[1]).future()] = actor, item
        actor_count -= len(self._rejected_actors)
        needed_count = min(actor_count, len(self._queue) + len(self._actor_calls))
        for _ in range(needed_count - self._count_started_actors() - len(self._starting_actors)):
            actor = self._actor_class.remote()
            self._starting_actors[actor.run.remote(self._find_card_error).future()] = actor

    def _submit_to_cores(self, spare_core_count: int) -> None:
        reserved_count = _MIN_ACTOR_SPEEDUP * self._count_started_actors()
        while len(self._core_tasks) < spare_core_count and len(self._queue) > reserved_count:
            index, job = self._queue.popleft()
            task = self._remote_call.remote(self._function_ref, job)
            self._core_tasks[task.future()] = index, task

    def _collect_result(self, future: Future[Any]) -> Iterator[tuple[int, Result]]:
        """Yield a finished job's result. The job of a lost actor returns to the queue."""
        import ray

        if future in self._core_tasks:
            yield self._core_tasks.pop(future)[0], get_result(future)
            return
        actor, item = self._actor_calls.pop(future, None) or (
            self._starting_actors.pop(future),
            None,
        )
        if isinstance(future.exception(), ray.exceptions.RayActorError):
            index = item[0] if item else None
            self._loss_counts[index] += 1
            if self._loss_counts[index] <= _MAX_RETRIES:
                self._queue.extendleft([item] if item else [])
                return
        if item is None and not future.exception() and (card_error := future.result()):
            self._rejected_actors.append((actor, card_error))
            return
        self._idle_actors.append(actor)
        result = get_result(future)
        if item:
            yield item[0], result

    def _stop_workers(self) -> None:
        import ray

        busy_actors = [actor for actor, _ in (*self._actor_calls.values(), *self._rejected_actors)]
        for actor in [*self._idle_actors, *self._starting_actors.values(), *busy_actors]:
            ray.kill(actor)
        for _, task in self._core_tasks.values():
            ray.cancel(task)
