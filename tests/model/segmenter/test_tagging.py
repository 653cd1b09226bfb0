import gc
import pickle
import sys
import tracemalloc
from copy import copy
from functools import cache
from multiprocessing.reduction import ForkingPickler

import pytest
from fixed_models import ConstantModel
from hypothesis import given
from hypothesis import strategies as st
from segmenter_support import TEXTS, load_cached
from support import make_corpus
from tagged_bundle import TAGS_BY_WORD, copy_with_tagger, create_resources, get_tagged_bundle

import cwsflow
from cwsflow.model.catalog import MODELS
from cwsflow.model.pyfunc import DEFAULT_MODEL_CONFIG, _load_pyfunc
from cwsflow.model.segmenter.resources import MissingTaggerError
from cwsflow.model.segmenter.segmenter import Segmenter, TaggedToken
from cwsflow.model.text.cleaning import remove_invisible


@cache
def get_base_segmenter():
    """Return a segmenter that splits a text only where the rules or the dictionary do."""
    return Segmenter(ConstantModel(False), resources=create_resources())


def list_tags(segmenter, text):
    return [token.tag for token in segmenter.tag_words(text)]


@pytest.mark.parametrize("name", MODELS)
def test_each_model_tags_its_own_words(bundles, name):
    segmenter = load_cached(get_tagged_bundle(bundles[name]))
    lines = make_corpus(5, seed=3)
    texts = [" ".join(words) for words in lines]
    tagged_texts = segmenter.tag_batch(texts)
    assert [[token[:3] for token in tokens] for tokens in tagged_texts] == (
        segmenter.tokenize_batch(texts)
    )
    known = [token for tokens in tagged_texts for token in tokens if token.word in TAGS_BY_WORD]
    assert len(known) >= 10
    assert [token.tag for token in known] == [TAGS_BY_WORD[token.word] for token in known]


@given(st.lists(TEXTS, max_size=4))
def test_all_tagging_methods_agree_with_the_tagger(texts):
    segmenter, expected = get_base_segmenter(), []
    tagger = create_resources().tagger
    for text in texts:
        spans, tag_ids, tag_names = segmenter.tag_spans(text)
        if remove_invisible(text) == text:
            assert tag_ids.tolist() == tagger.tag_spans(text, segmenter.spans(text)).tolist()
        rows = zip(spans.tolist(), tag_ids, strict=True)
        expected.append([(text[start:end], start, end, tag_names[i]) for (start, end), i in rows])
    assert list(map(segmenter.tag_words, texts)) == expected == segmenter.tag_batch(iter(texts))


def test_invisible_and_lookalike_characters_change_no_tag():
    segmenter = copy(get_base_segmenter())
    segmenter.add_words(["青\xad禾"], tag="brand")
    (words,) = make_corpus(1)
    text = " ".join(["\u200b", "⻘\u2060⽲", *map("\xad".join, words)])
    expected = [*list_tags(segmenter, "，"), *list_tags(segmenter, " ".join(["青禾", *words]))]
    assert list_tags(segmenter, text) == expected and expected[1] == "brand"


def test_batch_of_several_groups_equals_single_calls():
    segmenter, texts = get_base_segmenter(), list(map(" ".join, make_corpus(4000)))
    texts[7] = "\n".join(texts[:2000])
    assert segmenter.tag_batch(texts) == list(map(segmenter.tag_words, texts))


def test_entry_tags_override_the_tagger_and_survive_pickling(bundles, tmp_path):
    directory = copy_with_tagger(bundles["fast"], tmp_path / "bundle", {"甲乙": "x", "丙丁": "y"})
    (tmp_path / "words.txt").write_text("丙丁 5 nz\n甲乙 5\n長江 9 river\n", "utf-8")
    segmenter = cwsflow.load(directory, tmp_path / "words.txt")
    segmenter.add_words("甲乙", force=True)
    segmenter.add_words(["Ｄ甲", ("丙丁", "force", "")], force=True)
    text = "甲乙 丙丁 长江 今天 d甲"
    assert list_tags(segmenter, text)[:4] == ["x", "nz", "river", "t"]
    segmenter.add_words("D甲", force=True, tag="品牌")
    expected = ["x", "nz", "river", "t", "品牌"]
    assert list_tags(segmenter, text) == expected
    assert all(isinstance(entry, str) or len(entry) == 2 for entry in segmenter.entries)
    for dump in (pickle.dumps, ForkingPickler.dumps):
        restored = pickle.loads(dump(segmenter))
        assert list_tags(restored, text) == expected
        assert restored.extract_keywords(text) == segmenter.extract_keywords(text) != []
    predictor = _load_pyfunc(str(directory), DEFAULT_MODEL_CONFIG)
    assert list_tags(predictor.segmenter, "甲乙 丙丁") == ["x", "y"]


