"""A registry on an MLflow server: authentication, paging, retries and timeouts."""

import socket
import threading
import time
from collections import Counter
from contextlib import contextmanager
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from registered import add_version, create_registry, load_in_subprocess
from support import find_free_port, make_corpus, write_corpus

import cwsflow
from cwsflow.conf.workspace import Workspace
from cwsflow.flows.retrain import retrain
from cwsflow.model.errors import InputError
from cwsflow.tasks.registry import connection, tracking
from cwsflow.tasks.registry.client import ChampionRecord, Registry
from cwsflow.tasks.registry.locate import find_version
from cwsflow.tasks.runtime import retry
from cwsflow.tasks.runtime.servers import ensure_password_file, open_mlflow_ui


@pytest.fixture(scope="module")
def server_environment(tmp_path_factory):
    """The environment variables that a client of a running MLflow server needs."""
    workspace = Workspace(tmp_path_factory.mktemp("server"))
    create_registry(workspace.root).open_database()
    with open_mlflow_ui(workspace, find_free_port()) as address:
        user, password = ensure_password_file(workspace).read_text().strip().split(":")
        credentials = {"MLFLOW_TRACKING_USERNAME": user, "MLFLOW_TRACKING_PASSWORD": password}
        yield {"MLFLOW_TRACKING_URI": address, **credentials}


@pytest.fixture
def remote_environment(server_environment, monkeypatch):
    for name, value in server_environment.items():
        monkeypatch.setenv(name, value)
    return server_environment


@contextmanager
def run_lossy_proxy(address, is_response_lost):
    """Forward every request to `address`, but respond with 503 if `is_response_lost(path)`."""

    class Handler(BaseHTTPRequestHandler):
        def forward_request(self):
            backend = HTTPConnection(address.removeprefix("http://"))
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            headers = {name: value for name, value in self.headers.items() if name != "Host"}
            backend.request(self.command, self.path, body, headers)
            response = backend.getresponse()
            self.send_response_only(503 if is_response_lost(self.path) else response.status)
            self.end_headers()
            self.wfile.write(response.read())

        do_GET = do_POST = do_DELETE = forward_request

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as proxy:
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{proxy.server_port}"
        proxy.shutdown()


def test_training_loading_and_several_pages_of_versions(
    remote_environment, workspace, tmp_path, monkeypatch
):
    write_corpus(tmp_path / "train.txt", make_corpus(300))
    retrain(["train.txt"], models=["fast"], preset="smoke")
    assert not (workspace.root / "mlflow.db").exists()

    monkeypatch.setattr(tracking, "PAGE_SIZE", 2)
    registry = Registry(other_workspace := Workspace(tmp_path / "elsewhere"))
    first_version = registry.get_version("fast")
    for _ in range(4):
        registry.client.create_model_version("fast", first_version.source, first_version.run_id)
    versions = registry.list_versions("fast")
    assert [version.number for version in versions] == [1, 2, 3, 4, 5]
    with pytest.raises(InputError, match="belongs to another workspace"):
        registry.promote_version(versions[-1])
    registry.claim_models(force=True)
    registry.promote_version(versions[-1])
    assert registry.roll_back_champion("fast") == first_version
    assert cwsflow.load("fast:5", workspace=other_workspace.root).cut("他去") == ["他", "去"]
    for reference, description in {"fast:6": "version 6", "fast@next": "alias next"}.items():
        with pytest.raises(InputError, match=f"no {description} in the registry at http"):
            find_version(reference, other_workspace)
    unreachable_proxy = {
        "http_proxy": f"http://127.0.0.1:{find_free_port()}",
        "no_proxy": "",
        "NO_PROXY": "",
    }
    assert (
        load_in_subprocess("fast", tmp_path / "absent", remote_environment | unreachable_proxy)[0]
        == "fast:1"
    )
    assert not (tmp_path / "absent").exists()


def test_a_lost_response_to_any_request_does_not_change_the_result(
    remote_environment, bundles, tmp_path, monkeypatch
):
    request_counts = Counter()

    def is_first_or_second_request(path):
        request_counts[endpoint := path.partition("?")[0]] += 1
        return request_counts[endpoint] <= 2

    monkeypatch.setattr(retry, "_INITIAL_DELAY_SECONDS", 0)
    with run_lossy_proxy(
        remote_environment["MLFLOW_TRACKING_URI"], is_first_or_second_request
    ) as address:
        monkeypatch.setenv("MLFLOW_TRACKING_URI", address)
        registry = Registry(Workspace(tmp_path))
        versions = [add_version(registry, bundles["clnn"], key, "clnn") for key in "abc"]
        assert registry.list_versions("clnn") == versions and versions[-1].number == 3
        for version in versions:
            registry.promote_version(version)
        request_counts.clear()
        assert registry.roll_back_champion("clnn") == versions[1]
        assert registry.get_champion_record("clnn") == ChampionRecord(
            2, pinned=True, previous_champions=(1,)
        )
        monkeypatch.setenv("MLFLOW_TRACKING_URI", remote_environment["MLFLOW_TRACKING_URI"])
    direct_client = create_registry(tmp_path).client
    runs = direct_client.search_runs([direct_client.get_run(versions[0].run_id).info.experiment_id])
    runs = [run for run in runs if run.data.tags["model"] == "clnn"]
    assert [(run.info.status, run.data.params) for run in runs] == [("FINISHED", {"seed": "0"})] * 3


def test_a_wrong_password_is_reported_without_retries(remote_environment, tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_PASSWORD", "wrong")
    with pytest.raises(InputError, match="rejected the credentials: set MLFLOW_TRACKING_USERNAME"):
        Registry(Workspace(tmp_path)).list_versions()


@pytest.mark.parametrize("is_listening", [False, True], ids=["refused", "no response"])
def test_an_unreachable_registry_fails_a_lookup_in_seconds(is_listening, tmp_path, monkeypatch):
    monkeypatch.setattr(connection, "_REQUEST_TIMEOUT_SECONDS", 1)
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        if is_listening:
            listener.listen()
        address = f"127.0.0.1:{listener.getsockname()[1]}"
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://me:s3cret@{address}")
        start_time = time.monotonic()
        with pytest.raises(
            InputError, match=f"cannot use the registry at http://{address}"
        ) as raised:
            cwsflow.load("fast", workspace=tmp_path)
    assert time.monotonic() - start_time < 30 and "s3cret" not in str(raised.value)


@pytest.mark.parametrize(
    ("status", "message"),
    [(401, "rejected the credentials: set MLFLOW"), (403, "denied access .*: ask .* permission")],
)
def test_a_missing_permission_is_not_reported_as_a_missing_login(
    status, message, tmp_path, monkeypatch
):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_error(status)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{server.server_port}")
        with pytest.raises(InputError, match=message):
            Registry(Workspace(tmp_path)).list_versions("fast")
        server.shutdown()
