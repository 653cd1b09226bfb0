"""Versions, champions and runs: their lookup, verification and deletion."""

import json
import resource
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from filelock import FileLock
from registered import add_version, create_registry, load_in_subprocess, run_python
from support import create_run, get_modification_times, make_corpus, prepare_graphs, write_corpus

import cwsflow
from cwsflow.cli import models as commands
from cwsflow.conf.workspace import Workspace
from cwsflow.model.errors import FileError, InputError
from cwsflow.tasks.registry.client import ChampionRecord, Registry
from cwsflow.tasks.registry.inheritance import find_predecessor
from cwsflow.tasks.registry.locate import find_version
from cwsflow.tasks.registry.prune import prune_storage
from cwsflow.tasks.registry.stored_model import CorruptModelError, StoredModel
from cwsflow.tasks.runtime.storage import Store


@pytest.fixture(scope="module")
def original_root(tmp_path_factory, bundles):
    """A workspace with six versions of `fast`, of which 1, 2 and 3 were promoted in that order."""
    registry = create_registry(tmp_path_factory.mktemp("original"))
    versions = [add_version(registry, bundles["fast"], key) for key in "abcdef"]
    for version in versions[:3]:
        registry.promote_version(version)
    return registry.workspace.root


@pytest.fixture
def registry(original_root, tmp_path):
    return create_registry(shutil.copytree(original_root, tmp_path / "workspace"))


def get_numbers(versions):
    return [version.number for version in versions]


def test_a_repeated_training_is_one_version_until_it_is_discarded(tmp_path, bundles):
    registry = create_registry(tmp_path / "分词 100%41")
    versions = [add_version(registry, bundles["fast"], key) for key in "aba"]
    assert [path.name for path in tmp_path.iterdir()] == ["分词 100%41"]
    assert get_numbers(versions) == [1, 2, 1]
    assert registry.client.get_run(versions[1].run_id).info.run_name == "fast:2"
    registry.discard_training(versions[0].run_id)
    assert get_numbers(add_version(registry, bundles["fast"], key) for key in "aa") == [3, 3]


def test_rollbacks_restore_previous_champions_and_pin_them(registry):
    registry.promote_version(registry.get_version("fast"))  # a repeat must add no history
    assert get_numbers(registry.roll_back_champion("fast") for _ in range(2)) == [2, 1]
    assert registry.get_champion_record("fast") == ChampionRecord(1, pinned=True)
    with pytest.raises(InputError, match="no champion before fast:1"):
        registry.roll_back_champion("fast")
    registry.promote_version(registry.get_version("fast", 3))
    assert registry.get_champion_record("fast") == ChampionRecord(3, previous_champions=(1,))


def test_references_are_cleared_when_the_champion_changes_outside_the_gate(registry):
    def get_references():
        return registry.get_champion_record("fast").references

    registry.promote_version(registry.get_version("fast", 4), [1, 2, 4])
    assert get_references() == (1, 2)
    registry.unregister_version(registry.get_version("fast", 1))
    assert get_references() == (2,)
    registry.client.set_registered_model_alias("fast", "champion", "5")
    assert get_references() == ()
    assert registry.roll_back_champion("fast").number == 4 and get_references() == ()


def test_a_challenger_is_not_pruned_and_is_promoted_with_its_references(registry):
    first, second, third = registry.list_versions("fast")[:3]
    registry.promote_version(third)
    registry.set_challenger(first, [second.number])
    result = prune_storage(
        Store.from_location(registry.workspace.root), registry, 1, dry_run=True, keep_versions=1
    )
    assert first not in result.versions
    commands.promote("fast@challenger", registry.workspace.root)
    assert registry.get_champion_record("fast").references == (second.number,)
    assert registry.get_challenger("fast") is None

    registry.set_challenger(second, [])
    commands.delete("fast@challenger", registry.workspace.root)
    assert registry.get_challenger("fast") is None and second not in registry.list_versions()


