"""infra/compose.yaml on separate hosts, with its real servers. See `make test-cluster`."""

import base64
import json
import time
from concurrent.futures import ThreadPoolExecutor

import pyarrow.parquet as pq
import pytest
from compose_hosts import ROOT, create_deployment
from support import make_corpus, write_corpus

from cwsflow.model.parsing.source import locate_parser
from cwsflow.model.parsing.treebank import extract_parses

pytestmark = pytest.mark.cluster
WORDS = ["今天", "他", "去", "学校", "看", "了", "茶", "。"]
PREFECT_URL, MLFLOW_URL = "http://prefect:4200/api", "http://mlflow:5000/api/2.0/mlflow"
S3_IMPORTS = "import sys, pyarrow.fs as fs; from cwsflow.model.files.s3 import open_s3; "
UPLOAD_SCRIPT = (
    S3_IMPORTS + "s3, key = open_s3(sys.argv[2]); fs.copy_files(sys.argv[1], key, None, s3)"
)
DOWNLOAD_SCRIPT = S3_IMPORTS + "s3, key = open_s3(sys.argv[1]); fs.copy_files(key, sys.argv[2], s3)"


@pytest.fixture(scope="module")
def compose(tmp_path_factory, pytestconfig):
    directory, kernel_cache = tmp_path_factory.mktemp("hosts"), pytestconfig.cache.mkdir("kernels")
    print(f"Each host's files and log are in {directory}")
    with create_deployment(directory, kernel_cache, WORKER_CPUS="1") as deployment:
        deployment.up(*deployment.hosts.keys() - {"serve"})
        for node in (deployment["cwsflow"], *deployment.hosts["ray-worker"]):
            wait_until(lambda node=node: "Ray runtime started" in node.log.read_text())
        yield deployment


def wait_until(condition, timeout_seconds=600):
    deadline = time.monotonic() + timeout_seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(1)
    return result


def list_downloads(host):
    return list(host.path("/tmp").glob("cwsflow-*/*/*"))


def send_request(host, url, authorization, body=None):
    """Send a request from `host`. Return the JSON response, or None if the request fails."""
    headers = [
        f"--header=Authorization: {authorization}",
        "--header=Content-Type: application/json",
    ]
    data = [] if body is None else [f"--post-data={json.dumps(body)}"]
    result = host.run("wget", "-qO-", "--tries=1", *headers, *data, url, check=False)
    return None if result.returncode else json.loads(result.stdout)


def send_admin_request(compose, url, body=None):
    credentials = base64.b64encode(f"admin:{compose.secrets['PREFECT_PASSWORD']}".encode()).decode()
    return send_request(compose["cwsflow"], url, f"Basic {credentials}", body)


def start_flow(compose, name, **parameters):
    """Start a deployment's run. Return a function that returns its state once it has completed."""
    deployment = wait_until(
        lambda: send_admin_request(compose, f"{PREFECT_URL}/deployments/name/{name}/{name}")
    )
    url = f"{PREFECT_URL}/deployments/{deployment['id']}/create_flow_run"
    run_id = send_admin_request(compose, url, {"parameters": parameters})["id"]

    def get_final_state():
        state = send_admin_request(compose, f"{PREFECT_URL}/flow_runs/{run_id}")["state"]
        assert state["type"] not in ("FAILED", "CRASHED", "CANCELLED"), state["message"]
        return state["type"] == "COMPLETED" and state

    return get_final_state


def test_parsing_on_s3_matches_local_parsing_after_a_worker_is_lost(compose):
    driver, lines = compose["cwsflow"], make_corpus(14_000)  # two shards
    for index in range(4):
        path = driver.path(f"/tmp/raw/第{index}部.txt")
        write_corpus(path, lines[3500 * index : 3500 * (index + 1)], separator="")
    driver.run("python", "-c", UPLOAD_SCRIPT, "/tmp/raw", "s3://cwsflow/语料")
    lost_worker, surviving_worker = compose.hosts["ray-worker"]
    parse_command = [
        "cwsflow",
        "parse-corpus",
        "s3://cwsflow/语料/*.txt",
        "-o",
        "s3://cwsflow/句法",
    ]
    with ThreadPoolExecutor() as executor:
        future = executor.submit(driver.run, *parse_command)
        # A worker that has downloaded the parser is running a job.
        wait_until(
            lambda: (
                future.done() or (list_downloads(lost_worker) and list_downloads(surviving_worker))
            )
        )
        assert not future.done(), future.result()
        lost_worker.power_off()
        future.result()
    lost_worker.start()  # as `restart: unless-stopped` does
    driver.run("python", "-c", DOWNLOAD_SCRIPT, "s3://cwsflow/句法", "/tmp/parsed")

    assert driver.path("/tmp/parsed/_SUCCESS").exists()
    graphs = pq.read_table(driver.path("/tmp/parsed/graphs"))
    graphs = graphs.sort_by([("file", "ascending"), ("row", "ascending")])
    texts = ["".join(words) for words in lines]
    assert graphs["text"].to_pylist() == texts
    assert extract_parses(graphs[::100]) == locate_parser("bundled").open().parse(texts[::100])


