"""The connection to MLflow, and the MLflow run of each training."""

import logging
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property, partial, wraps
from typing import Any, Concatenate

from filelock import FileLock

from ...conf.workspace import Workspace
from ...model.files.access import list_directory
from .connection import call_mlflow
from .index import get_database_signature

PAGE_SIZE = 100  # small enough for any server's limit
_DEFAULT_TIMEOUT_SECONDS = 600
_EXPERIMENT = "cwsflow"
# Without this tag, MLflow's UI displays the experiment as language-model traces.
_EXPERIMENT_TAGS = {"mlflow.experimentKind": "custom_model_development"}
_VIEW_TYPE_ALL = 3  # mlflow.entities.ViewType.ALL, which includes deleted experiments and runs


def retry_on_outage[Client: "TrackingClient", **P, T](
    method: Callable[Concatenate[Client, P], T],
) -> Callable[Concatenate[Client, P], T]:
    """Decorate an idempotent method that calls MLflow, so that it is retried during an outage."""

    @wraps(method)
    def call_with_retry(self: Client, /, *arguments: P.args, **options: P.kwargs) -> T:
        def call() -> T:
            result = method(self, *arguments, **options)
            self._refresh_index()
            return result

        return call_mlflow(call, self.workspace, self.timeout_seconds)

    return call_with_retry


