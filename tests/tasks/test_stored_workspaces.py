"""Workspaces, models and pickles of earlier releases remain valid."""

import json
import pickle

import numpy as np
import pytest
from registered import create_registry, restore_workspace_0_3_0, unpack_workspace
from safetensors.numpy import load_file
from support import make_corpus, write_corpus

import cwsflow
from cwsflow.cli import models as commands
from cwsflow.flows.nightly import nightly
from cwsflow.flows.retrain import retrain
from cwsflow.model import bundle
from cwsflow.model.catalog import MODELS, NEURAL_MODELS
from cwsflow.model.lexicon.terms import Terms
from cwsflow.model.lexicon.vocabulary import Vocabulary
from cwsflow.tasks.data.inbox import NightlyState
from cwsflow.tasks.registry.client import ChampionRecord
from cwsflow.tasks.registry.stored_model import StoredModel

OVERRIDES_0_3_0 = ["adapt.ngrams=true"]  # the behaviour of that release


def test_a_workspace_of_0_2_0_opens_trains_and_rolls_back(workspace, tmp_path, capsys):
    unpack_workspace("0.2.0", tmp_path)
    registry = create_registry(workspace.root)
    words = ["今天", "农民", "去", "学校", "看", "了", "茶"]
    assert cwsflow.load("fast").cut("".join(words)) == words
    assert list(map(str, registry.list_versions())) == ["clnn:1", "fast:1", "fast:2"]
    for version in registry.list_versions():
        StoredModel.from_version(version, workspace).verify_files()
        assert cwsflow.load(str(version)).version == str(version)
        commands.show(str(version))
        assert json.loads(capsys.readouterr().out)["scores"]["test"]

    new_lines = [[*line[:-2], "智能手机", "。"] for line in make_corpus(300, seed=2)]
    write_corpus(tmp_path / "third.txt", new_lines)
    # The first run has no new data, so its tie with the champion does not promote it.
    for new_files, champion in [([], "fast:2"), (["third.txt"], "fast:4")]:
        corpora = ["first.txt", "second.txt", *new_files]
        retrain(corpora, models=["fast"], preset="smoke", overrides=["parser=none"])
        assert cwsflow.load("fast").version == champion
    for expected in ("fast:2", "fast:1"):
        commands.rollback("fast")
        assert cwsflow.load("fast").version == expected


@pytest.fixture
def workspace_0_3_0(workspace, tmp_path):
    restore_workspace_0_3_0(tmp_path)
    return workspace


def get_modification_times(workspace):
    """Return the times of all shards and weights. JSON indexes may be written again."""
    # The keys in `cuts` and `standards` include the workspace's absolute path, which has changed.
    excluded_directories = ("cuts", "standards", "locks", "logs", "reports", "suggestions")
    return {
        path: path.stat().st_mtime_ns
        for path in workspace.root.glob("*/**/*")
        if path.is_file()
        and path.suffix != ".json"
        and path.relative_to(workspace.root).parts[0] not in excluded_directories
    }


def test_the_models_of_0_3_0_load_with_their_lineage(workspace_0_3_0):
    registry = create_registry(workspace_0_3_0.root)
    assert list(map(str, registry.list_versions())) == ["clnn:1", "fast:1", "hgnseg:1"]
    for version in registry.list_versions():
        (stored := StoredModel.from_version(version, workspace_0_3_0)).verify_files()
        assert stored.read_lineage().to_json() == stored.read_manifest()["lineage"]
        assert stored.read_lineage().is_adapted
        assert registry.get_champion_record(version.name) == ChampionRecord(1)
        words = ["今天", "他", "去", "长江大桥", "买", "了", "智能手机", "。"]
        assert cwsflow.load(version.name).cut("".join(words)) == words


def read_network_checksums(workspace):
    paths = workspace.root.glob(f"models/*/artifacts/bundle/{bundle.MANIFEST_FILENAME}")
    manifests = (json.loads(path.read_bytes()) for path in paths)
    return {
        manifest["crc32"][bundle.WEIGHTS_FILENAME]
        for manifest in manifests
        if manifest["model"] in NEURAL_MODELS
    }


def test_a_nightly_run_on_a_workspace_of_0_3_0_drops_the_ngrams_of_raw_text(workspace_0_3_0):
    root = workspace_0_3_0.root

    def list_text_shards():
        times = get_modification_times(workspace_0_3_0).items()
        stages = ("sentences", "splits", "parses", "lexicons")
        return {item for item in times if item[0].relative_to(root).parts[0] in stages}

    expected_shards = list_text_shards()
    assert nightly(preset="smoke", return_state=True).name == "Completed"
    assert list_text_shards() == expected_shards
    old_ngrams, new_ngrams = (
        load_file(
            StoredModel.from_version(version, workspace_0_3_0).fetch_bundle()
            / bundle.VOCABULARY_FILENAME
        )["ngram_counts"]
        for version in (create_registry(root).get_version("hgnseg", number) for number in (1, 2))
    )
    assert new_ngrams.sum() < old_ngrams.sum()