def test_a_champion_deleted_in_mlflow_falls_back_to_the_previous_one(registry):
    registry.client.delete_model_version("fast", "3")
    assert find_version("fast", registry.workspace).number == 2
    assert registry.get_protected_versions("fast")[2] == "is the champion"
    assert registry.roll_back_champion("fast").number == 2
    assert registry.get_champion_record("fast") == ChampionRecord(2, (), True, (1,))


@pytest.mark.parametrize(
    "tag",
    ['{"champion": 3}', '{"champion": 3, "references": 7}', '{"champion": 3, "references": [[]]}'],
)
def test_an_edited_gate_record_does_not_prevent_promotion(registry, tag):
    registry.set_challenger(challenger := registry.get_version("fast", 4), [1])
    registry.set_version_tag(challenger, "passed", tag)
    registry.promote_version(challenger)
    assert registry.get_champion_record("fast") == ChampionRecord(4, (), False, (1, 2, 3))


def test_accepting_a_held_challenger_clears_the_references(registry):
    registry.promote_version(registry.get_version("fast"), [1])
    commands.promote("fast:3", registry.workspace.root)
    assert registry.get_champion_record("fast").references == (1,)
    registry.set_challenger(registry.get_version("fast", 4), [1, 3], is_held=True)
    assert find_predecessor(registry, "fast").version.number == 3
    commands.promote("fast@challenger", registry.workspace.root)
    assert registry.get_champion_record("fast") == ChampionRecord(4, (), False, (1, 2, 3))


def test_a_run_inherits_only_from_a_challenger_of_the_current_champion(registry):
    registry.set_challenger(registry.get_version("fast", 1), [])
    assert find_predecessor(registry, "fast").version.number == 1
    registry.roll_back_champion("fast")
    assert find_predecessor(registry, "fast").version.number == 2


def test_load_imports_no_slow_library_while_a_run_logs_and_holds_the_lock(registry):
    root = registry.workspace.root
    registry.log_metrics(registry.get_version("fast").run_id, [("loss", 1, 0.5)])
    with FileLock(registry.workspace.get_lock_path("registry")):
        assert load_in_subprocess("models:/fast@champion", root) == ("fast:3", [])
        assert len(create_registry(root).list_versions()) == 6
    assert cwsflow.load("fast:2", workspace=root).version == "fast:2"
    assert cwsflow.load(registry.get_version("fast").source).version is None


@pytest.mark.parametrize("journal", ["delete", "wal"])
def test_a_change_made_in_mlflow_is_visible_immediately(registry, journal):
    workspace = registry.workspace
    with closing(sqlite3.connect(workspace.database_path)) as database:
        database.execute(f"PRAGMA journal_mode = {journal}")
    for number in (5, 1, 6, 2):
        registry.client.set_registered_model_alias("fast", "champion", str(number))
        assert [find_version("fast", workspace).number for _ in range(2)] == [number] * 2
    registry.client.delete_model_version("fast", "4")
    assert find_version("fast:5", workspace) == registry.get_version("fast", 5)
    with pytest.raises(InputError, match="fast has no version 4"):
        find_version("fast:4", workspace)


@pytest.mark.parametrize("content", [b"", b"[]", b'{"stamp": 1, "models": 2}'])
def test_a_corrupt_index_is_rebuilt(registry, content):
    index = registry.workspace.root / "mlflow.index.json"
    expected_models = json.loads(index.read_bytes())["models"]
    index.write_bytes(content)
    assert find_version("fast", registry.workspace).number == 3
    assert json.loads(index.read_bytes())["models"] == expected_models


def test_a_read_only_workspace_lists_and_loads(registry):
    root = registry.workspace.root
    registry.client.set_registered_model_alias("fast", "champion", "5")  # so the index is stale
    shutil.rmtree(root / "locks")
    for path in [root, *root.rglob("*")]:
        path.chmod(path.stat().st_mode & 0o555)
    assert load_in_subprocess("fast", root)[0] == "fast:5"
    rows = json.loads(run_python("-m", "cwsflow", "models", "list", "--json", "--workspace", root))
    assert [row["version"] for row in rows if row["champion"]] == [5]


