"""Static checks of the deployment files, which need no container engine."""

import re
import tomllib

import pytest
import yaml
from compose_hosts import INFRA, ROOT
from typer.main import get_command

from cwsflow.cli import app
from cwsflow.conf.loading import load_settings
from cwsflow.tasks.runtime.nodes import Node
from cwsflow.tasks.runtime.placement import compute_worker_allocation

SECRET = re.compile("PASSWORD|SECRET|TOKEN|AUTH_STRING")


def read_yaml(name):
    return yaml.safe_load((INFRA / name).read_text())


def iterate_mappings(pattern):
    """Yield every mapping, at any depth, in the YAML files that match `pattern`."""
    nodes = [list(yaml.safe_load_all(path.read_text())) for path in INFRA.glob(pattern)]
    assert nodes
    for node in nodes:
        if isinstance(node, dict):
            yield node
            nodes += node.values()
        elif isinstance(node, list):
            nodes += node


def test_no_port_is_open_to_other_machines():
    for mapping in iterate_mappings("compose*.yaml"):
        assert all(str(port).startswith("127.0.0.1:") for port in mapping.get("ports", ())), mapping
        assert "network_mode" not in mapping
    for mapping in iterate_mappings("kubernetes/*/*.yaml"):
        assert not {"hostPort", "hostNetwork"} & mapping.keys()
        assert mapping.get("kind") != "Ingress"
        assert not {mapping.get("type"), mapping.get("serviceType")} & {"NodePort", "LoadBalancer"}


def test_no_secret_is_hard_coded_or_has_a_default():
    for mapping in iterate_mappings("compose*.yaml"):
        for name in filter(SECRET.search, mapping):
            assert re.fullmatch(r"(admin:)?\$\{\w+:\?[^}]*\}", mapping[name]), name
    for mapping in iterate_mappings("kubernetes/*/*.yaml"):
        assert mapping.get("kind") != "Secret" and "secretGenerator" not in mapping
        assert not (SECRET.search(mapping.get("name", "")) and "value" in mapping), mapping


def test_the_docs_create_every_required_secret():
    page = (ROOT / "docs" / "how-to" / "deploy.md").read_text("utf-8")
    for name in re.findall(r"\$\{(\w+):\?", (INFRA / "compose.yaml").read_text()):
        assert re.search(rf"for name in [\w ]*{name}", page)
    for mapping in iterate_mappings("kubernetes/*/*.yaml"):
        if (secret := mapping.get("secretRef")) and not secret.get("optional"):
            assert f"create secret generic {secret['name']} " in page


def test_serve_commands_have_valid_arguments():
    commands = [
        [*mapping.get("command", ()), *mapping.get("args", ())]
        for mapping in iterate_mappings("**/*.yaml")
    ]
    serve_arguments = [command[2:] for command in commands if command[:2] == ["cwsflow", "serve"]]
    assert len(serve_arguments) == 2
    for arguments in serve_arguments:
        get_command(app).commands["serve"].make_context("serve", arguments)


@pytest.mark.parametrize(
    "name", sorted(str(path.relative_to(INFRA)) for path in INFRA.rglob("config*.yaml"))
)
def test_settings_load_and_name_shared_storage(name):
    settings = load_settings("gpu" if "gpu" in name else "cpu", [INFRA / name])
    assert settings.storage.startswith("s3://")


@pytest.mark.parametrize("preset", ["cpu", "gpu"])
def test_training_fits_the_fully_scaled_group(preset):
    (group,) = read_yaml("kubernetes/cpu/ray-cluster.yaml")["spec"]["workerGroupSpecs"]
    max_replicas = group["maxReplicas"]
    resources = group["template"]["spec"]["containers"][0]["resources"]
    if preset == "gpu":
        patch = read_yaml("kubernetes/gpu/gpu-workers.yaml")
        patched_values = {step["path"].split("/")[-1]: step.get("value") for step in patch}
        max_replicas, resources = patched_values["maxReplicas"], patched_values["resources"]
    limits = resources["limits"]
    pod = Node(int(limits["cpu"]), int(limits.get("nvidia.com/gpu", 0)))
    workers = load_settings(preset, [INFRA / f"kubernetes/{preset}/config.yaml"]).workers
    assert compute_worker_allocation(workers, [pod] * max_replicas).cpus_per_worker == pod.cpus


def test_kuberay_uses_the_pinned_ray_version():
    version = read_yaml("kubernetes/cpu/ray-cluster.yaml")["spec"]["rayVersion"]
    assert f"ray=={version}" in (ROOT / "constraints.txt").read_text().split()


def test_the_image_has_the_required_python():
    version = (ROOT / ".python-version").read_text().strip()
    assert f"\nFROM python:{version}-slim" in (INFRA / "Dockerfile").read_text()


def test_the_image_finds_the_driver_that_gke_mounts():
    dockerfile = (INFRA / "Dockerfile").read_text()
    assert "/usr/local/nvidia/lib64" in re.search(r"LD_LIBRARY_PATH=(\S+)", dockerfile)[1].split(
        ":"
    )


def test_build_context_contains_only_the_package():
    rules = (ROOT / ".dockerignore").read_text().splitlines()
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    expected = {"cwsflow", project["project"]["readme"]}
    expected |= {path.name for path in (ROOT / "cwsflow").iterdir() if path.is_symlink()}
    expected |= {"pyproject.toml", "constraints.txt", "infra/driver.sh"}
    assert "*" in rules
    assert {rule[1:] for rule in rules if rule.startswith("!")} == expected
