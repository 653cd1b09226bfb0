"""The variables that cwsflow sets in its own processes, and not in a program that imports it."""

import json
import os
import subprocess
import sys

import pytest

from cwsflow.tasks.runtime.environment import LIBRARY_DEFAULTS, set_library_defaults

PROXY = {"HTTP_PROXY": "http://127.0.0.1:1"}
LOOPBACK = "127.0.0.1,localhost,::1"


def get_variables_set_by_import(module):
    code = f"import os, json; old = dict(os.environ); import {module}; "
    code += "print(json.dumps(dict(os.environ.items() - old.items())))"
    environment = {
        name: value for name, value in os.environ.items() if name not in LIBRARY_DEFAULTS
    }
    return json.loads(subprocess.check_output([sys.executable, "-c", code], env=environment))


def test_importing_flows_disables_telemetry_and_importing_the_loader_sets_nothing():
    assert get_variables_set_by_import("cwsflow.flows").items() >= LIBRARY_DEFAULTS.items()
    assert get_variables_set_by_import("cwsflow.tasks.registry.locate") == {}


@pytest.mark.parametrize(
    ("variables", "expected_no_proxy"),
    [
        ({}, None),
        (PROXY, LOOPBACK),
        (PROXY | {"NO_PROXY": ".corp,localhost"}, ".corp,localhost,127.0.0.1,::1"),
        (PROXY | {"no_proxy": "*"}, "*"),
        (PROXY | {"PREFECT_API_URL": "http://prefect:4200/api"}, f"{LOOPBACK},prefect"),
        (PROXY | {"MLFLOW_TRACKING_URI": "https://mlflow.example"}, LOOPBACK),
    ],
)
def test_loopback_and_plain_http_servers_bypass_a_proxy(monkeypatch, variables, expected_no_proxy):
    monkeypatch.setattr(os, "environ", dict(variables))
    for _ in range(2):  # a child process repeats the call
        set_library_defaults()
        assert os.environ.get("no_proxy") == expected_no_proxy
    assert os.environ.items() >= PROXY.items() & variables.items()


@pytest.mark.parametrize(
    ("variables", "expected_spin_count"),
    [({}, "3000"), ({"GOMP_SPINCOUNT": "7"}, "7"), ({"OMP_WAIT_POLICY": "PASSIVE"}, "0")],
)
def test_torch_in_a_command_spins_briefly_unless_the_user_chose_a_policy(
    variables, expected_spin_count
):
    """OpenMP reads its variables once, when it is loaded, and OMP_DISPLAY_ENV prints them."""
    code = "import cwsflow.cli as cli; cli.app = lambda: __import__('torch'); cli.main()"
    environment = {k: v for k, v in os.environ.items() if not k.startswith(("OMP_", "GOMP_"))}
    environment |= variables | {"OMP_DISPLAY_ENV": "VERBOSE"}
    output = subprocess.check_output(
        [sys.executable, "-c", code], env=environment, stderr=subprocess.STDOUT, text=True
    )
    assert f"GOMP_SPINCOUNT = '{expected_spin_count}'" in output
