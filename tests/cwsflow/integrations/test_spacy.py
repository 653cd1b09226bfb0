"""The spaCy tokenizer, created through its entry point."""

import pickle
import shutil

import pytest
import spacy
from hypothesis import given
from hypothesis import strategies as st
from spacy.cli.package import get_meta
from tagged_bundle import get_tagged_bundle

import cwsflow

TEXT = "今天我们去北京研究历史。"
WORDS = ["今天", "我们", "去", "北京研究", "历史", "。"]


def create_pipeline(**options):
    options = {"@tokenizers": "cwsflow.Tokenizer.v1"} | {
        key: str(value) for key, value in options.items()
    }
    return spacy.blank("zh", config={"nlp": {"tokenizer": options}})


def get_words(nlp):
    return [token.text for token in nlp(TEXT)]


@pytest.fixture(scope="module")
def nlp(bundles):
    pipeline = create_pipeline(model=bundles["fast"])
    pipeline.tokenizer.segmenter.add_words(["北京研究", "a a"])
    return pipeline


@given(st.text("今天北京研究a1.👍 \t\r\n\u3000"))
def test_a_doc_keeps_its_text(nlp, text):
    doc = nlp(text)
    assert doc.text == text
    tokens = nlp.tokenizer.segmenter.tokenize(text)
    assert [(doc_token.text, doc_token.idx) for doc_token in doc if not doc_token.is_space] == [
        token[:2] for token in tokens
    ]


def test_tags_are_set_and_saved_unless_a_component_assigns_them(nlp, bundles, tmp_path):
    def list_tags(pipeline):
        return [token.tag_ for token in pipeline.make_doc(" 今天  云计算 茶\n")]

    assert not any(list_tags(nlp))
    tagged_nlp = create_pipeline(model=get_tagged_bundle(bundles["fast"]))
    tagged_nlp.tokenizer.segmenter.add_words("云计算", tag="nz")
    tagged_nlp.to_disk(tmp_path)
    for pipeline in (tagged_nlp, spacy.load(tmp_path), pickle.loads(pickle.dumps(tagged_nlp))):
        assert list_tags(pipeline) == ["_SP", "t", "_SP", "nz", "n", "_SP"]
    tagged_nlp.add_pipe("tagger")
    assert not any(list_tags(tagged_nlp))


def test_whitespace_tokens_match_the_spacy_tokenizer(nlp):
    text = "  one two  three\n\nfour \n five "
    actual, expected = nlp(text), spacy.blank("en")(text)
    assert [token.text_with_ws for token in actual] == [token.text_with_ws for token in expected]


def test_a_saved_pipeline_needs_neither_workspace_nor_dictionary(registry, tmp_path):
    (words := tmp_path / "words.txt").write_text("北京研究 3 n\n", "utf-8")
    workspace = shutil.copytree(registry.workspace.root, tmp_path / "workspace")
    create_pipeline(model="fast", workspace=workspace, dictionary=words).to_disk(tmp_path / "saved")
    shutil.rmtree(workspace)
    words.unlink()
    spacy.load(tmp_path / "saved").to_disk(tmp_path / "saved")
    assert get_words(spacy.load(tmp_path / "saved")) == WORDS


def test_a_packaged_pipeline_does_not_require_cwsflow_from_pypi(nlp, tmp_path):
    nlp.to_disk(tmp_path)
    assert get_meta(tmp_path, {})["requirements"] == []


def test_bytes_and_pickles_contain_the_model(nlp, tmp_path):
    restored = create_pipeline(model="missing").from_bytes(nlp.to_bytes())
    assert get_words(pickle.loads(pickle.dumps(restored))) == WORDS


def test_saving_fails_if_the_loaded_bundle_was_replaced(bundles, character_bundle, tmp_path):
    nlp = create_pipeline(model=shutil.copytree(bundles["fast"], tmp_path / "bundle"))
    nlp(TEXT)
    shutil.copytree(character_bundle, tmp_path / "bundle", dirs_exist_ok=True)
    with pytest.raises(cwsflow.InputError, match="no longer contains"):
        nlp.to_disk(tmp_path / "saved")
