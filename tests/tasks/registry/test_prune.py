"""What the pruning at the end of a run keeps. Each simulated run writes one file of its own."""

import shutil
from types import SimpleNamespace

import pytest

from cwsflow.conf.workspace import Workspace
from cwsflow.tasks.data.inbox import NightlyState
from cwsflow.tasks.registry.client import Registry
from cwsflow.tasks.registry.prune import prune_storage
from cwsflow.tasks.runtime.context import Runtime
from cwsflow.tasks.runtime.manifests import read_manifests, write_run_status
from cwsflow.tasks.runtime.storage import Store, compute_cache_key


@pytest.fixture
def registry(tmp_path):
    return Registry(Workspace(tmp_path / "workspace").create())


@pytest.fixture
def store(tmp_path):
    return Store.from_location(tmp_path / "storage")


def record_run(store, workspace, status="finished", other_paths=(), directory="splits"):
    runtime = Runtime(store, cluster=None)
    path = f"{directory}/{compute_cache_key(runtime.name)}"
    if status:
        write_run_status(store, runtime.name, workspace, status)
    runtime.record_usage([path, *other_paths])
    for name in runtime.used_paths:
        store.write_json(f"{name}/data.json", 1)
    return SimpleNamespace(name=runtime.name, path=path)


def prune_and_list_kept(store, registry, runs):
    prune_storage(store, registry, 2, is_automatic=True)
    return [name for name, run in runs.items() if store.exists(run.path)]


def test_recent_released_and_resumable_runs_are_kept(store, registry, bundles):
    workspace, runs = registry.workspace, {}
    for name in ("first champion", "rollback target", "champion", "challenger"):
        run_id = registry.get_or_create_run("fast", name, f"{store.uri}/models", {})
        runs[name] = record_run(store, workspace, other_paths=[f"models/{run_id}"])
        bundle = shutil.copytree(bundles["fast"], f"{store.uri}/models/{run_id}/artifacts/bundle")
        version = registry.register_version("fast", run_id, bundle, {})
        if name == "challenger":
            registry.set_challenger(version, [])
        else:
            registry.promote_version(version)
    trial_path = f"models/{registry.get_or_create_run('fast', 'trial', f'{store.uri}/models', {})}"
    runs["study"] = record_run(store, workspace, other_paths=[trial_path])
    runs["nightly"] = record_run(store, workspace)
    NightlyState(run=runs["nightly"].name).save_state(workspace)
    runs["checkpoint"] = record_run(store, workspace, "running", [f"checkpoints/{'c' * 32}"])
    runs |= {f"failed {index}": record_run(store, workspace, "failed") for index in range(3)}
    runs |= {f"finished {index}": record_run(store, workspace) for index in range(3)}
    for _ in range(2):
        record_run(store, workspace, directory="standards")  # a nightly run with nothing new
    expired_names = {"first champion", "study", "failed 0", "finished 0"}
    kept_names = [name for name in runs if name not in expired_names]
    assert prune_and_list_kept(store, registry, runs) == kept_names
    assert len(read_manifests(store)) == len(kept_names)
    assert len(store.list_entries("models")) == 5
    prune_storage(store, registry, 0)
    assert store.list_entries("splits") == store.list_entries("checkpoints") == []
    assert not store.exists(trial_path)


def test_another_workspace_on_the_same_storage_loses_nothing(store, registry, tmp_path):
    runs = {"old": record_run(store, registry.workspace)}
    other_workspace = Workspace(shutil.copytree(registry.workspace.root, tmp_path / "copy"))
    runs["shared"] = record_run(store, registry.workspace)
    runs["other"] = record_run(store, other_workspace, other_paths=[runs["shared"].path])
    runs["unknown owner"] = record_run(store, other_workspace, status=None)
    runs["active"] = record_run(store, other_workspace, "running")
    runs |= {f"new {index}": record_run(store, registry.workspace) for index in range(2)}
    assert prune_and_list_kept(store, registry, runs) == list(runs)
    write_run_status(store, runs["active"].name, other_workspace, "finished")
    assert prune_and_list_kept(store, registry, runs) == list(runs)[1:]
