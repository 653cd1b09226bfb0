"""`cwsflow serve`, as real processes on loopback."""

import json
import resource
import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from threading import Event

import httpx
import psutil
import pytest
from prometheus_client.parser import text_string_to_metric_families
from support import CliProcess, find_free_port, make_corpus, run_cli, wait_until

import cwsflow
from cwsflow.serving.settings import MAX_BYTES, TOKEN_VARIABLE

TEXTS = ["".join(words) for words in make_corpus(5, seed=3)]
EDGE_CASE_TEXTS = [
    "",
    " ",
    '他说"好"\\\n\t\x00 again',
    "👩‍👩‍👧去 www.a.cn/b 看𠮷",
    "武汉市长江大桥",
]
TOKEN = "a-token-for-tests"
DESCRIPTOR_LIMIT = 128


def read_metric(client, name, **labels):
    families = text_string_to_metric_families(client.get("/metrics").text)
    samples = (sample for family in families for sample in family.samples)
    return sum(sample.value for sample in samples if (sample.name, sample.labels) == (name, labels))


@contextmanager
def run_server(*arguments, workers, directory):
    port, log = find_free_port(), directory / "serve.log"
    (directory / "tmp").mkdir()
    env = {TOKEN_VARIABLE: TOKEN + "\n", "TMPDIR": str(directory / "tmp")}
    command = ["serve", "--port", port, "--workers", workers, *arguments]
    headers = {"Authorization": f"Bearer {TOKEN}"}
    with (
        log.open("w") as output,
        CliProcess(*command, env=env, stdout=output, stderr=output) as process,
        httpx.Client(
            base_url=f"http://127.0.0.1:{port}", headers=headers, timeout=60, trust_env=False
        ) as client,
    ):
        try:
            # Python has not reached the server's code yet, and the workers inherit the limit.
            resource.prlimit(process.pid, resource.RLIMIT_NOFILE, (DESCRIPTOR_LIMIT,) * 2)
            wait_until(
                lambda: process.poll() is not None or log.read_text().count("complete") == workers
            )
            assert process.poll() is None, log.read_text()
            wait_until(lambda: is_port_open(port))
            yield client, process, log
        finally:
            process.terminate()
    assert not process.find_leaked_processes()
    assert "Traceback" not in log.read_text()
    assert process.returncode == -signal.SIGKILL or not any((directory / "tmp").iterdir())


def is_port_open(port):
    with suppress(ConnectionError), socket.create_connection(("127.0.0.1", port)):
        return True


@pytest.fixture(scope="module")
def server(populated_registry, tmp_path_factory):
    populated_registry.promote_version(populated_registry.get_version("fast", 1))
    directory = tmp_path_factory.mktemp("server")
    (directory / "words.txt").write_bytes("长江大桥 3 ns\r\n".encode("utf-16"))
    arguments = [
        "--workspace",
        populated_registry.workspace.root,
        "--dict",
        directory / "words.txt",
    ]
    with run_server(*arguments, workers=2, directory=directory) as running_server:
        yield running_server


@pytest.fixture
def client(server, registry):
    wait_for_model(server[0], "fast:1")
    return server[0]


def wait_for_model(client, version, timeout_seconds=30):
    wait_until(lambda: read_metric(client, "cwsflow_workers", model=version) == 2, timeout_seconds)


def load_segmenter(registry, version):
    return cwsflow.load(version, ["长江大桥"], workspace=registry.workspace.root)


@pytest.mark.parametrize("search", [False, True])
@pytest.mark.parametrize(
    "texts", [[], EDGE_CASE_TEXTS, TEXTS * 400], ids=["none", "edge_cases", "many"]
)
def test_responses_match_the_segmenter(client, registry, texts, search):
    tokens = load_segmenter(registry, "fast:1").tokenize_batch(texts, search)
    expected = {"model": "fast:1", "words": [[token.word for token in row] for row in tokens]}
    assert client.post("/segment", json={"texts": texts, "search": search}).json() == expected
    expected["offsets"] = [[list(token[1:]) for token in row] for row in tokens]
    payload = {"texts": texts, "search": search, "offsets": True}
    assert client.post("/segment", json=payload).json() == expected


def test_a_lone_surrogate_is_segmented_like_any_other_character(client, registry):
    texts = [TEXTS[0], "今天\ud83d下雨\ude00", "\ud83d", TEXTS[1]]
    response = client.post("/segment", content=json.dumps({"texts": texts}))
    assert response.json()["words"] == load_segmenter(registry, "fast:1").cut_batch(texts)


