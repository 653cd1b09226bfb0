"""Registered versions work with MLflow's own loader and server, locally and on S3."""

import ast
import json
import os
import re
import sys
import threading
import urllib.request
from importlib.metadata import packages_distributions
from pathlib import Path

import mlflow
import pandas as pd
import pytest
from registered import add_version, create_registry, load_in_subprocess, run_python
from support import find_free_port, wait_until

import cwsflow
from cwsflow.cli import models as commands
from cwsflow.model.catalog import MODELS
from cwsflow.model.errors import FileError
from cwsflow.tasks.registry.runtime_code import LIBRARIES
from cwsflow.tasks.registry.stored_model import StoredModel
from cwsflow.tasks.runtime.processes import supervise_server

TEXTS = ["今天他去学校看了茶。", "", "我们 在北京\n研究Python"]
# Simulates an environment with only the model's requirements: no cwsflow and no neural libraries.
LOAD_WITHOUT_CWSFLOW_SCRIPT = """
import json, sys
import mlflow.pyfunc
sys.modules.update(dict.fromkeys(["cwsflow", "torch", "transformers", "ray", "prefect", "opencc"]))
print(json.dumps(mlflow.pyfunc.load_model("models:/fast@champion").predict(json.loads(sys.argv[1]))))
"""


@pytest.fixture(scope="module")
def registry(tmp_path_factory, bundles):
    registry = create_registry(tmp_path_factory.mktemp("registry"))
    for name in MODELS:
        registry.promote_version(add_version(registry, bundles[name], name, name))
    return registry


@pytest.fixture
def bucket(s3):
    return "s3://shards/team"


def load_with_mlflow(registry, name, monkeypatch, **options):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", registry.workspace.tracking_uri)
    return mlflow.pyfunc.load_model(f"models:/{name}@champion", **options)


def test_a_version_contains_no_pickle_and_requires_what_its_code_imports(registry):
    directory = Path(registry.get_version("hgnseg").source)
    files = [
        path for path in directory.rglob("*") if path.is_file() and "__pycache__" not in path.parts
    ]
    assert {path.suffix for path in files} <= {"", ".py", ".json", ".safetensors", ".txt", ".yaml"}
    nodes = [
        node for path in directory.rglob("*.py") for node in ast.walk(ast.parse(path.read_bytes()))
    ]
    modules = {node.names[0].name for node in nodes if isinstance(node, ast.Import)}
    modules |= {
        node.module for node in nodes if isinstance(node, ast.ImportFrom) and not node.level
    }
    libraries = {name.partition(".")[0] for name in modules} - sys.stdlib_module_names
    distributions = packages_distributions()
    libraries -= {"dgl", "torch_geometric"}  # optional
    libraries -= {"wordfreq"}  # imported by one function, which only training calls
    imported_distributions = {
        distributions[name][0].lower().replace("_", "-") for name in libraries
    }
    required_distributions = re.findall(
        r"(.+)==[\w.]+$", (directory / "requirements.txt").read_text(), re.MULTILINE
    )
    assert set(required_distributions) == {"mlflow", *imported_distributions}
    signature = mlflow.models.Model.load(directory).signature
    assert str(signature.outputs) == "[Array(string) (required)]"


def test_mlflow_loads_fast_without_cwsflow(registry, bundles):
    environment = {"MLFLOW_TRACKING_URI": registry.workspace.tracking_uri}
    environment["MLFLOW_DISABLE_TELEMETRY"] = "true"
    words = json.loads(
        run_python("-c", LOAD_WITHOUT_CWSFLOW_SCRIPT, json.dumps(TEXTS), env=environment)
    )
    assert words == cwsflow.load(bundles["fast"]).cut_batch(TEXTS)
    requirements = Path(registry.get_version("fast").source, "requirements.txt").read_text()
    assert re.findall("(.+)==", requirements) == ["mlflow", *LIBRARIES]
    stored = StoredModel.from_version(registry.get_version("fast"), registry.workspace)
    assert stored.find_corruption() is None


# `fast` comes first, since the previous test has compiled the kernels in its copy of the code.
@pytest.mark.parametrize("name", MODELS[::-1])
def test_mlflow_predicts_the_same_words_as_load(registry, bundles, name, monkeypatch):
    dictionary = ["学校看了"]
    expected = cwsflow.load(bundles[name], dictionary).cut_batch(TEXTS)
    model = load_with_mlflow(registry, name, monkeypatch, model_config={"dictionary": dictionary})
    for texts in (TEXTS, pd.Series(TEXTS, [7, 5, 3]), pd.DataFrame({"text": TEXTS})):
        assert model.predict(texts) == expected
    with pytest.raises(Exception, match="row 1 contains"):
        model.predict(["今天", None])


@pytest.mark.faults
def test_mlflow_serves_a_version_from_s3(bucket, bundles, tmp_path):
    registry, port = create_registry(tmp_path), find_free_port()
    registry.promote_version(add_version(registry, bundles["fast"], "a", storage=bucket))
    command = [sys.executable, "-m", "mlflow", "models", "serve", "-m", "models:/fast@champion"]
    command += ["--env-manager", "local", "--host", "127.0.0.1", "--port", str(port)]
    environment = os.environ | {"MLFLOW_TRACKING_URI": registry.workspace.tracking_uri}
    environment["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{environment['PATH']}"
    body, headers = json.dumps({"inputs": TEXTS}).encode(), {"Content-Type": "application/json"}
    request = urllib.request.Request(f"http://127.0.0.1:{port}/invocations", body, headers)
    log, has_exited = tmp_path / "server.log", threading.Event()
    with supervise_server(command, environment, log, has_exited.set):
        wait_until(lambda: has_exited.is_set() or "Uvicorn running" in log.read_text())
        with urllib.request.urlopen(request) as response:
            words = json.load(response)["predictions"]
    assert words == cwsflow.load(bundles["fast"]).cut_batch(TEXTS)


@pytest.mark.faults
def test_a_version_on_s3_is_verified_downloaded_once_and_deleted(bucket, bundles, tmp_path):
    registry = create_registry(tmp_path)
    valid_version, corrupt_version = (
        add_version(registry, bundles["fast"], key, storage=bucket) for key in "ab"
    )
    stored = StoredModel.from_version(corrupt_version, registry.workspace)
    assert stored.find_corruption() is None
    stored.store.write_json("bundle/words.json", [])
    assert stored.find_corruption().path == f"{corrupt_version.source}/words.json"
    with pytest.raises(FileError, match=f"{corrupt_version.source}/words.json"):
        cwsflow.load("fast:2", workspace=tmp_path)
    assert load_in_subprocess("fast:1", tmp_path)[0] == "fast:1"
    (download,) = registry.workspace.downloads_directory.iterdir()
    assert {path.name for path in download.iterdir()} == {
        path.name for path in bundles["fast"].iterdir()
    }
    assert load_in_subprocess("fast:1", tmp_path) == ("fast:1", [])
    commands.delete("fast:1", tmp_path)
    assert not StoredModel.from_version(valid_version, registry.workspace).is_complete
    assert stored.is_complete
    assert not list(registry.workspace.downloads_directory.iterdir())
