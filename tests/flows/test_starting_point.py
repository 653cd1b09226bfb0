"""Runs without a labelled corpus, which start from the champion or from a base model."""

import shutil

import pytest
from registered import restore_workspace_0_3_0
from support import add_tags, create_run, make_corpus, write_corpus

import cwsflow
from cwsflow.flows.nightly import nightly
from cwsflow.flows.retrain import retrain
from cwsflow.flows.starting_point import select_models
from cwsflow.model.catalog import MODELS
from cwsflow.model.errors import InputError
from cwsflow.model.lexicon.word_list_sources import read_license_notice
from cwsflow.tasks.data.ingest import Corpus
from cwsflow.tasks.registry.client import Registry
from cwsflow.tasks.registry.prune import prune_storage
from cwsflow.tasks.registry.starting_point import StartingPoint
from cwsflow.tasks.registry.stored_model import StoredModel
from cwsflow.tasks.runtime.storage import Store

CORRECTION = ["傍晚", "记者", "在", "火车", "站", "寻找", "自行车"]


@pytest.fixture
def inbox(workspace):
    (workspace.root / "config.yaml").write_text("nightly: {settle_seconds: 0}\n")
    return workspace.root / "inbox"


def run_nightly():
    return nightly(preset="smoke", return_state=True)


def retrain_without_corpus(**parameters):
    return retrain(**parameters, preset="smoke", return_state=True).result()


def read_champion_lineage(workspace):
    version = Registry(workspace).get_version("fast")
    return StoredModel.from_version(version, workspace).read_lineage()


def test_corrections_continue_the_champion_with_and_without_its_corpus(workspace, inbox, tmp_path):
    corpus = write_corpus(tmp_path / "news.txt", add_tags(make_corpus(600)))
    retrain([str(corpus)], models=["fast"], preset="smoke")
    corpus.unlink()
    assert run_nightly().name == "NothingNew"

    terms = write_corpus(tmp_path / "terms.txt", [["长江大桥"]])
    assert retrain_without_corpus(dictionary=[str(terms)]).versions == ["fast:2"]
    lineage = read_champion_lineage(workspace)
    assert lineage.base is None and [corpus.name for corpus in lineage.corpora] == ["news.txt"]

    prune_storage(Store.from_location(workspace.root), Registry(workspace), keep_runs=0)
    corrections = write_corpus(inbox / "corrections" / "a.txt", [["我们", "喜欢", "天", "气"]])
    message = run_nightly().message
    assert message.startswith("fast:3 is") and "fast:2, so that model is the base" in message
    assert run_nightly().name == "NothingNew"
    segmenter = cwsflow.load("fast:3")
    assert segmenter.cut("我们喜欢天气") == ["我们", "喜欢", "天", "气"]
    assert segmenter.tag_words("长江大桥")[0].word == "长江大桥"

    registry = Registry(workspace)
    registry.promote_version(registry.get_version("fast", 3))
    corrections.unlink()
    assert run_nightly().message.startswith("fast:4 is the champion")
    assert cwsflow.load("fast").cut("我们喜欢天气") == ["我们", "喜欢", "天气"]
    assert read_champion_lineage(workspace).base.name == "fast:2"


def test_nightly_runs_start_from_jieba(workspace, inbox, tmp_path):
    write_corpus(inbox / "raw" / "posts.txt", make_corpus(300), separator="")
    with pytest.raises(InputError, match="base_model: jieba"):
        run_nightly().result()
    with (workspace.root / "config.yaml").open("a") as config:
        config.write("base_model: jieba\n")
    report = run_nightly().result()
    assert report.champions == ["fast"] and not report.scores.rows
    assert "fast:1, with the most useful first" in report.suggestions.note
    first_base = read_champion_lineage(workspace).base
    assert first_base.name == "jieba" and first_base.agreement > 90
    # The preset has no word list, but the student has words of jieba's dictionary.
    champion = StoredModel.from_version(Registry(workspace).get_version("fast"), workspace)
    assert (champion.fetch_bundle() / "NOTICE").read_text("utf-8") == read_license_notice("jieba")

    write_corpus(inbox / "corrections" / "a.txt", [CORRECTION])
    assert run_nightly().message.startswith("fast:2 is the champion: it reproduces 1 more")
    assert run_nightly().name == "NothingNew"
    assert cwsflow.load("fast").cut("".join(CORRECTION)) == CORRECTION
    assert read_champion_lineage(workspace).base.directory == first_base.directory

    write_corpus(inbox / "labelled" / "news.txt", make_corpus(100))
    write_corpus(inbox / "dev" / "dev.txt", make_corpus(40, seed=1))
    report = nightly(["fast"], "smoke", return_state=True).result()
    assert report.summary.startswith("fast:3 is the champion: dev F1 is")


def test_a_bundle_with_a_dictionary_alone_is_a_base(workspace, bundles, tmp_path):
    with pytest.raises(InputError, match=r"no champion to start from: .* or use --base jieba"):
        retrain_without_corpus()
    base = shutil.copytree(bundles["fast"], tmp_path / "vendor-model")
    terms = write_corpus(tmp_path / "terms.txt", [["长江大桥"]])
    report = retrain_without_corpus(base=str(base), dictionary=[str(terms)])
    assert report.decisions.rows[0][-1] == "vendor-model" and report.champions == ["fast"]
    texts = list(map("".join, make_corpus(50, seed=3)))
    assert cwsflow.load("fast").cut_batch(texts) == cwsflow.load(base).cut_batch(texts)

    shutil.rmtree(base)
    corrections = write_corpus(tmp_path / "corrections.txt", [CORRECTION])
    assert retrain_without_corpus(corrections=[str(corrections)]).champions == ["fast"]
    assert cwsflow.load("fast").cut("".join(CORRECTION)) == CORRECTION
    assert cwsflow.load("fast").cut("长江大桥") == ["长江大桥"]


def test_a_neural_champion_is_updated_only_with_its_settings_and_can_be_a_base(workspace, tmp_path):
    restore_workspace_0_3_0(tmp_path)
    run = create_run(tmp_path, "clnn.width=64")
    with_corpus = StartingPoint([Corpus("news", "train", "", [])])
    start, models = select_models(run, with_corpus, MODELS)
    assert "clnn" not in models and "clnn: not trained, because other settings" in start.notices[0]
    assert select_models(run, with_corpus, ["clnn"])[1] == ["clnn"]
    with pytest.raises(InputError, match="clnn needs a labelled corpus in --train"):
        select_models(run, StartingPoint([]), ["clnn"])

    raw = write_corpus(tmp_path / "posts.txt", make_corpus(300, seed=9), separator="")
    report = retrain_without_corpus(base="clnn:1", raw=[str(raw)])
    assert report.versions == ["fast:2"] and report.agreement.rows[0][1] == "clnn:1"
    assert "hgnseg and clnn: not trained, because only fast" in " ".join(report.notices)