def test_ngrams_are_counted_on_the_workers_from_a_file_that_only_the_driver_has(compose):
    driver, case_directory = compose["cwsflow"], ROOT / "tests" / "cases" / "av"
    driver.write("/tmp/corpus.txt", (case_directory / "corpus.txt").read_text("utf-8"))
    limits = ["--min-count=2", "--min-av=1"]
    driver.run("cwsflow", "ngrams", "/tmp/corpus.txt", *limits, "-o", "/tmp/av.tsv")
    assert driver.path("/tmp/av.tsv").read_text("utf-8-sig") == (
        case_directory / "expected.tsv"
    ).read_text("utf-8")


def test_training_survives_worker_and_mlflow_restarts_and_another_host_serves_the_champion(compose):
    driver, (lost_worker, surviving_worker) = compose["cwsflow"], compose.hosts["ray-worker"]
    write_corpus(driver.path("/workspace/train.txt"), make_corpus(900))
    overrides = ["hgnseg.train.epochs=8", "hgnseg.train.evaluations=8"]
    get_final_state = start_flow(
        compose,
        "retrain",
        train=["/workspace/train.txt"],
        models=["hgnseg", "fast"],
        preset="smoke",
        overrides=overrides,
    )

    def list_checkpoint_steps():
        """Return the steps of hgnseg's checkpoints, as recorded in MLflow."""
        experiment = send_admin_request(
            compose, f"{MLFLOW_URL}/experiments/get-by-name?experiment_name=cwsflow"
        )
        if not experiment:
            return []
        query = {"experiment_ids": [experiment["experiment"]["experiment_id"]]}
        search_result = send_admin_request(
            compose, f"{MLFLOW_URL}/runs/search", query | {"filter": "tags.model='hgnseg'"}
        )
        for run in search_result.get("runs", ()):
            query = f"run_id={run['info']['run_id']}&metric_key=checkpoint_dev_f1"
            history = send_admin_request(compose, f"{MLFLOW_URL}/metrics/get-history?{query}")
            return [point["step"] for point in history.get("metrics", ())]
        return []

    wait_until(lambda: get_final_state() or list_checkpoint_steps())
    assert lost_worker.has_process("RayTrainWorker") and surviving_worker.has_process(
        "RayTrainWorker"
    )
    compose["mlflow"].power_off()
    lost_worker.power_off()
    lost_worker.start()
    wait_until(lambda: get_final_state() or lost_worker.has_process("RayTrainWorker"))
    # The training ends before MLflow restarts.
    wait_until(lambda: not surviving_worker.has_process("RayTrainWorker"))
    compose["mlflow"].start()
    assert "hgnseg:1" in wait_until(get_final_state)["message"]
    assert len(set(list_checkpoint_steps())) == 8
    wait_until(lambda: not list_downloads(surviving_worker), 60)

    compose.up("serve")
    for replica in compose.hosts["serve"]:
        wait_until(lambda replica=replica: replica.is_condition_met("service_healthy"))
        url, body = f"http://{replica.name}:8000/segment", {"texts": ["".join(WORDS)]}
        response = send_request(
            compose["storage"], url, f"Bearer {compose.secrets['SERVE_TOKEN']}", body
        )
        assert response == {"model": "fast:1", "words": [WORDS]}
    assert send_request(compose["storage"], url, "Bearer wrong", body) is None
    models_url = f"{MLFLOW_URL}/registered-models/search"
    assert send_admin_request(compose, models_url) and send_request(driver, models_url, "") is None
