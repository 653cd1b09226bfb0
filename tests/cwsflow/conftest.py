import shutil

import pytest
from support import make_corpus, train_tiny_model

from cwsflow.conf.workspace import Workspace
from cwsflow.tasks.registry.client import Registry


@pytest.fixture(scope="session")
def character_bundle(tmp_path_factory):
    """A bundle that splits most words into characters, unlike the models in `bundles`."""
    directory = tmp_path_factory.mktemp("character_bundle")
    lines = [[*"".join(words[:-3]), *words[-3:]] for words in make_corpus(150)]
    train_tiny_model("fast", lines, directory, epochs=2)
    return directory


@pytest.fixture(scope="session")
def populated_registry(bundles, character_bundle, tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("registry")).create()
    registry = Registry(workspace)
    for key, bundle in enumerate([bundles["fast"], character_bundle, bundles["fast"]]):
        run_id = registry.get_or_create_run("fast", str(key), f"{workspace.root}/models", {})
        bundle_copy = shutil.copytree(
            bundle, workspace.root / "models" / run_id / "artifacts" / "bundle"
        )
        registry.register_version("fast", run_id, str(bundle_copy), {})
    (bundle_copy / "weights.safetensors").write_bytes(b"corrupt")
    return registry


@pytest.fixture
def registry(populated_registry):
    """fast:1 is the champion, fast:2 is `character_bundle`, and fast:3 is corrupt."""
    populated_registry.promote_version(populated_registry.get_version("fast", 1))
    return populated_registry
