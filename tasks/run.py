"""The context of one flow or command: its settings, storage, cluster, registry and run lock."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property

from filelock import FileLock

from ..conf.settings import Settings
from ..conf.workspace import Workspace
from ..model.errors import InputError
from .registry.client import Registry
from .runtime.cluster import Cluster
from .runtime.context import Runtime
from .runtime.progress import report_progress
from .runtime.storage import Store


@dataclass
class Run:
    workspace: Workspace
    settings: Settings

    @cached_property
    def runtime(self) -> Runtime:
        store = Store.from_location(self.settings.storage or self.workspace.root)
        return Runtime(store, Cluster(self.settings.workers, store))

    @cached_property
    def registry(self) -> Registry:
        return Registry(self.workspace, storage=self.settings.storage)

    def with_settings(self, settings: Settings) -> "Run":
        """Return a run with different `settings` that shares this run's runtime and registry."""
        derived_run = Run(self.workspace, settings)
        derived_run.runtime, derived_run.registry = self.runtime, self.registry
        return derived_run


PreflightCheck = Callable[[Run], object]
_LOCK_STAGE = "Wait for the run lock"
_LOCK_POLL_SECONDS = 0.5


@contextmanager
def open_run(
    workspace: Workspace,
    settings: Settings,
    exclusive: bool = True,
    check: PreflightCheck | None = None,
    log: Callable[[str], object] = lambda message: None,
) -> Iterator[Run]:
    """Create the workspace and yield a `Run`. Close its cluster connection on exit.

    A run that writes shards or models must be `exclusive`: it holds the workspace's run lock, which
    the operating system releases if the process is killed. `check` is called before waiting for the
    lock, so that an invalid path is rejected immediately.
    """
    if settings.project != workspace.project:
        raise InputError(
            f"project={settings.project} can be set only in {workspace.root / 'config.yaml'}, "
            "because every command in the workspace must use the same registered models"
        )
    run = Run(workspace.create(), settings)
    with closing(run.runtime.cluster), ExitStack() as stack:
        if check:
            check(run)
        if exclusive:
            stack.enter_context(_acquire_run_lock(run, log))
            # Stop this run's workers before the lock is released.
            stack.callback(run.runtime.cluster.close)
        yield run


@contextmanager
def _acquire_run_lock(run: Run, log: Callable[[str], object]) -> Iterator[None]:
    """Hold the run lock. On acquiring and on releasing it, close all open MLflow runs."""
    lock = FileLock(run.workspace.get_lock_path("run"))
    try:
        lock.acquire(timeout=0)
    except TimeoutError:
        log("Waiting for the run lock: only one run at a time can train in a workspace.")
        report_progress(_LOCK_STAGE, 0)
        lock.acquire(poll_interval=_LOCK_POLL_SECONDS)
        log("Acquired the run lock: the other run has ended.")
        report_progress(_LOCK_STAGE, 1)
    try:
        run.registry.close_orphaned_runs()
        yield
        run.registry.close_orphaned_runs("FINISHED")
    except BaseException as error:
        _close_mlflow_runs(run.workspace, "FAILED" if isinstance(error, Exception) else "KILLED")
        raise
    finally:
        lock.release()


def close_orphaned_trainings(workspace: Workspace) -> None:
    """Close the MLflow runs that a killed process left open, unless the run lock is held."""
    with suppress(TimeoutError), FileLock(workspace.get_lock_path("run"), timeout=0):
        _close_mlflow_runs(workspace, "KILLED")


def _close_mlflow_runs(workspace: Workspace, status: str) -> None:
    with suppress(InputError):  # if the MLflow server is unavailable, the next run closes them
        Registry(workspace, timeout_seconds=0).close_orphaned_runs(status)
