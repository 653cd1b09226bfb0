import doctest
import inspect
import json
import lzma
import pickle
from concurrent.futures import ThreadPoolExecutor
from copy import copy
from itertools import pairwise
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import regex
from fixed_models import ConstantModel
from hypothesis import given
from segmenter_support import TEXTS, get_constant_segmenter, load_cached, tokenize_and_check
from support import (
    list_words_by_frequency,
    make_corpus,
    make_sentence_table,
    make_vocabulary,
    read_peoples_daily,
)
from tagged_bundle import create_resources

import cwsflow
from cwsflow.conf.loading import load_settings
from cwsflow.model.catalog import MODELS
from cwsflow.model.fast.settings import FastSettings
from cwsflow.model.fast.training import train_fast
from cwsflow.model.files.dictionary import Entry, parse_dictionary
from cwsflow.model.lexicon.word_list import read_word_list
from cwsflow.model.segmenter.segmenter import Segmenter, TaggedToken, Term, Token
from cwsflow.model.text.packing import decode

TESTS_DIRECTORY = Path(__file__).parents[2]


def read_cases(filename):
    lines = (TESTS_DIRECTORY / "cases" / filename).read_text("utf-8").split("\n")
    return [json.loads(line) for line in lines if line]


EVERYDAY_CASES = read_cases("everyday.jsonl")
CURRENT_TEXT_CASES = read_cases("current_text.jsonl")
# These kinds depend on a model's training. The rules alone decide the others.
MODEL_DEPENDENT_KINDS = ("marks inside words stay", "dictionary: a short entry spares known words")
RULE_CASES = read_cases("segmenter.jsonl") + [
    {key: value for key, value in case.items() if key != "uncut"}
    for case in EVERYDAY_CASES
    if case["kind"] not in MODEL_DEPENDENT_KINDS
]
RULE_CASES += [case for case in CURRENT_TEXT_CASES if case.keys() & {"same_cuts_as", "dictionary"}]


def check_case(base_segmenter, case):
    segmenter = copy(base_segmenter)
    segmenter.add_words(case.get("dictionary", ()))
    segmenter.add_words(parse_dictionary(case.get("dictionary_file", "").split("\n"), "words"))
    text = case["text"] * case.get("repeat", 1)
    tokens = tokenize_and_check(segmenter, text)
    words = {token.word for token in tokens}
    assert set(case.get("starts", ())) <= {token.start for token in tokens}
    assert set(case.get("tokens", ())) <= words
    assert not set(case.get("not_tokens", ())) & words
    assert all(any(part in word for word in words) for part in case.get("uncut", ()))
    if "same_cuts_as" in case:
        assert segmenter.spans(text).tolist() == segmenter.spans(case["same_cuts_as"]).tolist()
    if case.get("same_without_dictionary"):
        assert tokens == base_segmenter.tokenize(text)


@pytest.mark.parametrize("case", RULE_CASES, ids=lambda case: case["kind"])
@pytest.mark.parametrize("name", [*MODELS, "all boundaries", "no boundaries"])
def test_regression_case(bundles, name, case):
    if name in MODELS:
        check_case(load_cached(bundles[name]), case)
    else:
        check_case(get_constant_segmenter(name == "all boundaries"), case)


def test_quick_start_model_segments_everyday_text():
    lines = read_peoples_daily()
    vocabulary = make_vocabulary(lines, read_word_list(load_settings().word_list))
    model = train_fast(
        make_sentence_table(lines), vocabulary, list_words_by_frequency(lines), FastSettings()
    )
    segmenter = Segmenter(model)
    for case in EVERYDAY_CASES + CURRENT_TEXT_CASES:
        check_case(segmenter, case)
    for case in read_cases("search.jsonl"):
        query_words = {word for query in case["queries"] for word in segmenter.cut(query)}
        assert query_words <= set(segmenter.cut(case["text"], search=True)), case


@pytest.mark.parametrize("name", MODELS)
@given(text=TEXTS)
def test_any_text_is_segmented_without_loss(bundles, name, text):
    words = [token.word for token in tokenize_and_check(load_cached(bundles[name]), text)]
    assert "".join(words) == "".join(text.split())


