"""Tags stay aligned with their words through sentence splitting and corrections."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cwsflow.model.files.corpus_parsers import LabeledSentence
from cwsflow.model.tagging.features import NO_TAG
from cwsflow.model.tagging.tables import (
    apply_tagged_corrections,
    build_tagged_table,
    extract_word_lists,
    to_tagged_corpus,
)


def parse_lines(*lines):
    rows = [[token.partition("/") for token in line.split()] for line in lines]
    return build_tagged_table(
        [LabeledSentence(1, [word for word, _, _ in row], [tag for *_, tag in row]) for row in rows]
    )


def format_lines(table):
    pairs = zip(extract_word_lists(table), table["tags"].to_pylist(), strict=True)
    return [" ".join(map("/".join, zip(words, tags, strict=True))) for words, tags in pairs]


WORDS = st.sampled_from(["长江", "大", "。", "，", "Blue", "15", "桥" * 260])


@given(st.lists(st.lists(WORDS, min_size=1, max_size=8), min_size=1, max_size=4))
def test_each_word_keeps_its_tag_when_lines_are_split(lines):
    table = build_tagged_table([LabeledSentence(1, words, words) for words in lines])
    corpus = to_tagged_corpus(table)
    expected = [word for words in lines for word in words]
    assert [corpus.tag_names[tag_id] for tag_id in corpus.tag_ids] == expected
    assert corpus.words.to_strings() == [word[:250] for word in expected]


@pytest.mark.parametrize(
    ("corrections", "expected"),
    [
        (["长江大桥"], "去/v 长江大桥/ 看/v A/x 1/m"),
        (["长江大桥/ns"], "去/v 长江大桥/ns 看/v A/x 1/m"),
        (["长江 大桥"], "去/v 长江/ns 大桥/n 看/v A/x 1/m"),
        (["去/p 长江/nz", "长江/nr"], "去/p 长江/nz 大桥/n 看/v A/x 1/m"),
        (["长江/nr", "去长江"], "去长江/ 大桥/n 看/v A/x 1/m"),
        (["江/n", "看/vn A/nx 1/m"], "去/v 长江/ns 大桥/n 看/vn A/nx 1/m"),
    ],
)
def test_corrections_change_only_the_tags_of_their_occurrences(corrections, expected):
    sentences = parse_lines("好/a", "去/v 长江/ns 大桥/n 看/v A/x 1/m")
    corrected = apply_tagged_corrections(sentences, parse_lines(*corrections))
    assert format_lines(corrected) == ["好/a", expected]
    assert (NO_TAG in to_tagged_corpus(corrected).tag_ids) == ("/ " in expected)
