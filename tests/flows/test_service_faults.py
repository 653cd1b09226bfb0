"""`cwsflow up` under fault injection: killed processes, restarts and server outages."""

import os
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager

import pytest
from running_service import (
    LONG_TRAINING_PARAMETERS,
    NIGHTLY_CONFIG,
    find_module_processes,
    get_deployment,
    get_run_state,
    is_responding,
    run_service,
    start_deployment,
    wait_for_final_state,
    wait_while_running,
)
from support import find_free_port, make_corpus, wait_until, write_corpus

from cwsflow.conf.workspace import Workspace
from cwsflow.tasks.registry.client import Registry

pytestmark = pytest.mark.faults
OUTAGE_SECONDS = float(os.environ.get("OUTAGE_SECONDS", 10))


def list_training_statuses(workspace):
    registry = Registry(Workspace(workspace))
    return [registry.client.get_run(run_id).info.status for run_id in registry.list_run_ids()]


def is_training(workspace):
    return list(workspace.glob("checkpoints/*/progress.json"))


def test_a_restart_closes_orphans_and_keeps_what_the_ui_saved(tmp_path):
    train = [str(write_corpus(tmp_path / "train.txt", make_corpus(300)))]
    with run_service(tmp_path, "--set", "seed=1", exit_code=-signal.SIGKILL) as first_service:
        api, nightly = first_service.api, get_deployment(first_service.api, "nightly")
        saved_parameters = {"preset": "quick", "models": ["fast"], "overrides": ["seed=2"]}
        api.patch(f"/deployments/{nightly['id']}", json={"parameters": saved_parameters})
        api.post(f"/deployments/{nightly['id']}/pause_deployment")
        schedule = f"/deployments/{nightly['id']}/schedules/{nightly['schedules'][0]['id']}"
        api.patch(schedule, json={"active": False})
        run_id = start_deployment(api, "retrain", train=train, **LONG_TRAINING_PARAMETERS)
        wait_while_running(api, run_id, lambda: is_training(first_service.workspace))
        os.killpg(first_service.process.pid, signal.SIGKILL)
    assert list_training_statuses(first_service.workspace) == ["RUNNING"]

    (first_service.workspace / "config.yaml").write_text(NIGHTLY_CONFIG.replace("30 3", "45 4"))
    with run_service(tmp_path, "--set", "seed=3", exit_code=1) as second_service:
        api, nightly = second_service.api, get_deployment(second_service.api, "nightly")
        assert get_run_state(api, run_id)["type"] == "CRASHED"
        stages = api.post("/task_runs/filter").json()
        assert {stage["state_type"] for stage in stages} == {"COMPLETED", "CRASHED"}
        wait_until(lambda: list_training_statuses(second_service.workspace) == ["KILLED"], 30)
        # The UI's changes are kept, except for values that the command has changed since.
        assert nightly["parameters"] == saved_parameters | {"overrides": ["seed=3"]}
        (schedule,) = nightly["schedules"]
        assert (schedule["schedule"]["cron"], schedule["active"]) == ("45 4 29 2 *", False)
        assert nightly["paused"]
        assert "Nightly:    OFF (the deployment is paused" in second_service.printed

        (server,) = find_module_processes(second_service.process, "prefect_app")
        server.parent().kill()  # without its supervisor, the server is not restarted
        assert second_service.process.wait(90) == 1
        assert "error: the Prefect server has stopped" in second_service.process.stderr.read()


@contextmanager
def run_remote_prefect(prefect_home, port):
    command = [sys.executable, "-m", "cwsflow.tasks.runtime.prefect_app", "127.0.0.1", str(port)]
    env = os.environ | {"PREFECT_HOME": str(prefect_home), "PREFECT_SERVER_UI_ENABLED": "false"}
    with subprocess.Popen(command, env=env) as server:
        try:
            wait_until(lambda: is_responding(f"http://127.0.0.1:{port}/api/health"))
            yield
        finally:
            server.kill()


def test_training_survives_an_outage_of_a_remote_prefect_server(tmp_path):
    """Set OUTAGE_SECONDS=200 to test a long outage."""
    train = [str(write_corpus(tmp_path / "train.txt", make_corpus(300)))]
    port, prefect_home = find_free_port(), tmp_path / "remote"
    with ExitStack() as first_server, ExitStack() as second_server:
        first_server.enter_context(run_remote_prefect(prefect_home, port))
        with run_service(
            tmp_path, env={"PREFECT_API_URL": f"http://127.0.0.1:{port}/api"}
        ) as service:
            run_id = start_deployment(service.api, "retrain", train=train, models=["fast"])
            wait_while_running(
                service.api,
                run_id,
                lambda: (
                    "raylet" in [process.name() for process in service.process.list_processes()]
                ),
            )
            first_server.close()
            # The run trains and promotes while the server is unavailable.
            wait_until(lambda: list_training_statuses(service.workspace) == ["FINISHED"])
            time.sleep(OUTAGE_SECONDS)
            second_server.enter_context(run_remote_prefect(prefect_home, port))
            assert wait_for_final_state(service.api, run_id, 400)["type"] == "COMPLETED"
            artifacts = service.api.post("/artifacts/filter").json()
            assert "report" in [artifact["key"] for artifact in artifacts]
            nightly_run_id = start_deployment(service.api, "nightly")
            assert wait_for_final_state(service.api, nightly_run_id, 400)["name"] == "NothingNew"
            assert service.process.poll() is None
