"""Applying corrections to labelled sentences, and selecting the corrected words."""

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cwsflow.model.text.corrections import apply_corrections, join_words, select_corrected_words
from cwsflow.model.text.sentences import split_labeled_sentences
from cwsflow.model.text.tables import build_sentence_table, table_to_sentences

LINES = st.lists(st.lists(st.text("甲乙a", min_size=1, max_size=2), min_size=1), min_size=1)


def make_table(*lines):
    return build_sentence_table(
        split_labeled_sentences([line.split() for line in lines]), is_labeled=True
    )


@pytest.mark.parametrize(
    ("line", "corrections", "expected"),
    [
        ("她 穿 和 服 。", ["和服"], "她 穿 和服 。"),
        ("产品 和 服务", ["和服"], "产品 和 服务"),
        ("买 Ａ 股 ETF 500", ["A股 ETF"], "买 Ａ股 ETF 500"),
        ("他 才 能 来", ["他 才 能 来", "才能"], "他 才 能 来"),
        ("甲 乙 丙", ["乙丙", "甲乙"], "甲乙 丙"),
        ("北京大学 的", ["北京 大学"], "北京 大学 的"),
    ],
)
def test_a_correction_overrides_occurrences_aligned_with_word_boundaries(
    line, corrections, expected
):
    table = make_table(line, line).append_column("other", pa.array([1, 2]))
    assert apply_corrections(table, make_table(*corrections)).equals(
        make_table(expected, expected).append_column("other", pa.array([1, 2]))
    )


@given(LINES, LINES)
def test_a_corrected_sentence_is_segmented_as_its_last_correction(lines, corrections):
    sentence_table, correction_table = (
        make_table(*map(" ".join, word_lists)) for word_lists in (lines + corrections, corrections)
    )
    expected = dict(
        zip(
            correction_table["text"].to_pylist(),
            table_to_sentences(correction_table).to_word_lists(),
            strict=True,
        )
    )
    actual = table_to_sentences(apply_corrections(sentence_table, correction_table)).to_word_lists()
    for text, words in zip(sentence_table["text"].to_pylist(), actual, strict=True):
        assert words == expected.get(text, words) and "".join(words) == text.replace(" ", "")


def test_corrected_words_exclude_frequent_private_and_contradicted_words():
    corrections = make_table(
        "小凡 去 北京", "他 才能 来", "才 能 。", "A股 B股 12.5 ETF", "很难 。", "13812345678号"
    )
    training_sentences = make_table(*["北京 很 难 走"] * 9, "小 凡 来", "小凡 走")
    assert select_corrected_words(corrections, training_sentences) == ["A股", "B股", "小凡"]


@pytest.mark.parametrize(
    ("correction_lines", "split_count", "inherited_words", "expected"),
    [
        (["很 防摔"], 8, [], ["防摔"]),
        (["很 防摔"], 9, [], []),
        (["很 防摔", "不 防摔"], 16, [], ["防摔"]),
        (["很 防摔"], 100, ["防摔"], ["防摔"]),
        (["防摔"], 100, [], ["防摔"]),
        (["很 防摔", "防 摔倒"], 0, ["防摔"], ["摔倒", "防摔"]),
        (["很 防摔", "不 防 摔"], 0, ["防摔"], []),
        (["很 好"], 0, ["防摔"], []),
    ],
)
def test_a_corpus_outvotes_a_corrected_word_only_before_it_is_inherited(
    correction_lines, split_count, inherited_words, expected
):
    training_sentences = make_table("你 好", *["能 防 摔 的"] * split_count)
    corrections = make_table(*correction_lines)
    assert select_corrected_words(corrections, training_sentences, inherited_words) == expected


def test_words_are_joined_only_between_word_boundaries():
    assert join_words(make_table("能 防 摔", "预防 摔 倒"), ["防摔"]).equals(
        make_table("能 防摔", "预防 摔 倒")
    )
