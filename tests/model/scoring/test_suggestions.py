"""Selecting the spans of raw text to label."""

import random
from itertools import combinations

import numpy as np
import pytest
from fixed_models import ConstantModel
from hypothesis import given
from hypothesis import strategies as st
from support import make_corpus

import cwsflow
from cwsflow.model.errors import FileError
from cwsflow.model.files.labeled_corpus import read_corrections
from cwsflow.model.scoring.suggestions import (
    encode_lines,
    sample_sentences,
    select_suggestions,
    suggest_spans,
)
from cwsflow.model.segmenter.segmenter import Segmenter
from cwsflow.model.text.packing import encode

FREQUENT, RARE = "鑫淼垚", "犇骉羴"


@pytest.fixture(scope="module")
def segmenter(bundles):
    return cwsflow.load(bundles["fast"])


@pytest.fixture(scope="module")
def pool():
    lines = make_corpus(300, seed=5)
    for index, words in enumerate(lines[:21]):
        words[3] = FREQUENT if index else RARE
    return "\n".join(map("".join, lines))


def remove_spaces(lines):
    return [line.replace(" ", "") for line in lines]


def get_shingles(text):
    return {text[start : start + 6] for start in range(len(text) - 5)}


def test_a_frequent_unknown_string_is_selected_first_and_at_most_three_times(segmenter, pool):
    spans = remove_spaces(suggest_spans(segmenter, pool, 100))
    assert FREQUENT in spans[0] and sum(FREQUENT in text for text in spans) <= 3
    assert 90 <= sum(map(len, spans)) <= 100 and all(text in pool for text in spans)
    assert all(
        get_shingles(first).isdisjoint(get_shingles(second))
        for first, second in combinations(spans, 2)
    )


def test_labeled_text_is_excluded_and_corrected_strings_have_lower_utility(segmenter, pool):
    labeled_lines = [line for line in pool.split() if FREQUENT in line]
    spans = remove_spaces(suggest_spans(segmenter, pool, 500, labeled_lines))
    assert spans and get_shingles("\n".join(spans)).isdisjoint(get_shingles("".join(labeled_lines)))
    assert suggest_spans(segmenter, pool, 500, [pool]) == []
    corrections_text = "\n".join(line[line.index(FREQUENT) - 1 :][:5] for line in labeled_lines)
    assert (
        FREQUENT
        not in remove_spaces(
            suggest_spans(segmenter, pool, 100, corrections_text=corrections_text)
        )[0]
    )


def test_oov_words_are_selected_for_a_model_without_margins(pool):
    training_words = sorted(set(pool) - set(FREQUENT))
    assert (
        FREQUENT
        in remove_spaces(suggest_spans(Segmenter(ConstantModel(1, training_words)), pool, 20))[0]
    )


@given(st.lists(st.text("我们在北京鑫淼，、。/_[]<B1 \t\ufeff\u0301😀", min_size=20, max_size=60)))
def test_suggestions_round_trip_through_read_corrections(segmenter, tmp_path_factory, lines):
    spans = suggest_spans(segmenter, "\n".join(lines).replace("/", "学校"), 200)
    (path := tmp_path_factory.getbasetemp() / "suggested.txt").write_bytes(encode_lines(spans))
    with pytest.raises(FileError, match=r"line 1: .*unreviewed"):
        list(read_corrections(path))
    path.write_bytes(path.read_bytes().partition(b"\n")[2])
    assert [" ".join(words) for _, words in read_corrections(path)] == spans


def test_a_sample_is_bounded_and_independent_of_line_order():
    lines = ["".join(words) + "\n" for words in make_corpus(400)] * 2
    sample = sample_sentences(lines, 1000)
    random.Random(0).shuffle(lines)
    assert sample_sentences(["".join(lines)], 1000) == sample
    assert 1000 <= len("".join(sample.split())) < 1030
    assert len(set(sample.split())) == len(sample.split())


def test_a_sample_has_neither_radicals_nor_invisible_characters():
    assert sample_sentences(["\u2f08\u2f2f智\u00ad能。\n人工智能。"], 100) == "人工智能。"


def test_recorded_changes_come_first_unless_the_pool_lacks_them(segmenter, pool):
    suggestions = select_suggestions(
        segmenter, pool, 100, changed_strings=["(没有", "河边", "起源"]
    )
    assert [item.changed_string for item in suggestions[:3]] == ["河边", "起源", ""]
    assert "河边" in suggestions[0].words


def test_a_suggestion_has_its_sentence_and_its_uncertain_gaps(pool):
    segmenter = Segmenter(ConstantModel(1, sorted(set(pool) - set(FREQUENT))))
    before, words, after, gaps, _ = select_suggestions(segmenter, pool, 20)[0]
    text = "".join(words)
    assert before + text + after in pool.split()
    assert gaps == list(range(text.index(FREQUENT), text.index(FREQUENT) + 4))


def test_frequent_strings_that_the_raw_text_changed_come_first(pool):
    class AdaptedModel(ConstantModel):
        """Joins 点心, 图书 and a string that occurs once, which the model otherwise splits."""

        def predict_word_starts(self, codes):
            is_joined = np.isin(codes, encode(f"心书{RARE[1]}"))
            return super().predict_word_starts(codes) & ~is_joined

        def copy_without_raw_text(self):
            return ConstantModel(1, words)

    words = [*sorted(set(pool) - set(FREQUENT)), "点心", "图书"]
    segmenter = Segmenter(AdaptedModel(1, words))
    suggestions = select_suggestions(segmenter, pool, 100)
    expected = sorted(["点心", "图书"], key=pool.count, reverse=True)
    assert [item.changed_string for item in suggestions[:3]] == [*expected, ""]
    assert all(item.changed_string in item.words for item in suggestions[:2])
    assert sum(len("".join(item.words)) for item in suggestions) <= 100
    suggestions = select_suggestions(segmenter, pool, 100, corrections_text=expected[0])
    assert [item.changed_string for item in suggestions[:2]] == [expected[1], ""]
