"""`cwsflow up`. The tests share one service, behind proxies that must receive no request."""

import socketserver
import stat
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import httpx
import psutil
import pytest
from running_service import (
    LONG_TRAINING_PARAMETERS,
    find_module_processes,
    get_deployment,
    get_run_log,
    get_run_state,
    is_responding,
    run_service,
    start_deployment,
    wait_for_final_state,
    wait_while_running,
)
from support import make_corpus, run_cli, wait_until, write_corpus

from cwsflow.conf.workspace import Workspace
from cwsflow.tasks.registry.client import Registry


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    proxy_requests = []

    class Proxy(socketserver.BaseRequestHandler):
        def handle(self):
            proxy_requests.append(self.request.recv(200))

    with socketserver.TCPServer(("127.0.0.1", 0), Proxy) as proxy:
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        address = f"127.0.0.1:{proxy.server_address[1]}"
        env = {"http_proxy": f"http://{address}", "ALL_PROXY": f"socks://{address}"}
        env |= {"no_proxy": "", "NO_PROXY": "", "PREFECT_RUNNER_PROCESS_LIMIT": "2"}
        with run_service(tmp_path_factory.mktemp("service"), env=env) as service:
            yield service
        proxy.shutdown()
    assert proxy_requests == []


def get_listening_addresses(process):
    sockets = [socket for child in process.list_processes() for socket in child.net_connections()]
    return {socket.laddr.ip for socket in sockets if socket.status == psutil.CONN_LISTEN}


@contextmanager
def suspend_training(processes):
    (worker,) = [
        process for process in processes if "RayTrainWorker" in " ".join(process.cmdline())
    ]
    worker.suspend()
    try:
        yield
    finally:
        worker.resume()


def test_servers_require_a_password_and_listen_only_on_loopback(service):
    with httpx.Client(trust_env=False) as client:
        assert client.post(f"{service.prefect}/api/deployments/filter").status_code == 401
        assert client.get(service.prefect).status_code == 200
        models_url = f"{service.mlflow}/api/2.0/mlflow/registered-models/search"
        for url in (service.mlflow, models_url, f"{service.mlflow}/graphql"):
            assert client.get(url).status_code == 401
            assert client.post(url, auth=("admin", "wrong")).status_code == 401
        assert client.get(service.review).status_code == 401
        assert client.get(service.review, auth=service.auth).status_code == 200
        assert client.get(service.mlflow, auth=service.auth).status_code == 200
        assert client.get(models_url, auth=service.auth).status_code == 200
    assert stat.S_IMODE((service.workspace / "prefect" / "password").stat().st_mode) == 0o600
    assert get_listening_addresses(service.process) == {"127.0.0.1"}
    for server in (
        *find_module_processes(service.process, "prefect_app"),
        *find_module_processes(service.process, "mlflow_app"),
    ):
        assert server.environ()["DO_NOT_TRACK"] == "1"
        assert server.environ()["MLFLOW_DISABLE_TELEMETRY"] == "true"
    assert "already serving" in run_cli("up", cwd=service.root).stderr


def test_every_flow_is_deployed_with_field_descriptions(service):
    deployments = {
        deployment["name"]: deployment
        for deployment in service.api.post("/deployments/filter").json()
    }
    assert set(deployments) == {
        "retrain",
        "nightly",
        "segment-corpus",
        "parse-corpus",
        "train-parser",
        "experiment",
    }
    (schedule,) = deployments["nightly"]["schedules"]
    assert (schedule["active"], schedule["schedule"]["timezone"]) == (True, "Asia/Shanghai")
    assert "Nightly:    30 3 29 2 * (Asia/Shanghai)" in service.printed
    for deployment in deployments.values():
        fields = deployment["parameter_openapi_schema"]["properties"]
        assert all(field["description"] for field in fields.values())
    fields = deployments["retrain"]["parameter_openapi_schema"]["properties"]
    assert fields["preset"]["enum"] == ["smoke", "quick", "cpu", "gpu"]


def test_runs_can_be_created_while_the_database_is_busy(service):
    url = f"/deployments/{get_deployment(service.api, 'nightly')['id']}/create_flow_run"
    scheduled_state = {
        "type": "SCHEDULED",
        "state_details": {"scheduled_time": "2999-01-01T00:00:00Z"},
    }
    with ThreadPoolExecutor(4) as executor:
        responses = executor.map(
            lambda _: service.api.post(url, json={"state": scheduled_state}), range(24)
        )
        assert len({response.json()["id"] for response in responses}) == 24


