"""Helpers that create registries and versions without training, and restore stored workspaces."""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
import tarfile
from contextlib import closing
from pathlib import Path

import pyarrow as pa

from cwsflow.conf.workspace import Workspace
from cwsflow.tasks.registry.client import Registry
from cwsflow.tasks.registry.stored_model import StoredModel
from cwsflow.tasks.runtime.storage import Store

_WORKSPACES_DIRECTORY = Path(__file__).parent / "workspaces"
ORIGINAL_DIRECTORY = "/tmp/cwsflow-0.3.0"  # as recorded in 0.3.0.tar.xz's MLflow database
ABSOLUTE_PATH_COLUMNS = [
    ("experiments", "artifact_location"),
    ("runs", "artifact_uri"),
    ("model_versions", "source"),
    ("model_versions", "storage_location"),
]
# Prints the result of `load` in a new interpreter, and asserts that the environment is unchanged.
_HOST_PROGRAM = """
import json, os, sys
os.environ.pop("_RJEM_MALLOC_CONF", None)
initial_environment = dict(os.environ)
import cwsflow
try:
    result = cwsflow.load(sys.argv[1], workspace=sys.argv[2]).version
except cwsflow.InputError as error:
    result = str(error)
os.environ.pop("_RJEM_MALLOC_CONF", None)  # Polars sets it, and MLflow imports Polars if installed
assert dict(os.environ) == initial_environment, os.environ.items() ^ initial_environment.items()
print(json.dumps([result, sorted({"mlflow", "pyarrow", "pydantic"} & sys.modules.keys())]))
"""


def unpack_workspace(name, directory):
    """Extract what an earlier release stored. The archives in workspaces/ are never regenerated."""
    with tarfile.open(_WORKSPACES_DIRECTORY / f"{name}.tar.xz") as archive:
        archive.extractall(directory, filter="data")


def restore_workspace_0_3_0(directory):
    """Unpack the result of a nightly run of release 0.3.0, with all three models at smoke size.

    Its inbox has labelled text, raw text, corrections and a dictionary. The archive omits the
    Prefect database, the logs and MLflow's copies of the code.
    """
    unpack_workspace("0.3.0", directory)
    # MLflow stores absolute paths. Replacing them makes it a workspace that was never moved.
    with closing(sqlite3.connect(directory / "workspace/mlflow.db")) as connection, connection:
        for table, column in ABSOLUTE_PATH_COLUMNS:
            statement = f"UPDATE {table} SET {column} = replace({column}, ?, ?)"
            connection.execute(statement, (ORIGINAL_DIRECTORY, str(directory)))


def create_registry(root):
    return Registry(Workspace(root).create(), timeout_seconds=0)


def add_version(registry, bundle, key, name="fast", storage=None):
    artifact_location = f"{storage or registry.workspace.root}/models"
    run_id = registry.get_or_create_run(name, key, artifact_location, {"seed": 0})
    stored = StoredModel(Store(f"{artifact_location}/{run_id}/artifacts"))
    stored.store.upload_directory("bundle", bundle)
    stored.store.write_json("shards.json", [])
    stored.store.write_table("learnt.parquet", pa.table({"id": range(100)}))
    return registry.register_version(name, run_id, f"{stored.store.uri}/bundle", {})


def run_python(*arguments, env=None):
    """Run Python without cwsflow's environment variables. File modes apply even to root."""
    excluded_prefixes = ("MLFLOW_", "PREFECT_", "RAY_", "DO_NOT_TRACK", "AWS_REQUEST")
    environment = {
        name: value for name, value in os.environ.items() if not name.startswith(excluded_prefixes)
    }
    is_root = os.geteuid() == 0 and shutil.which("setpriv")
    command = ["setpriv", "--bounding-set=-dac_override"] if is_root else []
    command += [sys.executable, "-P", *map(str, arguments)]
    result = subprocess.run(
        command, env=environment | (env or {}), capture_output=True, encoding="utf-8"
    )
    assert result.returncode == 0, result.stderr
    return result.stdout


def load_in_subprocess(reference, root, env=None):
    """Return the loaded version or the error message, and the slow libraries that were imported."""
    return tuple(json.loads(run_python("-c", _HOST_PROGRAM, reference, root, env=env)))
