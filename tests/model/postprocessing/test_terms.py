from collections import Counter

import pytest
from fixed_models import ConstantModel, FixedSegmentationModel
from hypothesis import given
from hypothesis import strategies as st
from segmenter_support import TEXTS, get_constant_segmenter, load_cached

from cwsflow.model.postprocessing.normalization import normalize_text
from cwsflow.model.segmenter.segmenter import Segmenter, Term
from cwsflow.model.text.stop_words import STOP_WORDS


def analyze_words(model_output, training_words=(), stop_words=None):
    segmenter = Segmenter(FixedSegmentationModel(model_output, training_words))
    terms = segmenter.analyze_text(model_output.replace(" ", ""), stop_words)
    return " ".join(f"{term.term}@{term.position}" for term in terms)


def list_units(terms):
    """Return the first term at each position."""
    return list({term.position: term for term in reversed(terms)}.values())[::-1]


@pytest.mark.parametrize(
    ("model_output", "expected"),
    [
        ("防曬霜", "防@0 防晒@0 防晒霜@0 晒@1 霜@2"),
        ("Ｍate40Pro ， Vue.js", "mate@0 mate40pro@0 40@1 pro@2 vue@3 vue.js@3 js@4"),
        (
            "__init__ ， C++ 👍🏽 … cafe\u0301",
            "init@0 __init__@0 c@1 c++@1 cafe\u0301@2 cafe\u0301@2",
        ),
        ("什么 目的 的 霜", "目@2 目的@2 霜@5 霜@5"),
        ("， 。", ""),
    ],
)
def test_terms_and_positions(model_output, expected):
    assert analyze_words(model_output, ["防晒"]) == expected


def test_stop_words_replace_the_default_list_and_are_folded():
    assert analyze_words("的 手机 Pro", stop_words=["手機", "PRO"]) == "的@0 的@0"
    assert analyze_words("的 手机", stop_words=()) == "的@0 的@0 手@1 手机@1 机@2"
    with pytest.raises(TypeError, match=r"stop_words .* is a str"):
        Segmenter(ConstantModel(True)).analyze_text("的", "的")


def test_default_stop_words_are_in_normal_form():
    assert {normalize_text(word) for word in STOP_WORDS} == STOP_WORDS


@given(TEXTS | st.text("今天我们的长江大桥什么研究a1.", max_size=20))
def test_terms_are_ordered_spans_of_the_normalized_text(bundles, text):
    segmenter = load_cached(bundles["fast"])
    terms, normalized = segmenter.analyze_text(text, ()), normalize_text(text)
    assert all(
        type(term) is Term and term.term == normalized[term.start : term.end] for term in terms
    )
    words = {(start, end) for _, start, end in segmenter.tokenize(text, search=True)}
    assert all(term[1:3] in words for term in (Counter(terms) - Counter(list_units(terms))))
    assert [term.position for term in terms] == sorted(term.position for term in terms)
    assert [unit.position for unit in list_units(terms)] == list(range(len(list_units(terms))))
    filtered_terms = segmenter.analyze_text(text)
    assert set(filtered_terms) <= set(terms)
    assert STOP_WORDS.isdisjoint(term.term for term in filtered_terms)


@given(TEXTS)
def test_units_and_positions_do_not_depend_on_the_segmentation(text):
    first, second = (get_constant_segmenter(flag).analyze_text(text, ()) for flag in (True, False))
    assert list_units(first) == list_units(second)