def test_a_database_write_error_is_reported_in_the_response(service):
    (server,) = find_module_processes(service.process, "prefect_app")
    limits = server.rlimit(psutil.RLIMIT_FSIZE)
    server.rlimit(psutil.RLIMIT_FSIZE, (1, limits[1]))
    try:
        with pytest.raises(httpx.HTTPStatusError) as raised:
            service.api.post("/flows/", json={"name": "one more"})
    finally:
        server.rlimit(psutil.RLIMIT_FSIZE, limits)
    assert "Prefect cannot use its database: disk" in raised.value.response.text


@pytest.mark.faults
def test_runs_queue_for_the_lock_survive_a_server_kill_and_can_be_cancelled(service):
    api, corpus = service.api, write_corpus(service.root / "train.txt", make_corpus(300))
    raw = write_corpus(service.root / "raw.txt", make_corpus(50), separator="")
    idle_processes = set(service.process.list_processes())
    long_run_id = start_deployment(
        api, "retrain", train=[f" {corpus}\n", ""], **LONG_TRAINING_PARAMETERS
    )
    wait_while_running(
        api, long_run_id, lambda: list(service.workspace.glob("checkpoints/*/progress.json"))
    )
    # Python's resource tracker starts with the first run, but belongs to the service.
    new_processes = set(service.process.list_processes()) - idle_processes
    run_processes = {
        process for process in new_processes if "resource_tracker" not in process.cmdline()[-1]
    }
    assert get_listening_addresses(service.process) <= {"127.0.0.1", "::ffff:127.0.0.1"}

    # Training would otherwise take the cores from every process that the next steps start.
    with suspend_training(run_processes):
        (server,) = find_module_processes(service.process, "prefect_app")
        server.kill()
        wait_until(lambda: set(find_module_processes(service.process, "prefect_app")) - {server})
        wait_until(lambda: is_responding(f"{service.prefect}/api/health"))

        invalid_run_id = start_deployment(api, "retrain", train=[str(raw)])
        failed_state = wait_for_final_state(api, invalid_run_id)
        assert failed_state["type"] == "FAILED"
        assert "the field raw" in failed_state["message"] and "--" not in failed_state["message"]
        write_corpus(service.workspace / "inbox" / "labelled" / "news.txt", make_corpus(300))
        overrides = [" nightly.models=fast\n", "　"]
        nightly_run_id = start_deployment(api, "nightly", overrides=overrides)
        wait_until(lambda: get_run_state(api, nightly_run_id)["type"] != "SCHEDULED")
        # Both slots of the training flows' runner are now occupied.
        blank_run_id = start_deployment(api, "segment-corpus", path=str(raw), output=" ")
        wait_while_running(
            api,
            nightly_run_id,
            lambda: "Waiting for the run lock" in get_run_log(api, nightly_run_id),
        )
        assert wait_for_final_state(api, blank_run_id)["message"] == "the field output is empty"
        assert get_run_state(api, long_run_id)["type"] == "RUNNING"

    api.post(f"/flow_runs/{long_run_id}/set_state", json={"state": {"type": "CANCELLING"}})
    assert wait_for_final_state(api, long_run_id)["type"] == "CANCELLED"
    _, alive = psutil.wait_procs(run_processes, 60)
    assert len(run_processes) > 5
    assert [process for process in alive if process.status() != psutil.STATUS_ZOMBIE] == []
    nightly_state = wait_for_final_state(api, nightly_run_id)
    assert nightly_state["type"] == "COMPLETED" and "fast:1" in nightly_state["message"]
    registry = Registry(Workspace(service.workspace))
    runs = [registry.client.get_run(run_id) for run_id in registry.list_run_ids()]
    statuses = {run.data.tags["model"]: run.info.status for run in runs}
    assert statuses == {"clnn": "KILLED", "fast": "FINISHED"}


def test_stopping_the_service_ends_its_runs(service):
    """This test must be the last in this file, because it stops the shared service."""
    corpus = write_corpus(service.root / "more.txt", make_corpus(300, seed=1))
    run_id = start_deployment(
        service.api, "retrain", train=[str(corpus)], **LONG_TRAINING_PARAMETERS
    )
    wait_while_running(
        service.api,
        run_id,
        lambda: "raylet" in [process.name() for process in service.process.list_processes()],
    )
    service.process.terminate()
    assert service.process.wait(90) == 0
    assert not service.process.find_leaked_processes()
