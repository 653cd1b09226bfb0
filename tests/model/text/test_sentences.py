"""Sentence splitting and sentence hashes."""

import zlib

from hypothesis import given
from hypothesis import strategies as st

from cwsflow.model.text.folding import get_folding_table
from cwsflow.model.text.packing import PackedStrings
from cwsflow.model.text.sentences import (
    MAX_SENTENCE_LENGTH,
    hash_sentences,
    split_labeled_sentences,
    split_raw_sentences,
)

WORDS = st.lists(st.text("山水a1，。！”", min_size=1, max_size=4), min_size=1, max_size=200)


def test_sentences_end_after_final_punctuation_and_closing_quotes():
    texts = split_raw_sentences("他说：“走吧！”我们  走了。。好\r\n\n 下一行").packed.to_strings()
    assert texts == ["他说：“走吧！”", "我们 走了。。", "好", "下一行"]


def test_gold_spaces_remain_only_between_alphanumeric_words():
    sentences = split_labeled_sentences([["在", "New", "York", "住", "3", "年", "。", "好"]])
    assert sentences.packed.to_strings() == ["在New York住3年。", "好"]


@given(st.lists(WORDS, min_size=1, max_size=4))
def test_sentence_splitting_preserves_every_word(lines):
    sentences = split_labeled_sentences(lines)
    assert [word for words in sentences.to_word_lists() for word in words] == [
        word for line in lines for word in line
    ]
    assert sentences.packed.lengths.max() <= MAX_SENTENCE_LENGTH


def test_a_long_sentence_is_split_identically_in_labeled_and_raw_text():
    words = ["产量", "增长", "3.5", "倍", "，"] * 60
    raw_texts = split_raw_sentences("".join(words)).packed.to_strings()
    assert split_labeled_sentences([words]).packed.to_strings() == raw_texts != ["".join(words)]


def test_the_sentence_hash_ignores_variants_and_is_stable():
    original, variant, different = hash_sentences(
        PackedStrings.from_strings(["臺灣 ３ 號。", "台湾7号。", "台北7号。"])
    ).tolist()
    assert original == variant != different
    assert original == 0xD26F2D3EEC240AC7  # a new hash would move held-out sentences into training
    assert zlib.crc32(get_folding_table().astype("<u4").tobytes()) == 214353315
