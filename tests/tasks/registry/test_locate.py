"""An unreadable workspace is a permission error. It never looks empty or corrupt."""

import pytest
from permissions import restrict_access
from registered import add_version, create_registry

import cwsflow
from cwsflow.cli import models as commands
from cwsflow.model.errors import PermissionDeniedError
from cwsflow.tasks.registry.stored_model import StoredModel


def test_an_unreadable_workspace_does_not_look_untrained(bundles, tmp_path):
    registry = create_registry(root := tmp_path / "parent" / "workspace")
    registry.promote_version(version := add_version(registry, bundles["fast"], "key"))
    for path in (root.parent, root, root / ".format", root / "models"):
        with restrict_access(path), pytest.raises(PermissionDeniedError) as raised:
            cwsflow.load("fast", workspace=root)
        assert str(raised.value).endswith(f"permission on {path}")
    with restrict_access(root.parent), pytest.raises(PermissionDeniedError):
        commands.show("fast", workspace=root)

    stored = StoredModel.from_version(version, registry.workspace)
    assert stored.find_corruption() is None
    for name in ("", "shards.json", "learnt.parquet", "bundle", "bundle/weights.safetensors"):
        path = root / "models" / version.run_id / "artifacts" / name
        with restrict_access(path), pytest.raises(PermissionDeniedError) as raised:
            stored.find_corruption()
        assert str(raised.value).endswith(f"permission on {path}")


def test_an_unreadable_database_names_the_permission(tmp_path):
    (database := tmp_path / "mlflow.db").touch()
    registry = create_registry(tmp_path)
    for operation in (registry.open_database, lambda: cwsflow.load("fast", workspace=tmp_path)):
        with restrict_access(database), pytest.raises(PermissionDeniedError) as raised:
            operation()
        assert str(raised.value).endswith(f"lacks read (r) permission on {database}")