def test_retraining_a_workspace_of_0_3_0_reuses_every_shard_and_network(workspace_0_3_0):
    root = workspace_0_3_0.root
    (pseudo_label_index,) = (root / "labels").glob("*.json")

    def take_snapshot():
        times = get_modification_times(workspace_0_3_0)
        return (
            # The bundles are new, since terms are selected again and `fast` has other features.
            {
                path: time
                for path, time in times.items()
                if path.relative_to(root).parts[0] not in ("models", "frequencies")
            },
            read_network_checksums(workspace_0_3_0),
            json.loads(pseudo_label_index.read_bytes()),
        )

    expected = take_snapshot()
    stages = {path.relative_to(root).parts[0] for path in expected[0]}
    assert stages >= {"sentences", "splits", "ngrams", "lexicons", "parses", "graphs", "labels"}
    assert len(expected[1]) >= len(NEURAL_MODELS)
    retrain(
        [str(root / "inbox/labelled" / name) for name in ("first.txt", "more")],
        raw=[str(root / "inbox/raw/raw.txt")],
        corrections=[str(root / "inbox/corrections/fixes.txt")],
        dictionary=[str(root / "inbox/dictionary/words.txt")],
        preset="smoke",
        overrides=OVERRIDES_0_3_0,
    )
    assert take_snapshot() == expected


def test_tags_in_a_workspace_of_0_3_0_add_a_tagger_to_the_same_weights(workspace_0_3_0):
    corpus, registry = (
        workspace_0_3_0.root / "inbox/labelled/first.txt",
        create_registry(workspace_0_3_0.root),
    )
    lines = [line.split() for line in corpus.read_text("utf-8").splitlines()]
    write_corpus(corpus, [[f"{word}/{'nv'[len(word) % 2]}" for word in words] for words in lines])
    nightly(preset="smoke", overrides=OVERRIDES_0_3_0)
    tagger_checksums = set()
    for name in MODELS:
        assert registry.get_version(name).number == 2
        old, new = (
            StoredModel.from_version(registry.get_version(name, number), workspace_0_3_0)
            for number in (1, 2)
        )
        old_lineage, lineage = old.read_lineage(), new.read_lineage()
        assert new.read_lineage().is_adapted and not old.find_corruption()
        old_checksums, checksums = (model.read_manifest()["crc32"] for model in (old, new))
        if name in NEURAL_MODELS:  # `fast` has other features now, so it is trained again.
            assert lineage.unadapted == old_lineage.unadapted
            assert checksums[bundle.WEIGHTS_FILENAME] == old_checksums[bundle.WEIGHTS_FILENAME]
        assert bundle.FREQUENCIES_FILENAME in checksums.keys() - old_checksums.keys()
        tagger_checksums.add(checksums[bundle.TAGGER_FILENAME])
    assert len(tagger_checksums) == 1


def test_stored_records_are_written_with_the_keys_of_0_3_0(workspace_0_3_0):
    state_file = workspace_0_3_0.root / "nightly.json"
    expected_state = json.loads(state_file.read_bytes())
    NightlyState.load_state(workspace_0_3_0).save_state(workspace_0_3_0)
    assert json.loads(state_file.read_bytes()).items() >= expected_state.items()

    registry = create_registry(workspace_0_3_0.root)
    expected_record = json.loads(registry.find_model("fast").tags["standing"])
    registry.promote_version(registry.get_version("fast", 1))
    record = json.loads(registry.find_model("fast").tags["standing"])
    assert record.items() >= expected_record.items()


def test_a_moved_workspace_of_0_3_0_keeps_its_models_under_a_new_project(tmp_path):
    unpack_workspace("0.3.0", tmp_path)
    (root := tmp_path / "workspace").joinpath("config.yaml").write_text("project: search")
    assert cwsflow.load("fast", workspace=root).version == "fast:1"
    registry = create_registry(root)
    assert sorted(registry.claim_models()) == ["search.clnn", "search.fast", "search.hgnseg"]
    assert registry.client.get_model_version_by_alias("search.fast", "champion").version == 1
    assert cwsflow.load("fast", workspace=root).version == "fast:1"


def test_arrays_are_written_with_the_keys_of_0_3_0(tmp_path):
    unpack_workspace("0.3.0", tmp_path)
    for name, array_class in [("vocabulary", Vocabulary), ("terms", Terms)]:
        expected = load_file(next(tmp_path.rglob(f"{name}.safetensors")))
        np.testing.assert_equal(array_class.from_arrays(expected).to_arrays(), expected)


def test_pickles_of_0_3_0_load(tmp_path):
    """The pickle holds a `fast` segmenter and `cwsflow.jieba.lcut`, each with one added word."""
    unpack_workspace("0.3.0", tmp_path)
    objects = pickle.loads((tmp_path / "pickles.pkl").read_bytes())
    text = "我们去北京研究历史。"
    assert objects["segmenter"].cut(text) == ["我们", "去", "北京研究", "历史", "。"]
    assert objects["lcut"](text) == ["我们", "去", "北京", "研究历史", "。"]
