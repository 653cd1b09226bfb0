"""What a training run does to its storage: it recovers from corrupt shards, and frees old ones."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar

from ..model.errors import CorruptFileError, FileError, InputError
from ..tasks.registry.prune import prune_storage
from ..tasks.run import Run
from ..tasks.runtime.corruption import delete_corrupt_shards, pop_corrupt_names
from ..tasks.runtime.manifests import write_run_status
from ..tasks.runtime.progress import report_notice, report_progress

_MAX_LISTED_SHARDS = 3
_corrupt_names: ContextVar[set[str]] = ContextVar("corrupt_names")  # of all attempts of one run


class _RestartError(Exception):
    """The run failed, and corrupt shards that it may have read have been deleted."""


def retry_after_corruption[Result](attempt: Callable[[], Result]) -> Result:
    """Call `attempt` again whenever `track_storage_use` has deleted new corrupt shards.

    Each attempt reuses all valid shards and checkpoints, so it computes only the deleted ones.
    """
    token = _corrupt_names.set(set())
    try:
        while True:
            with suppress(_RestartError):
                result = attempt()
                break
        if names := sorted(_corrupt_names.get()):
            count = f"{len(names):,} corrupt shard{'s' * (len(names) > 1)}"
            listed_names = names[:_MAX_LISTED_SHARDS] + ["..."] * (len(names) > _MAX_LISTED_SHARDS)
            report_notice(f"Recovered from {count} ({', '.join(listed_names)}).")
        return result
    finally:
        _corrupt_names.reset(token)


@contextmanager
def track_storage_use(run: Run, warn: Callable[[str], object]) -> Iterator[None]:
    """Record the status of `run`, and delete the corrupt shards that it encounters."""
    store, run_name = run.runtime.store, run.runtime.name
    write_run_status(store, run_name, run.workspace, "running")
    try:
        yield
    except Exception as error:
        if isinstance(error, CorruptFileError):
            store.record_corruption(error.path.removeprefix(f"{store.uri}/"))
        elif isinstance(error, FileError) and error.path.startswith(store.uri):
            raise  # the storage may be unavailable, and each request would wait for it
        with suppress(FileError):  # this must not hide `error`
            write_run_status(store, run_name, run.workspace, "failed")
            if _discard_corrupt_shards(run, warn, has_failed=True):
                raise _RestartError from error
        raise
    _discard_corrupt_shards(run, warn, has_failed=False)
    write_run_status(store, run_name, run.workspace, "finished")


def _discard_corrupt_shards(run: Run, warn: Callable[[str], object], has_failed: bool) -> bool:
    """Return whether a shard was deleted that no earlier attempt had found corrupt."""
    store, known_names = run.runtime.store, _corrupt_names.get()
    if not (reported_names := pop_corrupt_names(store)):
        return False
    # A failed run verifies all its shards, so that it need not restart once for each of them.
    paths = reported_names | (run.runtime.used_paths if has_failed else set())
    report_progress("Verify shards", 0)
    deleted_names = delete_corrupt_shards(store, paths)
    report_progress("Verify shards", 1)
    has_new_names = bool(deleted_names - known_names)
    for name in sorted((reported_names | deleted_names) - known_names):
        warn(f"The shard {store.uri}/{name} was corrupt. It is rebuilt if it is needed.")
        known_names.add(name)
    return has_new_names


def free_unused_storage(run: Run, keep_versions: int | None = None) -> None:
    """Apply `nightly.keep_runs` and `keep_versions` at the end of a successful run."""
    store, keep_runs = run.runtime.store, run.settings.nightly.keep_runs
    if keep_runs is None and keep_versions is None:
        return
    report_progress("Prune", 0)
    try:
        write_run_status(store, run.runtime.name, run.workspace, "finished")
        result = prune_storage(
            store,
            run.registry,
            keep_runs or sys.maxsize,
            keep_versions=keep_versions,
            is_automatic=True,
        )
    except InputError as error:  # the run's models are released, so it has not failed
        report_notice(f"Cannot free old shards: {error}.")
    else:
        if result.entry_count or result.versions:
            versions = ", ".join(map(str, result.versions))
            deletion_clause = f", and deleted {versions}" if versions else ""
            report_notice(f"Freed {result.byte_count / 1e6:,.1f} MB{deletion_clause}.")
    report_progress("Prune", 1)