def test_long_line_has_no_artifacts_at_chunk_boundaries(bundles):
    segmenter, unit = load_cached(bundles["fast"]), "今天工程师在图书馆研究了计算机"
    words = segmenter.cut(unit * 500)
    period = len(segmenter.cut(unit * 3)) - len(segmenter.cut(unit * 2))
    assert words[period : -2 * period] == words[2 * period : -period]


@pytest.mark.parametrize("name", MODELS)
def test_threads_and_pickles_give_the_same_words(bundles, name):
    segmenter = cwsflow.load(bundles[name], ["长江研究"])
    sentence_pairs = pairwise(make_corpus(40, seed=5))
    texts = ["".join(first + second) + "[SEP]" for first, second in sentence_pairs]
    expected = segmenter.cut_batch(texts)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(segmenter.cut, texts)) == expected
    assert pickle.loads(pickle.dumps(segmenter)).cut_batch(texts) == expected


def test_concurrently_added_words_apply_immediately_and_none_is_lost(bundles):
    original = cwsflow.load(bundles["fast"])
    segmenter, words = copy(original), [f"甲{chr(0x5000 + index)}乙丙" for index in range(200)]

    def add_and_segment(word):
        segmenter.add_words(word)
        return segmenter.cut(f"{word}。" * 500)[-2]  # long enough to release the GIL

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(add_and_segment, words)) == words
    assert sorted(segmenter.entries) == words
    assert original.entries == []


def test_pickle_from_release_0_3_0_loads_and_gives_the_same_tokens():
    """That release wrote this file, including the expected tokens. Never regenerate it."""
    stored = pickle.loads(lzma.decompress((TESTS_DIRECTORY / "pickles/0.3.0.xz").read_bytes()))
    segmenter, texts = stored["segmenter"], stored["texts"]
    assert (type(segmenter), segmenter.version) == (Segmenter, "fast:3")
    assert segmenter.entries == ["长江大桥", Entry("京研", "force"), Entry("图书 馆", "split")]
    assert {type(token) for tokens in stored["tokens"] for token in tokens} == {Token}
    assert segmenter.tokenize_batch(texts) == stored["tokens"]
    # That release did not add a place name without its suffix.
    stored["search_tokens"][0].insert(3, Token("武汉", 6, 8))
    assert segmenter.tokenize_batch(texts, search=True) == stored["search_tokens"]


class LongestMatchModel(ConstantModel):
    def predict_word_starts(self, codes):
        pattern = "|".join([*sorted(self.words, key=len, reverse=True), "."])
        starts = [match.start() for match in regex.finditer(pattern, decode(codes), regex.DOTALL)]
        return np.isin(np.arange(len(codes)), starts)


PUBLIC_MEMBERS = {name: member for name, member in inspect.getmembers(Segmenter) if name[0] != "_"}
CLASSES = {"Segmenter": Segmenter, "TaggedToken": TaggedToken, "Term": Term, "Token": Token}


@pytest.mark.parametrize("name", [*CLASSES, *sorted(PUBLIC_MEMBERS.keys() - {"model", "idf"})])
def test_docstring_documents_each_argument_and_its_example_runs(name):
    member = (PUBLIC_MEMBERS | CLASSES)[name]
    parameters = set(inspect.signature(member).parameters) if callable(member) else set()
    assert all(f"    {parameter}: " in member.__doc__ for parameter in parameters - {"self"})
    words = "武汉市 武汉 长江 长 江 大桥 今天 明天 下雨 北京 大学"
    segmenter = Segmenter(LongestMatchModel(False, words.split()), resources=create_resources())
    namespace = {"segmenter": segmenter, "cwsflow": SimpleNamespace(load=lambda model: segmenter)}
    example = doctest.DocTestParser().get_doctest(member.__doc__, namespace, name, None, None)
    result = doctest.DocTestRunner().run(example)
    assert result.attempted > 0
    assert result.failed == 0
