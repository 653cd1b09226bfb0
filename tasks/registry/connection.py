"""Call MLflow with timeouts and retries, and convert its exceptions to errors for users."""

import os
import re
import sqlite3
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager
from urllib.parse import urlsplit

from ...conf.workspace import Workspace
from ...model.errors import FileError, InputError
from ..runtime.environment import override_environment
from ..runtime.retry import retry_with_backoff

_REQUEST_TIMEOUT_SECONDS = 4
_RETRYING_REQUEST_TIMEOUT_SECONDS = 60  # for callers that retry during an outage
_MAX_REASON_LENGTH = 300


def call_mlflow[Result](
    call: Callable[[], Result], workspace: Workspace, timeout_seconds: float
) -> Result:
    """Return `call()`, retrying through an outage of up to `timeout_seconds`.

    MLflow's own retries would block a lookup for minutes, and fail a write at the first 503.
    """
    outer_error = sys.exception()  # the caller may be handling an error of its own
    transient_errors: list[Exception] = []

    def call_once() -> Result:
        with _configure_mlflow(workspace.tracking_uri, bool(timeout_seconds)):
            from mlflow.exceptions import MlflowException
            from sqlalchemy.exc import SQLAlchemyError

            try:
                return call()
            except (MlflowException, SQLAlchemyError, sqlite3.Error) as error:
                status = error.get_http_status_code() if isinstance(error, MlflowException) else 500
                user_error, is_transient = _create_user_error(
                    workspace, status, _describe_root_cause(error, outer_error)
                )
                if is_transient:
                    transient_errors.append(user_error)
                raise user_error from None  # MLflow's own message may hold a password

    return retry_with_backoff(call_once, transient_errors.__contains__, timeout_seconds)


def _create_user_error(workspace: Workspace, status: int, reason: str) -> tuple[InputError, bool]:
    """Return the error to show to users, and whether the failure is transient."""
    if database := workspace.database_path:
        hint = ""
        if "full" in reason or "disk I/O" in reason:
            hint = ": free some space on its disk, as with `cwsflow prune`"
        elif "malformed" in reason or "not a database" in reason:
            hint = ": restore it from a backup"
        error = FileError(database, None, f"cannot use the registry ({reason}){hint}")
        return error, "locked" in reason
    if status == 403:
        hint = "ask its administrator for permission on the experiment and the registered models"
        return InputError(f"{workspace.registry_name} denied access ({reason}): {hint}"), False
    if status == 401:
        hint = "set MLFLOW_TRACKING_USERNAME and MLFLOW_TRACKING_PASSWORD"
        return InputError(f"{workspace.registry_name} rejected the credentials: {hint}"), False
    message = f"cannot use {workspace.registry_name}, which MLFLOW_TRACKING_URI names ({reason})"
    return InputError(message), status >= 500 or status == 429


def _describe_root_cause(error: BaseException, outer_error: BaseException | None) -> str:
    """Return the message of the innermost cause of `error`, without credentials in URLs."""
    while (cause := error.__cause__ or error.__context__) and cause is not outer_error:
        if isinstance(cause, LookupError | ValueError):  # less informative than its wrapper
            break
        error = cause
    return re.sub(r"//[^/@\s]*@", "//", " ".join(str(error).split()))[:_MAX_REASON_LENGTH]


def _configure_mlflow(uri: str, is_retrying: bool) -> AbstractContextManager[None]:
    """Set MLflow's options in the environment temporarily, since a host application may own it."""
    timeout = _RETRYING_REQUEST_TIMEOUT_SECONDS if is_retrying else _REQUEST_TIMEOUT_SECONDS
    defaults = {
        "MLFLOW_CONFIGURE_LOGGING": "false",
        "MLFLOW_DISABLE_TELEMETRY": "true",
        "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "1",
        "MLFLOW_HTTP_REQUEST_TIMEOUT": str(timeout),
        "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    }
    overrides = {name: value for name, value in defaults.items() if name not in os.environ}
    # A proxy could read the password, and cannot reach this machine's loopback interface.
    if uri.startswith("http://"):
        no_proxy_hosts = (os.environ.get("no_proxy") or os.environ.get("NO_PROXY") or "").split(",")
        if not {host := urlsplit(uri).hostname or "", "*"} & set(no_proxy_hosts):
            overrides["no_proxy"] = ",".join(filter(None, [*no_proxy_hosts, host]))
    return override_environment(overrides)
