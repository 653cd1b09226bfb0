"""Several workspaces on one registry."""

import shutil

import pytest
from registered import add_version, create_registry

import cwsflow
from cwsflow.cli import models as commands
from cwsflow.conf.loading import load_settings
from cwsflow.conf.workspace import Workspace
from cwsflow.model.errors import InputError
from cwsflow.tasks.registry.aliases import find_models
from cwsflow.tasks.registry.client import Registry
from cwsflow.tasks.run import open_run

FOREIGN_MESSAGE = "belongs to another workspace: set a unique `project: NAME`"


@pytest.fixture
def owner(bundles, tmp_path, monkeypatch):
    """The registry of the workspace that registered fast:1 in a shared database."""
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{tmp_path}/shared.db")
    registry = create_registry(tmp_path / "owner")
    registry.promote_version(add_version(registry, bundles["fast"], "a"))
    return registry


def test_a_second_workspace_needs_a_project_and_then_has_its_own_models(owner, bundles, tmp_path):
    other = create_registry(root := tmp_path / "other")
    version = other.get_version("fast")
    for operation in (
        lambda: find_models(other),
        other.claim_models,
        lambda: other.promote_version(version),
        lambda: other.unregister_version(version),
        lambda: other.register_version("fast", version.run_id, version.source, {}),
    ):
        with pytest.raises(InputError, match=FOREIGN_MESSAGE):
            operation()

    (root / "config.yaml").write_text("project: search")
    other = create_registry(root)
    assert find_models(other) == {} and other.claim_models() == []
    for key in "ab":
        other.promote_version(add_version(other, bundles["fast"], key))
    assert other.client.get_model_version_by_alias("search.fast", "champion").version == 2
    for _ in range(2):  # the workspaces share one index, and each lookup replaces it
        assert cwsflow.load("fast", workspace=root).version == "fast:2"
        assert cwsflow.load("fast", workspace=owner.workspace.root).version == "fast:1"
    assert other.roll_back_champion("fast").number == 1
    assert not owner.get_champion_record("fast").pinned


def test_a_moved_restored_or_released_workspace_keeps_its_models(owner, tmp_path):
    root = shutil.move(owner.workspace.root, tmp_path / "moved")
    assert create_registry(root).claim_models() == ["fast"]
    (root / ".id").unlink()  # a backup that lacks the id
    assert create_registry(root).claim_models() == ["fast"]

    owner.client.delete_registered_model_tag("fast", "workspace")  # as release 0.3.0 left it
    other_workspace = Workspace(tmp_path / "other").create()
    with pytest.raises(InputError, match=FOREIGN_MESSAGE):
        Registry(other_workspace).claim_models()
    assert list(find_models(Registry(other_workspace, storage=str(tmp_path / "owner")))) == ["fast"]
    assert create_registry(root).claim_models() == ["fast"]

    commands.claim(other_workspace.root)
    with pytest.raises(InputError, match=FOREIGN_MESSAGE):
        find_models(create_registry(root))


def test_project_must_be_a_plain_name_in_the_workspace_config(tmp_path):
    settings = load_settings(overrides=["project=search"])
    with (
        pytest.raises(InputError, match="can be set only in"),
        open_run(Workspace(tmp_path), settings),
    ):
        pass
    (tmp_path / "config.yaml").write_text("project: a' or 'b")
    with pytest.raises(InputError, match=r"config\.yaml: project: "):
        create_registry(tmp_path).list_versions()