class TrackingClient:
    """The MLflow client of a workspace. Calls are retried during an outage for `timeout_seconds`.

    The default suits unattended runs. Interactive commands pass 0.
    """

    def __init__(
        self,
        workspace: Workspace,
        timeout_seconds: float = _DEFAULT_TIMEOUT_SECONDS,
        read_only: bool = False,
        storage: str | None = None,
    ) -> None:
        self.workspace, self.timeout_seconds, self.read_only = workspace, timeout_seconds, read_only
        self.storage = storage  # the setting `storage`, if the caller has loaded the settings
        # Set when a read-only client uses a migrated copy: the original's signature at that time.
        self._copied_database_signature: str | None = None

    @cached_property
    def lock(self) -> FileLock:
        """The lock that the gate or a command holds to change a champion. Reads take no lock."""
        return FileLock(self.workspace.create().get_lock_path("registry"))

    @cached_property
    def client(self) -> Any:
        from mlflow import MlflowClient

        from .schema import create_migrated_copy, is_schema_current, migrate_database

        uri, database = self.workspace.tracking_uri, self.workspace.database_path
        if self.read_only:
            if database and not is_schema_current(database):
                self._copied_database_signature = get_database_signature(database)
                uri = f"sqlite:///{create_migrated_copy(database)}"
            return MlflowClient(uri, uri)
        logging.getLogger("mlflow").setLevel(logging.WARNING)
        # This logger prints a traceback for each database error, which `call_mlflow` also reports.
        logging.getLogger("mlflow.store.db").setLevel(logging.CRITICAL)
        if database and not is_schema_current(database):
            with self.lock:
                migrate_database(database)
        return MlflowClient(uri, uri)

    def open_database(self) -> None:
        """Create or migrate the database. Raise without retrying if the server is unavailable."""
        call_mlflow(lambda: self.client.search_registered_models(max_results=1), self.workspace, 0)

    def _refresh_index(self) -> None:
        """Called after each successful call to MLflow."""

    @retry_on_outage
    def get_or_create_run(
        self,
        name: str,
        key: str,
        artifact_location: str,
        settings: Mapping[str, Any],
        run_name: str = "",
    ) -> str:
        """Return the id of the run with the cache key `key`, so that a retry gets the same run."""
        from mlflow.entities import Param

        from ...conf.loading import flatten_settings

        experiment_id = self._get_or_create_experiment(artifact_location)
        tags = {"key": key, "model": name}
        runs = self.client.search_runs([experiment_id], f"tags.key = '{key}'")
        run = (runs or [self.client.create_run(experiment_id, None, tags, run_name or name)])[0]
        run_id = run.info.run_id
        if run.info.status != "FINISHED":
            self.workspace.open_runs_directory.mkdir(parents=True, exist_ok=True)
            (self.workspace.open_runs_directory / run_id).touch()
            self.client.update_run(run_id, "RUNNING")
        if not run.data.params:
            params = [Param(key, str(value)) for key, value in flatten_settings(settings)]
            self.client.log_batch(run_id, params=params)
        return run_id

    @retry_on_outage
    def get_runs_page_path(self, artifact_location: str) -> str:
        """Return the path of the page that lists the runs, relative to the URL of MLflow's UI."""
        experiment_id = self._get_or_create_experiment(artifact_location)
        return f"#/experiments/{experiment_id}/runs?workflowType=machine_learning"

    def _get_or_create_experiment(self, artifact_location: str) -> str:
        # A server accepts a version only from within its run's artifacts, so each storage
        # location needs an experiment of its own.
        for name in (_EXPERIMENT, f"{_EXPERIMENT} {artifact_location}"):
            experiment = self.client.get_experiment_by_name(name)
            if experiment is None:
                return self.client.create_experiment(name, artifact_location, _EXPERIMENT_TAGS)
            if experiment.artifact_location.removeprefix("file://") == artifact_location:
                break
        if experiment.lifecycle_stage == "deleted":
            self.client.restore_experiment(experiment.experiment_id)
        for key, value in _EXPERIMENT_TAGS.items() - experiment.tags.items():
            self.client.set_experiment_tag(experiment.experiment_id, key, value)
        return experiment.experiment_id

    @retry_on_outage
    def log_metrics(self, run_id: str, points: list[tuple[str, int, float]]) -> None:
        from mlflow.entities import Metric

        timestamp_ms = int(time.time() * 1000)
        metrics = [Metric(name, value, timestamp_ms, step) for name, step, value in points]
        self.client.log_batch(run_id, metrics=metrics)

    @retry_on_outage
    def copy_metric_history(
        self, source_run_id: str, target_run_id: str, names: Iterable[str]
    ) -> None:
        for name in names:
            self.client.log_batch(
                target_run_id, metrics=self.client.get_metric_history(source_run_id, name)
            )

    @retry_on_outage
    def finish_run(
        self, run_id: str, tags: Mapping[str, str] | None = None, status: str = "FINISHED"
    ) -> None:
        for key, value in (tags or {}).items():
            self.client.set_tag(run_id, key, value)
        call_if_exists(self.client.set_terminated, run_id, status)
        (self.workspace.open_runs_directory / run_id).unlink(missing_ok=True)

    def close_orphaned_runs(self, status: str = "KILLED") -> None:
        """End the runs that this workspace left open. Only the run lock's holder may call this."""
        for marker in list_directory(self.workspace.open_runs_directory):
            self.finish_run(marker.name, status=status)

    @retry_on_outage
    def discard_training(self, run_id: str) -> None:
        """Invalidate the run's key, so the same training gets a new run, files and version."""
        call_if_exists(self.client.set_tag, run_id, "key", "discarded")

    @retry_on_outage
    def list_run_ids(self) -> set[str]:
        experiments = search_all_pages(self.client.search_experiments, view_type=_VIEW_TYPE_ALL)
        experiment_ids = [
            experiment.experiment_id
            for experiment in experiments
            if experiment.name.startswith(_EXPERIMENT)
        ]
        runs = search_all_pages(
            self.client.search_runs, experiment_ids=experiment_ids, run_view_type=_VIEW_TYPE_ALL
        )
        return {run.info.run_id for run in runs} if experiment_ids else set()


def call_if_exists[T](function: Callable[..., T], *arguments: str) -> T | None:
    """Return `function(*arguments)`, or None if the MLflow entity does not exist.

    MLflow reports a missing alias or a deleted run as INVALID_PARAMETER_VALUE.
    """
    from mlflow.exceptions import MlflowException

    try:
        return function(*arguments)
    except MlflowException as error:
        if error.error_code in ("RESOURCE_DOES_NOT_EXIST", "INVALID_PARAMETER_VALUE"):
            return None
        raise


def search_all_pages(search: Callable[..., Any], **query: Any) -> Iterator[Any]:
    search = partial(search, **query, max_results=PAGE_SIZE)
    yield from (page := search())
    while page.token:
        yield from (page := search(page_token=page.token))