def test_idle_connections_beyond_the_descriptor_limit_stop_no_route(client, server):
    initial_log_size = server[2].stat().st_size
    with ExitStack() as stack:
        for _ in range(2 * DESCRIPTOR_LIMIT + 50):
            connection = socket.create_connection(("127.0.0.1", client.base_url.port), 30)
            stack.enter_context(connection).sendall(b"POST /segment HTTP/1.1\r\n")
        assert client.get("/health").json() == {"model": "fast:1", "stale": False}
        assert client.post("/segment", json={"texts": TEXTS}).is_success
        assert read_metric(client, "cwsflow_dropped_connections_total", reason="limit") > 50
    assert server[2].stat().st_size - initial_log_size < 500


def test_every_worker_follows_the_dictionary_and_keeps_the_last_valid_one(client, server):
    path, payload = server[2].with_name("words.txt"), {"texts": ["今天我们去长江大桥"]}
    original_content = path.read_bytes()
    path.write_text("长江大桥\n今天我们去\n", "utf-8")
    try:
        wait_until(lambda: read_metric(client, "cwsflow_dictionary_entries") == 2, 30)
        path.unlink()
        wait_until(lambda: read_metric(client, "cwsflow_stale_workers") == 2, 30)
        assert client.get("/health").json() == {"model": "fast:1", "stale": True}
        assert client.post("/segment", json=payload).json()["words"] == [["今天我们去", "长江大桥"]]
        assert server[2].read_text().count("Still using the last valid dictionary") == 1
    finally:
        path.write_bytes(original_content)
    wait_until(lambda: read_metric(client, "cwsflow_stale_workers") == 0, 30)
    assert "今天我们去" not in client.post("/segment", json=payload).json()["words"][0]


def test_a_body_may_have_a_byte_order_mark_and_any_content_type(client):
    body = '{"texts": ["长江大桥"]}'.encode("utf-8-sig")
    assert client.post("/segment", content=body).json()["words"] == [["长江大桥"]]


@pytest.mark.parametrize(
    ("body", "status", "message"),
    [
        (b"", 400, "Invalid JSON"),
        ('{"texts": ["今天"]}'.encode("gbk"), 400, "UTF-8"),
        (b'{"texts": ["\\ud800", 1]}', 422, "texts.1: Input should be a valid string"),
        (b'{"texts": [], "\\ud800": 1}', 422, "Send"),
        (b"[" * 100_000, 400, "Invalid JSON"),
        (b'{"texts": %b}' % (b"[" * 30_000 + b"]" * 30_000), 400, "recursion limit"),
        (b'["a"]', 422, "body: Input should be an object"),
        (b'{"text": "a"}', 422, "texts: Field required"),
        (b'{"texts": "a"}', 422, "texts: Input should be a valid array"),
        (b'{"texts": ["a", null]}', 422, "texts.1: Input should be a valid string"),
        (b'{"texts": [], "offset": true}', 422, "offset: Extra inputs"),
        (b" " * (MAX_BYTES + 1), 413, "1,048,576 bytes"),
        ([b" " * MAX_BYTES, b" "], 413, "1,048,576 bytes"),
    ],
    ids=range(13),
)
def test_invalid_request_gets_a_status_and_an_error_message(client, body, status, message):
    initial_count = read_metric(client, "cwsflow_requests_total", status=str(status))
    response = client.post("/segment", content=body)
    assert (response.status_code, message in response.json()["detail"]) == (status, True)
    assert read_metric(client, "cwsflow_requests_total", status=str(status)) == initial_count + 1


def test_oversized_request_is_rejected_before_its_body_is_sent(client):
    head = f"POST /segment HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer {TOKEN}\r\n"
    with socket.create_connection(("127.0.0.1", client.base_url.port), timeout=30) as connection:
        connection.sendall(f"{head}Content-Length: {10**10}\r\n\r\n".encode())
        assert connection.recv(12) == b"HTTP/1.1 413"


@pytest.mark.parametrize("header", ["", "Bearer", "Bearer wrong", TOKEN, "Bearer 密".encode()])
def test_only_health_and_docs_need_no_token(client, header):
    headers = {"Authorization": header}
    assert client.post("/segment", json={"texts": []}, headers=headers).status_code == 401
    assert client.get("/metrics", headers=headers).status_code == 401
    assert client.get("/health", headers=headers).json() == {"model": "fast:1", "stale": False}
    assert client.get("/docs", headers=headers).status_code == 200


