"""Every use of MLflow's private API. `test_mlflow_adapter.py` fails if that API changes."""

from contextlib import AbstractContextManager
from unittest.mock import patch


def skip_requirement_check() -> AbstractContextManager[object]:
    """Keep `save_model` from comparing its requirements with the installed versions.

    That check lists the files of every installed package, which takes over a second. If a later
    MLflow renames the function, the check runs again and only that time is lost.
    """
    target = "mlflow.utils.environment.warn_dependency_requirement_mismatches"
    return patch(target, lambda *_, **__: None, create=True)
