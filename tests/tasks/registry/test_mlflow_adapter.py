"""The private API of MLflow that `mlflow_adapter` uses."""

from contextlib import nullcontext
from unittest.mock import patch

import pytest

from cwsflow.tasks.registry.mlflow_adapter import skip_requirement_check


@pytest.mark.parametrize("is_skipped", [False, True])
def test_saving_a_model_checks_its_requirements_unless_that_is_skipped(tmp_path, is_skipped):
    import mlflow.pyfunc

    with (
        patch("mlflow.utils.requirements_utils._check_requirement_satisfied") as check,
        skip_requirement_check() if is_skipped else nullcontext(),
    ):
        check.return_value = None
        mlflow.pyfunc.save_model(tmp_path / "model", "loader", pip_requirements=["numpy"])
    assert check.called != is_skipped
