"""The MLflow server with authentication: `python -m cwsflow.tasks.registry.mlflow_app`.

It accepts the MLFLOW_TRACKING_USERNAME and MLFLOW_TRACKING_PASSWORD of its own environment.
"""

import os
import sys
from pathlib import Path

import typer
import uvicorn

from ..runtime.basic_auth import require_basic_auth
from ..runtime.environment import pause_garbage_collection, set_library_defaults
from .schema import migrate_database

_SQLITE_PREFIX = "sqlite:///"
_CREDENTIAL_VARIABLES = ("MLFLOW_TRACKING_USERNAME", "MLFLOW_TRACKING_PASSWORD")
_LOGIN_MESSAGE = f"Log in. A program sets {' and '.join(_CREDENTIAL_VARIABLES)}."


def serve_mlflow(
    backend_store_uri: str = typer.Option(),
    default_artifact_root: str = typer.Option(),
    host: str = "127.0.0.1",
    port: int = 5000,
) -> None:
    credentials = [os.environ.get(name, "") for name in _CREDENTIAL_VARIABLES]
    if not all(credentials):
        sys.exit(f"error: set {' and '.join(_CREDENTIAL_VARIABLES)}")
    set_library_defaults()
    os.environ["MLFLOW_SERVER_ENABLE_JOB_EXECUTION"] = "false"
    with pause_garbage_collection():
        from mlflow.server.fastapi_app import create_fastapi_app
        from mlflow.server.handlers import initialize_backend_stores

        if backend_store_uri.startswith(_SQLITE_PREFIX):
            migrate_database(Path(backend_store_uri.removeprefix(_SQLITE_PREFIX)).resolve())
        initialize_backend_stores(backend_store_uri, backend_store_uri, default_artifact_root)
        app = require_basic_auth(create_fastapi_app(), ":".join(credentials), _LOGIN_MESSAGE)
    # MLflow's start-up hooks only serve its assistant and its jobs.
    uvicorn.run(app, host=host, port=port, lifespan="off", access_log=False)


if __name__ == "__main__":
    typer.run(serve_mlflow)