def test_the_docs_need_no_internet_and_their_example_runs(client):
    page = client.get("/docs").text
    assert "://" not in page
    script = page.partition('<script src="')[2].partition('"')[0]
    assert "SwaggerUIBundle" in client.get(script).text
    body = client.get("/openapi.json").json()["paths"]["/segment"]["post"]["requestBody"]
    texts = body["content"]["application/json"]["schema"]["properties"]["texts"]["examples"][0]
    assert len(client.post("/segment", json={"texts": texts}).json()["words"]) == len(texts)


def test_every_worker_loads_the_new_champion_and_no_request_fails(client, server, registry):
    expected = {
        version: load_segmenter(registry, version).cut_batch(TEXTS)
        for version in ("fast:1", "fast:2")
    }
    assert expected["fast:1"] != expected["fast:2"]
    initial_count, stop_event = read_metric(client, "cwsflow_requests_total", status="200"), Event()

    def send_requests_until_stopped():
        responses = []
        while not stop_event.wait(0.005) and len(responses) < 20_000:
            # Each request uses a new connection, so that both workers receive some.
            response = client.post(
                "/segment", json={"texts": TEXTS}, headers={"Connection": "close"}
            )
            responses.append(response.raise_for_status().json())
        return responses

    with ThreadPoolExecutor() as pool:
        futures = [pool.submit(send_requests_until_stopped) for _ in range(2)]
        try:
            registry.promote_version(registry.get_version("fast", 2))
            wait_for_model(client, "fast:2")
            registry.promote_version(registry.get_version("fast", 3))
            wait_until(lambda: read_metric(client, "cwsflow_stale_workers") == 2, 30)
            assert client.get("/health").json() == {"model": "fast:2", "stale": True}
            assert "Still serving fast:2" in server[2].read_text()
            assert "weights.safetensors" in server[2].read_text()
            assert [registry.roll_back_champion("fast").number for _ in range(2)] == [2, 1]
            wait_for_model(client, "fast:1")
            wait_until(lambda: read_metric(client, "cwsflow_stale_workers") == 0, 30)
        finally:
            stop_event.set()
    responses = [body for future in futures for body in future.result()]
    assert {body["model"] for body in responses} == set(expected)
    assert all(body["words"] == expected[body["model"]] for body in responses)
    assert read_metric(client, "cwsflow_requests_total", status="200") == initial_count + len(
        responses
    )
    assert read_metric(client, "cwsflow_workers", model="fast:2") == 0


@pytest.mark.faults
def test_a_worker_restarts_on_the_last_good_model_without_the_registry(registry, tmp_path):
    database = registry.workspace.root / "mlflow.db"
    arguments = ["--workspace", registry.workspace.root]
    with run_server(*arguments, workers=2, directory=tmp_path) as (client, process, log):
        client.headers["Connection"] = "close"
        assert client.post("/segment", json={"texts": TEXTS}).is_success
        moved_database = database.rename(tmp_path / "hidden.db")
        try:
            children = psutil.Process(process.pid).children()
            next(child for child in children if "spawn_main" in str(child.cmdline())).kill()
            wait_until(lambda: log.read_text().count("startup complete") == 3)
            wait_until(lambda: read_metric(client, "cwsflow_stale_workers") == 2, 30)
            assert read_metric(client, "cwsflow_workers", model="fast:1") == 2
            assert read_metric(client, "cwsflow_texts_total", model="fast:1") == len(TEXTS)
        finally:
            moved_database.rename(database)
        wait_until(lambda: read_metric(client, "cwsflow_stale_workers") == 0, 30)
        process.kill()  # `run_server` then asserts that no worker outlives it


@pytest.mark.faults
@pytest.mark.parametrize("workers", [1, 2])
def test_server_with_a_corrupt_model_exits_with_the_error(registry, workers):
    arguments = ["--model", "fast:3", "--workers", workers, "--port", find_free_port()]
    result = run_cli("serve", *arguments, "--workspace", registry.workspace.root, timeout=120)
    assert result.returncode == 1
    assert "weights.safetensors" in result.stderr.splitlines()[-1]


def test_non_loopback_host_requires_a_token(tmp_path):
    # The model is missing, so that a failure here opens no port either.
    result = run_cli("serve", "--host", "0.0.0.0", cwd=tmp_path, env={TOKEN_VARIABLE: " "})
    assert (result.returncode, TOKEN_VARIABLE in result.stderr) == (1, True)