def test_new_tags_apply_at_once_and_do_not_affect_a_copy():
    segmenter = copy(get_base_segmenter())
    segmenter.add_words("今天", tag="a")
    assert list_tags(segmenter, "今天 茶") == ["a", "n"]
    clone = copy(segmenter)
    for word_count, tag in ((1, "b"), (2000, "c"), (1, "d")):
        segmenter.add_words(["今天", *(f"甲{index}" for index in range(word_count))], tag=tag)
        assert list_tags(segmenter, "今天 茶") == [tag, "n"]
    clone.add_words("茶", tag="e")
    assert list_tags(clone, "今天 茶") == ["a", "e"]


def test_new_tag_does_not_rebuild_the_table_of_a_large_dictionary():
    segmenter = copy(get_base_segmenter())
    segmenter.add_words((f"甲{index}" for index in range(20_000)), tag="x")
    segmenter.tag_words("茶")
    tracemalloc.start()
    segmenter.add_words("茶", tag="y")
    tags = list_tags(segmenter, "茶 甲7")
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert (tags, peak_bytes < 100_000) == (["y", "x"], True)


def test_tagging_leaks_no_references():
    segmenter, counts = copy(get_base_segmenter()), []
    segmenter.add_words("茶", tag=(tag := f"tag{len(counts)}"))
    for _ in range(2):
        for _ in range(300):
            segmenter.tag_words("茶 茶"), segmenter.tag_words("茶 " * 200)
            segmenter.tag_batch(["茶", ""])
        gc.collect()
        counts.append((sys.getrefcount(tag), sys.getrefcount(TaggedToken)))
    assert counts[0] == counts[1]


def test_missing_tagger_error_names_the_model(bundles):
    segmenter = copy(load_cached(bundles["fast"]))
    assert not segmenter.has_tagger
    with pytest.raises(MissingTaggerError, match="cwsflow retrain") as caught:
        segmenter.tag_batch([])
    assert caught.value.model_name == str(bundles["fast"])
    segmenter.version = "fast:3"
    with pytest.raises(cwsflow.InputError, match="the model fast:3 has no") as caught:
        segmenter.extract_keywords("今天", allowed_tags=["n"])
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)


@pytest.mark.parametrize(
    ("call", "error_class", "message"),
    [
        (lambda segmenter: segmenter.tag_words(["好"]), TypeError, "call tag_batch"),
        (lambda segmenter: segmenter.tag_batch("好"), TypeError, "call tag_words"),
        (lambda segmenter: segmenter.tag_batch(["好", None]), TypeError, "item 1 .* None"),
        (lambda segmenter: segmenter.tag_batch(["好", b"a"]), TypeError, "item 1 .* bytes"),
        (lambda segmenter: segmenter.add_words("好", tag=3), TypeError, "tag must be a str"),
        (lambda segmenter: segmenter.add_words("好", tag="a\nb"), cwsflow.InputError, "white"),
        (lambda segmenter: segmenter.extract_keywords("好", stop_words="的"), TypeError, "stop_"),
    ],
)
def test_invalid_argument_is_described(call, error_class, message):
    with pytest.raises(error_class, match=message):
        call(copy(get_base_segmenter()))


def test_keywords_follow_the_frequencies_the_stop_words_and_the_tags(bundles):
    segmenter = load_cached(get_tagged_bundle(bundles["fast"]))

    def list_keywords(**options):
        return [word for word, _ in segmenter.extract_keywords("我们 研究 Python Rust", **options)]

    assert list_keywords(top_k=1) == ["Rust"]  # the only word that is in no document
    assert set(list_keywords()) == {"研究", "Python", "Rust"}
    assert set(list_keywords(stop_words=["RUST"])) == {"我们", "研究", "Python"}
    assert list_keywords(allowed_tags={"r", "absent"}, stop_words=()) == ["我们"]
    with pytest.raises(cwsflow.InputError, match="'NN' has none of the model's tags"):
        list_keywords(allowed_tags=["NN"])
    assert segmenter.extract_keywords("研究 问题", method="textrank") == [("研究", 1), ("问题", 1)]
    assert load_cached(bundles["fast"]).extract_keywords("研究 Rust")[0][0] == "Rust"
