"""Look-alike and invisible characters in training text."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cwsflow.model.files.corpus_parsers import LabeledSentence
from cwsflow.model.tagging.tables import build_tagged_table
from cwsflow.model.text.cleaning import clean_text, find_visible_spans, remove_invisible
from cwsflow.model.text.folding import simplify_text
from cwsflow.model.text.sentences import split_labeled_sentences, split_raw_sentences
from cwsflow.model.text.tables import build_clean_table, build_sentence_table

WORDS = st.text("⼈工a1。•\xad\u200b\ufe0f", min_size=1, max_size=4)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("⽤⼾⼿机，⾭⿊", "用户手机，青黑"),
        ("⻋⻓⻛⻄⺠⻔⻢⻩⻰⻳", "车长风西民门马黄龙龟"),
        ("\uf9dd\uf967\ufa08\U0002f81a", "利不行冬"),
        ("甲•乙・丙‧丁･戊", "甲·乙·丙·丁·戊"),
        ("\ufeff产\xad品\u2060\u200b\u200c\u200d\u200e葛\U000e0100城\ufe00", "产品葛城"),
        ("👨\u200d👩\u200d👧，１２Ａ㎡", "👨\u200d👩\u200d👧，１２Ａ㎡"),
    ],
)
def test_clean_text(text, expected):
    assert simplify_text(clean_text(text)) == expected


def test_a_visible_span_includes_its_variation_selector():
    text = "\xad葛\U000e0100\u200b城"
    assert remove_invisible(text) == "葛城"
    assert find_visible_spans(text).tolist() == [[1, 3], [4, 5]]


def test_cleaning_changes_no_sentence_hash():
    table = build_clean_table(split_raw_sentences("⽤⼾的产\xad品。\n列夫•托尔斯泰"), False)
    assert table["text"].to_pylist() == ["用戶的产品。", "列夫·托尔斯泰"]
    assert table["id"].to_pylist() == [0x2BCB637C5C0D82C5, 0x30498A719335986C]  # from release 0.3.0


@given(st.lists(WORDS, min_size=1, max_size=6), st.booleans())
def test_a_clean_table_has_the_original_hashes_and_the_clean_sentences(words, is_labeled):
    def split(words):
        if is_labeled:
            return split_labeled_sentences([words])
        return split_raw_sentences(" ".join(words))

    original = build_sentence_table(split(words), is_labeled).to_pylist()
    table = build_clean_table(split(words), is_labeled).to_pylist()
    assert [row["id"] for row in table] == [
        row["id"] for row in original if remove_invisible(row["text"]).strip()
    ]
    if len(original) == 1 and "。" not in "".join(words):
        expected = build_sentence_table(split(list(map(clean_text, words))), is_labeled)
        assert [(row["text"], row["starts"]) for row in table] == [
            (row["text"], row["starts"]) for row in expected.to_pylist()
        ]


def test_an_invisible_word_is_removed_with_its_tag():
    line = LabeledSentence(1, ["⼈", "\u200b", "走\xad了"], ["n", "w", "v"])
    (row,) = build_tagged_table([line]).to_pylist()
    assert (row["text"], row["starts"], row["tags"]) == ("人走了", [0, 1], ["n", "v"])
