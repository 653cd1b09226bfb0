import shutil

from support import make_corpus

import cwsflow
from cwsflow.conf.workspace import Workspace
from cwsflow.serving.champion import ChampionWatcher
from cwsflow.serving.dictionary import SharedDictionary
from cwsflow.serving.settings import MAX_BYTES, ServeSettings
from cwsflow.tasks.registry.client import Registry

TEXT = "".join(make_corpus(1, seed=3)[0]) + "长江大桥"


def test_new_weights_are_loaded_although_their_version_number_is_the_same(
    bundles, character_bundle, registry, tmp_path, monkeypatch
):
    monkeypatch.setenv("MLFLOW_SQLALCHEMYSTORE_POOLCLASS", "NullPool")  # as `run_server` does
    root = shutil.copytree(registry.workspace.root, tmp_path / "workspace")
    (dictionary := SharedDictionary(tmp_path)).write_entries(["长江大桥"])
    settings = ServeSettings("fast", MAX_BYTES, "cpu", None, root)
    watcher = ChampionWatcher(settings, tmp_path / "last_good", dictionary)
    first_words, second_words = (
        cwsflow.load(bundle, ["长江大桥"]).cut(TEXT)
        for bundle in (bundles["fast"], character_bundle)
    )
    assert watcher.segmenter.cut(TEXT) == first_words != second_words

    backup = Registry(Workspace(tmp_path / "backup").create())
    run_id = backup.get_or_create_run("fast", "key", f"{backup.workspace.root}/models", {})
    bundle_path = f"models/{run_id}/artifacts/bundle"
    source = shutil.copytree(character_bundle, backup.workspace.root / bundle_path)
    backup.promote_version(backup.register_version("fast", run_id, str(source), {}))
    shutil.rmtree(root)
    watcher.poll_registry()
    assert watcher.is_stale and watcher.segmenter.cut(TEXT) == first_words
    shutil.copytree(backup.workspace.root, root, ignore=shutil.ignore_patterns("*.index.json"))
    watcher.poll_registry()
    assert (watcher.segmenter.version, watcher.segmenter.cut(TEXT)) == ("fast:1", second_words)
    assert not watcher.is_stale

    shutil.copytree(bundles["fast"], root / bundle_path, dirs_exist_ok=True)
    watcher.poll_registry()
    assert (segmenter := watcher.segmenter).cut(TEXT) == first_words
    watcher.poll_registry()
    assert watcher.segmenter is segmenter