def test_other_teams_models_are_not_listed(registry, capsys):
    registry.client.create_registered_model("Bob's churn")
    registry.client.create_model_version("Bob's churn", "/elsewhere", tags={"dev_f1": "good"})
    commands.list_models(True, registry.workspace.root)
    assert {row["name"] for row in json.loads(capsys.readouterr().out)} == {"fast"}


def test_a_full_disk_and_a_corrupt_database_are_reported(registry):
    database, run_id = registry.workspace.database_path, registry.get_version("fast").run_id
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (database.stat().st_size, limits[1]))
    try:
        with pytest.raises(FileError, match=r"mlflow\.db: .* free some space"):
            registry.log_metrics(run_id, [("loss", step, 0.5) for step in range(900)])
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert registry.roll_back_champion("fast").number == 2
    database.write_bytes(b"notes" * 1000)
    with pytest.raises(FileError, match=r"mlflow\.db: .* restore it from a backup"):
        find_version("fast", registry.workspace)


def test_only_the_orphaned_runs_of_this_workspace_are_closed(registry, tmp_path, monkeypatch):
    def get_status(run_id):
        return registry.client.get_run(run_id).info.status

    monkeypatch.setenv("MLFLOW_TRACKING_URI", registry.workspace.tracking_uri)
    other_registry, artifact_location = (
        create_registry(tmp_path / "neighbour"),
        str(tmp_path / "models"),
    )
    orphaned_id, deleted_id, finished_id = (
        registry.get_or_create_run("fast", key, artifact_location, {}) for key in "xyz"
    )
    other_id = other_registry.get_or_create_run("fast", "w", artifact_location, {})
    registry.client.delete_run(deleted_id)
    registry.finish_run(finished_id)
    assert registry.get_or_create_run("fast", "z", artifact_location, {}) == finished_id
    create_registry(registry.workspace.root).close_orphaned_runs()
    assert list(map(get_status, (orphaned_id, finished_id, other_id))) == [
        "KILLED",
        "FINISHED",
        "RUNNING",
    ]
    assert (
        registry.get_or_create_run("fast", "x", artifact_location, {}) == orphaned_id
        and get_status(orphaned_id) == "RUNNING"
    )


CORRUPTIONS = {
    "flipped": lambda path: path.write_bytes(bytes(byte ^ 1 for byte in path.read_bytes())),
    "truncated": lambda path: path.write_bytes(path.read_bytes()[:-1]),
    "missing": Path.unlink,
}


def test_corruption_of_any_model_file_is_detected(registry):
    stored = StoredModel.from_version(registry.get_version("fast"), registry.workspace)
    for name in (
        "bundle/weights.safetensors",
        "bundle/bundle.json",
        "learnt.parquet",
        "shards.json",
    ):
        original_content = (path := Path(stored.store.get_path(name))).read_bytes()
        for corrupt_file in CORRUPTIONS.values():
            assert stored.find_corruption() is None
            corrupt_file(path)
            assert path.name in str(stored.find_corruption())
            path.write_bytes(original_content)
    stored.store.write_json("bundle/bundle.json", {"format": 2})
    with pytest.raises(CorruptModelError, match=r"bundle\.json"):
        stored.read_lineage()


def test_a_corrupt_version_cannot_become_champion(registry):
    root = registry.workspace.root
    Path(registry.get_version("fast", 2).get_bundle_uri(registry.workspace), "words.json").unlink()
    for command, argument in [(commands.promote, "fast:2"), (commands.rollback, "fast")]:
        with pytest.raises(FileError, match=r"words\.json is missing"):
            command(argument, root)
    assert registry.get_version("fast").number == 3


