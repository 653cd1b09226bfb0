"""`cwsflow.jieba.posseg`."""

import pickle

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import cwsflow.jieba as jieba
from cwsflow.jieba import posseg
from cwsflow.model.segmenter.resources import MissingTaggerError

FRAGMENTS = ["今天", "北京", "貔貅饕餮", "。", "Python", "3.5", " ", "\r\n", "\u3000", "👍🏽"]


def format_pairs(pairs):
    return " ".join(map(str, pairs))


def test_words_have_the_tags_of_the_model_and_the_special_tags_of_jieba(tagged_bundle):
    expected = "今天/t 我们/r 研究/v Python/eng  /x 历史/n 👍🏽/x 。/x"
    assert format_pairs(posseg.cut("今天我们研究Python 历史👍🏽。".encode("gb18030"))) == expected


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=40)
@given(st.lists(st.sampled_from(FRAGMENTS)).map("".join), st.booleans())
def test_words_are_those_of_cut(tagged_bundle, text, hmm):
    pairs = posseg.lcut(text, HMM=hmm)
    assert [item.word for item in pairs] == jieba.lcut(text, HMM=hmm)
    assert all(flag == "x" for word, flag in pairs if word.isspace())
    assert {flag for _, flag in pairs} == {flag for _, flag in posseg.cut(text)}


def test_tags_of_entries_apply_to_their_tokenizer_only(tagged_bundle, tmp_path):
    other_tokenizer = posseg.POSTokenizer()
    text = "北京研究python历史"
    original_pairs = posseg.lcut(text)
    jieba.add_word("北京研究", tag="nt")
    jieba.load_userdict(["Python 5 nz", "历史 subject"])
    expected = "北京研究/nt python/nz 历史/subject"
    assert format_pairs(posseg.cut(text)) == expected
    assert format_pairs(pickle.loads(pickle.dumps(posseg.dt)).cut(text)) == expected
    assert other_tokenizer.lcut(text) == original_pairs
    (path := tmp_path / "words.txt").write_text("北京研究 3 nt\n", "utf-8")
    other_tokenizer.load_userdict(path)
    assert other_tokenizer.lcut(text)[0] == posseg.pair("北京研究", "nt")


def test_pair_unpacks_compares_and_prints_as_in_jieba():
    first, second = posseg.pair("一", "m"), posseg.pair("丁", "nr")
    assert (repr(first), first.encode("gbk")) == ("pair('一', 'm')", "一/m".encode("gbk"))
    assert dict(sorted({second, first, posseg.pair("一", "m")})) == {"一": "m", "丁": "nr"}


def test_a_model_without_tags_is_named(bundles):
    with pytest.raises(MissingTaggerError) as error:
        posseg.lcut("今天")
    assert str(bundles["fast"]) in str(error.value)
