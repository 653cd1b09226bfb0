"""What a run without a labelled corpus inherits from the previous model."""

import shutil
from dataclasses import replace

import pytest
from registered import add_version
from support import create_run, ingest_corpora, make_corpus, write_corpus

from cwsflow.model import bundle
from cwsflow.model.errors import InputError
from cwsflow.tasks.preflight import locate_requested_base
from cwsflow.tasks.registry.inheritance import (
    find_model_to_continue,
    inherit_overrides,
    write_corpora,
)
from cwsflow.tasks.registry.starting_point import is_continuation, select_starting_point


@pytest.fixture(scope="module")
def run(tmp_path_factory, bundles):
    run = create_run(tmp_path_factory.mktemp("run"))
    run.registry.promote_version(add_version(run.registry, bundles["fast"], "a"))
    return run


@pytest.fixture
def ingest(run, tmp_path):
    def ingest_file(role, name, origin="argument"):
        lines = make_corpus(20, seed=name)
        path = write_corpus(
            tmp_path / name, [[lines[0][4]]] if role == "dictionary" else lines, " "
        )
        arguments = ([path], {}) if role == "train" else ([], {role: [str(path)]})
        (corpus,) = ingest_corpora(run, *arguments[0], **arguments[1])
        return replace(corpus, origin=origin)

    return ingest_file


def start_run(run, previous_corpora, corpora, is_nightly=False, base=None):
    previous = find_model_to_continue(run.registry)
    write_corpora(previous.stored, previous_corpora)
    request = locate_requested_base(run, base)
    start = select_starting_point(run.runtime, corpora, request, previous, is_nightly, False)
    return [corpus.name for corpus in start.corpora], start.base and start.base.name


def test_retrain_adds_raw_text_and_replaces_corrections(run, ingest):
    roles = {"news": "train", "posts": "raw", "old": "corrections", "terms": "dictionary"}
    previous = [ingest(role, name) for name, role in roles.items()]
    own = [ingest("raw", "reviews"), ingest("corrections", "new")]
    assert start_run(run, previous, own) == (["news", "posts", "terms", "reviews", "new"], None)
    assert start_run(run, previous, [], base="jieba") == (["posts", "old", "terms"], "jieba")
    assert start_run(run, previous, [], base="fast") == (["posts", "old", "terms"], "fast:1")


def test_a_nightly_run_inherits_nothing_that_left_the_inbox(run, ingest):
    previous = [ingest("train", "news"), ingest("corrections", "old")]
    previous += [ingest("raw", "secret", "inbox"), ingest("corrections", "wrong", "inbox")]
    own = [ingest("corrections", "new", "inbox")]
    assert start_run(run, previous, own, is_nightly=True) == (["news", "old", "new"], None)
    assert is_continuation(find_model_to_continue(run.registry))


def test_a_model_of_removed_inbox_text_does_not_become_a_base(run, ingest):
    previous, own = [ingest("train", "secret", "inbox")], [ingest("corrections", "new", "inbox")]
    assert start_run(run, previous, own, is_nightly=True) == (["new"], None)


def test_retrain_does_not_make_a_base_of_a_model_of_inbox_text(run, ingest):
    previous = [ingest("train", "pruned", "inbox")]
    run.runtime.store.delete(previous[0].shards[0].name)
    with pytest.raises(InputError, match="cannot restore the text of inbox/labelled"):
        start_run(run, previous, [])
    unrecorded = find_model_to_continue(run.registry)  # as in release 0.3
    unrecorded.stored.store.delete("corpora.json")
    with pytest.raises(InputError, match="cannot restore the text of inbox/labelled"):
        select_starting_point(run.runtime, [], None, unrecorded, False, had_inbox_corpus=True)


def test_inbox_corrections_can_be_withdrawn_after_retrain_has_inherited_them(run, ingest):
    previous = [ingest("corrections", "kept"), ingest("corrections", "withdrawn", "inbox")]
    write_corpora(find_model_to_continue(run.registry).stored, previous)
    inherited = inherit_overrides(run.runtime, run.registry, ["fast"], {"train"})
    assert [corpus.name for corpus in inherited] == ["kept", "withdrawn"]
    corpora = [ingest("train", "news"), *inherited]
    assert start_run(run, corpora, [], is_nightly=True) == (["news", "kept"], None)
    assert not is_continuation(find_model_to_continue(run.registry))


def test_inbox_corrections_are_added_to_those_with_the_same_name(run, ingest):
    previous = [ingest("train", "news"), ingest("corrections", "batch")]
    own = [replace(ingest("corrections", "second", "inbox"), name="batch")]
    assert start_run(run, previous, own, is_nightly=True) == (["news", "batch", "batch"], None)


def test_without_its_test_corpus_a_training_corpus_is_not_used(run, ingest):
    previous = [ingest("train", "news"), ingest("test", "gold"), ingest("raw", "posts")]
    run.runtime.store.delete(previous[1].shards[0].name)
    assert start_run(run, previous, []) == (["posts"], "fast:1")


def test_the_dictionary_of_a_base_precedes_the_runs_own(run, ingest, bundles, tmp_path):
    directory = shutil.copytree(bundles["fast"], tmp_path / "bundle")
    bundle.add_dictionary(directory, [], [("云计算", "keep")])
    names, _ = start_run(run, [], [ingest("dictionary", "terms")], base=str(directory))
    assert names == ["the dictionary of bundle", "terms"]


@pytest.mark.parametrize("reference", ["jeiba", "fast:7", "."])
def test_an_unusable_base_is_rejected(run, reference):
    with pytest.raises(InputError, match="--base must be jieba or a usable model") as raised:
        locate_requested_base(run, reference)
    assert raised.value.parameter == "base"
