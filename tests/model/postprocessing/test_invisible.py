"""A text with invisible or look-alike characters gives the results of the clean text."""

from copy import copy
from functools import cache

import pytest
from fixed_models import ConstantModel
from hypothesis import given
from hypothesis import strategies as st
from segmenter_support import tokenize_and_check

from cwsflow.model.segmenter.segmenter import Segmenter
from cwsflow.model.text.cleaning import clean_text

DIRTY_TEXTS = st.text(
    "人⼈工⼯智能长⻓•·a1 \n👨\xad\u200b\u200c\u200d\u2060\ufeff\ufe0f\U000e0100", max_size=16
)


@cache
def get_segmenter(is_boundary=True):
    model = ConstantModel(is_boundary, ["人工", "智能", "工智", "人工智"])
    return Segmenter(model, ["人工智能", "长·人"])


def clean_words(words):
    return list(filter(None, map(clean_text, words)))


@given(DIRTY_TEXTS, st.booleans())
def test_words_and_terms_are_those_of_the_clean_text(text, is_boundary):
    segmenter, cleaned = get_segmenter(is_boundary), clean_text(text)
    # A joiner of emoji is kept, and cleaning may put it next to other characters.
    if "\u200d" in cleaned:
        tokenize_and_check(segmenter, text)
        return
    tokens = tokenize_and_check(segmenter, text)
    assert clean_words(token.word for token in tokens) == segmenter.cut(cleaned)
    assert clean_words(segmenter.cut(text, search=True)) == segmenter.cut(cleaned, search=True)
    assert [
        (term, clean_text(text[start:end]), position)
        for term, start, end, position in segmenter.analyze_text(text)
    ] == [
        (term, cleaned[start:end], position)
        for term, start, end, position in segmenter.analyze_text(cleaned)
    ]
    assert clean_words(text[start:end] for start, end in segmenter.known_spans(text)) == [
        cleaned[start:end] for start, end in segmenter.known_spans(cleaned)
    ]


def test_an_invisible_run_between_words_is_a_token_and_a_selector_stays_with_its_character():
    words = ["\ufeff", "人\xad工智\u2060能", "\u200b\u200b", "葛\U000e0100", "\xad"]
    assert get_segmenter().cut("".join(words)) == words


def test_search_mode_can_return_more_words_than_characters():
    words = get_segmenter().cut("\xad人工智能" * 50, search=True)
    assert words == ["\xad", "人工", "人工智", "工智", "智能", "人工智能"] * 50


@pytest.mark.parametrize("entry", ["⻘\u200b⽲", "\ufeff青禾\xad"])
def test_a_dictionary_entry_is_cleaned(entry):
    segmenter = copy(get_segmenter())
    segmenter.add_words([entry, "\u200b"])
    assert segmenter.cut("青禾，青\u2060⽲") == ["青禾", "，", "青\u2060⽲"]


def test_keywords_and_stop_words_ignore_the_spelling():
    segmenter, text = get_segmenter(), "⼈⼯\xad智能，人工智能，人\ufe0f"
    assert [word for word, _ in segmenter.extract_keywords(text)] == ["⼈⼯\xad智能"]
    assert not segmenter.extract_keywords(text, stop_words=["人\u200b⼯智能"])
    terms = segmenter.analyze_text("⼈⼯\xad智能", stop_words=["人\u200b⼯智能"])
    assert not terms


def test_a_model_receives_the_name_dot_of_its_training_words():
    model = ConstantModel(False, ["，", "马克‧吐温"])
    assert Segmenter(model).cut("马克•吐温") == ["马克•吐温"]
    assert model.model_input.strip() == "马克‧吐温"
