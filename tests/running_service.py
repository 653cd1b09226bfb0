"""Helpers that start `cwsflow up` and run its deployments."""

import re
import signal
import time
from contextlib import contextmanager
from types import SimpleNamespace

import httpx
import psutil
from support import CliProcess, find_free_port, wait_until

NIGHTLY_CONFIG = "nightly: {cron: '30 3 29 2 *', timezone: Asia/Shanghai, settle_seconds: 0}\n"
LONG_TRAINING_PARAMETERS = {
    "models": ["clnn"],
    "overrides": ["clnn.train.epochs=5000", "clnn.train.evaluations=2000"],
}


@contextmanager
def run_service(root, *arguments, env=None, exit_code=0):
    """Run `cwsflow up` in `root`, with an API client that, like the UI, never retries."""
    workspace = root / "workspace"
    workspace.mkdir(exist_ok=True)
    if not (workspace / "config.yaml").exists():
        (workspace / "config.yaml").write_text(NIGHTLY_CONFIG)
    ports = ["--port", find_free_port(), "--mlflow-port", find_free_port()]
    ports += ["--review-port", find_free_port()]
    with CliProcess("up", "--preset", "smoke", *ports, *arguments, cwd=root, env=env) as process:
        try:
            printed = ""
            while "Ctrl-C" not in printed:
                printed += (line := process.stderr.readline())
                assert line, printed
            prefect, mlflow, review = re.findall(r"http://[\d.:]+", printed)
            password = (workspace / "prefect" / "password").read_text().strip()
            auth = tuple(password.split(":"))
            hooks = {"response": [httpx.Response.read, httpx.Response.raise_for_status]}
            with httpx.Client(
                base_url=f"{prefect}/api", auth=auth, timeout=60, event_hooks=hooks, trust_env=False
            ) as api:
                yield SimpleNamespace(**locals())
        finally:
            process.send_signal(signal.SIGINT)
            process.wait(90)
    assert process.returncode == exit_code
    assert not process.find_leaked_processes()


def get_deployment(api, name):
    return api.get(f"/deployments/name/{name}/{name}").json()


def start_deployment(api, name, **parameters):
    url = f"/deployments/{get_deployment(api, name)['id']}/create_flow_run"
    return api.post(url, json={"parameters": parameters}).json()["id"]


def get_run_state(api, run_id):
    time.sleep(0.3)  # limits the request rate, since tests call this in a loop
    return api.get(f"/flow_runs/{run_id}").json()["state"]


def wait_for_final_state(api, run_id, timeout_seconds=240):
    def get_final_state():
        state = get_run_state(api, run_id)
        return state["type"] in ("COMPLETED", "FAILED", "CRASHED", "CANCELLED") and state

    return wait_until(get_final_state, timeout_seconds)


def wait_while_running(api, run_id, condition):
    """Wait until `condition` is true, and fail immediately if the run finishes first."""

    def check_condition():
        state = get_run_state(api, run_id)
        assert state["type"] in ("SCHEDULED", "PENDING", "RUNNING"), state["message"]
        return condition()

    wait_until(check_condition)


def get_run_log(api, run_id):
    time.sleep(0.3)
    lines = api.post("/logs/filter", json={"logs": {"flow_run_id": {"any_": [run_id]}}}).json()
    return "\n".join(line["message"] for line in lines)


def find_module_processes(process, module):
    """Return the descendants of the command `process` whose main module is `module`."""
    processes = []
    for child in process.list_processes():
        try:
            if "".join(child.cmdline()[3:4]).endswith(f".{module}"):
                processes.append(child)
        except psutil.Error:
            continue
    return processes


def is_responding(url):
    try:
        return httpx.get(url, trust_env=False).is_success
    except httpx.TransportError:
        return False
