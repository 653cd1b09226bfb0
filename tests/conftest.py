import gc
import os
import pickle
import random
import urllib.request
from collections.abc import Mapping

import pytest
from filelock import FileLock
from hypothesis import settings
from running_service import run_service
from support import find_free_port, make_corpus, run_cli, train_tiny_model, write_corpus

import cwsflow.flows  # noqa: F401  (disables telemetry before any library is imported)
from cwsflow.conf.settings import WorkerSettings
from cwsflow.conf.workspace import Workspace
from cwsflow.model.catalog import MODELS, NEURAL_MODELS
from cwsflow.tasks.runtime.cluster import Cluster
from cwsflow.tasks.runtime.servers import open_prefect_server
from cwsflow.tasks.runtime.storage import Store

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60)
settings.load_profile("seeded")
# As in the command line: the libraries' long-lived objects make frequent collections slow.
gc.set_threshold(200_000)


def pytest_collection_modifyitems(items):
    for item in items:
        if is_neural_training_test(item):
            item.add_marker("trains_network")


def is_neural_training_test(item):
    """Return whether a test is named or parametrised after a neural model, or requests one."""
    code = item.function.__code__
    can_train = "bundles" in item.fixturenames or "train_tiny_model" in code.co_names
    return any(
        name in item.name or (can_train and name in code.co_consts) for name in NEURAL_MODELS
    )


@pytest.fixture(autouse=True)
def unset_external_services(monkeypatch):
    for name in ("RAY_ADDRESS", "PREFECT_API_URL", "MLFLOW_TRACKING_URI", "CWSFLOW_CONFIG"):
        monkeypatch.delenv(name, raising=False)


def get_or_create(factory, name, create):
    """Call `create(directory)` once for all pytest processes, and return its cached result."""
    base_directory = factory.getbasetemp()
    directory = (
        base_directory.parent if "PYTEST_XDIST_WORKER" in os.environ else base_directory
    ) / name
    with FileLock(directory.with_suffix(".lock")):
        if not (result_path := directory.with_suffix(".pickle")).exists():
            directory.mkdir(exist_ok=True)
            result_path.write_bytes(pickle.dumps(create(directory)))
    return pickle.loads(result_path.read_bytes())


class LazyBundles(Mapping):
    """Maps each model name to a minimally trained bundle, which is trained on first access."""

    def __init__(self, factory):
        self.factory = factory

    def __getitem__(self, name):
        def train_bundle(directory):
            train_tiny_model(name, make_corpus(150), directory, epochs=2)
            return directory

        return get_or_create(self.factory, f"bundle-{name}", train_bundle)

    def __iter__(self):
        return iter(MODELS)

    def __len__(self):
        return len(MODELS)


@pytest.fixture(scope="session")
def bundles(tmp_path_factory):
    return LazyBundles(tmp_path_factory)


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with run_service(tmp_path_factory.mktemp("service")) as running_service:
        yield running_service


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """The directory, arguments and result of one `cwsflow retrain` with two Ray Train workers."""
    return get_or_create(tmp_path_factory, "trained", retrain_all_models)


def retrain_all_models(root):
    test_only_words = ["貔貅", "饕餮", "觊觎", "鼙鼓", "。"]
    lines = [*make_corpus(900), *[test_only_words] * 6]
    random.Random(0).shuffle(lines)
    write_corpus(root / "train.txt", lines)
    write_corpus(root / "test.txt", [*make_corpus(60, seed=1), test_only_words])
    write_corpus(
        root / "raw.txt", [*make_corpus(300, seed=2), *[test_only_words] * 6], separator=""
    )
    arguments = ["--train", "train.txt", "--test", "test.txt", "--raw", "raw.txt"]
    arguments += ["--preset", "smoke", "--set", "workers.count=2", "--set", "ngrams.min_count=1"]
    arguments += ["--set", "ngrams.min_av=1", "--set", "fast.sure_margin=100"]
    result = run_cli("retrain", *arguments, cwd=root)
    assert result.returncode == 0, result.stderr
    return root, arguments, result


@pytest.fixture(scope="session")
def ray():
    """One Ray cluster for all stages and flows that run in this process."""
    cluster = Cluster(WorkerSettings(), Store("unused"))
    with pytest.MonkeyPatch.context() as patch:
        # Ray counts two GPUs, which torch cannot use even on a machine that has some.
        patch.setenv("RAY_OVERRIDE_RESOURCES", '{"GPU": 2}')
        patch.setenv("CUDA_VISIBLE_DEVICES", "98,99")
        cluster.connect()
    yield
    cluster.close()


@pytest.fixture(scope="session")
def prefect(tmp_path_factory):
    """One Prefect server for every flow that runs in this process."""
    with open_prefect_server(Workspace(tmp_path_factory.mktemp("prefect")).create()) as address:
        yield address


@pytest.fixture
def workspace(ray, prefect, tmp_path, monkeypatch):
    """A new workspace for flows that a test calls as functions, on the shared servers."""
    new_workspace = Workspace(tmp_path / "workspace").create()
    monkeypatch.setenv("CWSFLOW_WORKSPACE", str(new_workspace.root))
    monkeypatch.chdir(tmp_path)
    return new_workspace


class S3Server:
    """A mock S3 server that keeps its buckets across a restart."""

    def __init__(self):
        self.port = find_free_port()
        self.start()

    def start(self):
        from moto.server import ThreadedMotoServer

        self.server = ThreadedMotoServer("127.0.0.1", self.port, verbose=False)
        self.server.start()


@pytest.fixture
def s3(monkeypatch):
    """An S3 server with the empty bucket `shards`."""
    import boto3

    server = S3Server()
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{server.port}")
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "test")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "test")
    monkeypatch.setenv("AWS_DEFAULT_REGION", "us-east-1")
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    # moto keeps its buckets in this process, so each test clears them.
    urllib.request.urlopen(f"http://127.0.0.1:{server.port}/moto-api/reset", b"").close()
    boto3.Session().client("s3").create_bucket(Bucket="shards")
    yield server
    server.server.stop()