def test_delete_keeps_protected_versions_and_shared_files(registry, original_root):
    root = registry.workspace.root
    registry.client.set_registered_model_alias("fast", "staging", "4")
    for reference, reason in {
        "fast": "champion",
        "fast:2": "rollback",
        "fast:4": "staging",
    }.items():
        with pytest.raises(InputError, match=reason):
            commands.delete(reference, root)
    first, fifth, sixth = (registry.get_version("fast", number) for number in (1, 5, 6))
    shutil.rmtree(root / "models" / fifth.run_id)  # its URI is now in the original workspace
    duplicate = registry.client.create_model_version("fast", first.source, first.run_id)
    for number in (5, 6, duplicate.version):
        commands.delete(f"fast:{number}", root)
    assert get_numbers(registry.list_versions()) == [1, 2, 3, 4]
    assert (root / "models" / first.run_id).exists()
    assert not (root / "models" / sixth.run_id).exists()
    assert len(list((original_root / "models").iterdir())) == 6


def test_prune_deletes_versions_only_with_keep_versions(registry):
    store = Store.from_location(root := registry.workspace.root)
    registry.promote_version(registry.get_version("fast", 4), references=[1])
    assert prune_storage(store, registry, 0).versions == []
    assert get_numbers(prune_storage(store, registry, 0, True, keep_versions=0).versions) == [
        2,
        5,
        6,
    ]
    assert len(registry.list_versions()) == len(list((root / "models").iterdir())) == 6
    result = prune_storage(store, registry, 0, keep_versions=1)
    assert get_numbers(result.versions) == [2, 5] and result.byte_count > 0
    assert get_numbers(remaining_versions := registry.list_versions()) == [1, 3, 4, 6]
    stored_run_ids = {path.name for path in (root / "models").iterdir()}
    assert stored_run_ids == {version.run_id for version in remaining_versions}
    assert registry.roll_back_champion("fast").number == 3


def test_prune_keeps_the_files_of_a_version_that_was_copied_to_another_model(registry):
    version, root = registry.get_version("fast", 5), registry.workspace.root
    registry.client.create_registered_model("production")
    registry.client.create_model_version("production", version.source, version.run_id)
    assert (
        version in prune_storage(Store.from_location(root), registry, 0, keep_versions=0).versions
    )
    assert StoredModel.from_version(version, registry.workspace).store.uri.startswith(str(root))
    assert StoredModel.from_version(version, registry.workspace).find_corruption() is None


@pytest.mark.usefixtures("ray")
def test_prune_keeps_what_the_last_run_used(registry, tmp_path):
    root = registry.workspace.root
    store = Store.from_location(root)
    abandoned_run_id = registry.get_or_create_run("fast", "never registered", f"{root}/models", {})
    foreign_paths = [f"models/{'f' * 32}/of-another-workspace", "graphs/my-notes.json"]
    for name in (f"models/{abandoned_run_id}/artifacts/scores.json", *foreign_paths):
        store.write_json(name, 1)
    model_files = get_modification_times(root)
    for seed in range(2):
        corpus = write_corpus(tmp_path / "a.txt", make_corpus(50, seed))
        prepare_graphs(create_run(tmp_path, "parser=none"), corpus)
    all_files = get_modification_times(root)
    assert prune_storage(store, registry, 1, dry_run=True).byte_count > 0
    assert get_modification_times(root) == all_files
    prune_storage(store, registry, 1)
    kept_files = get_modification_times(root)
    assert len(kept_files) - len(model_files) == (len(all_files) - len(model_files)) // 2
    assert model_files.items() <= kept_files.items() and all(map(store.exists, foreign_paths))
    assert not store.exists(f"models/{abandoned_run_id}")
    prepare_graphs(create_run(tmp_path, "parser=none"), corpus)
    assert get_modification_times(root) == kept_files


def test_a_lookup_creates_no_workspace(tmp_path):
    with pytest.raises(InputError, match="fast has no champion"):
        cwsflow.load("fast", workspace=tmp_path / "absent")
    assert Registry(Workspace(tmp_path), read_only=True).list_versions() == []
    assert list(tmp_path.iterdir()) == []
