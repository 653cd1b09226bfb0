"""Masks and pseudonyms of private training words."""

import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cwsflow.model.postprocessing.conventions import derive_conventions
from cwsflow.model.scoring.counts import count_words
from cwsflow.model.text.privacy import is_known_word, mask_private_word, pseudonymize_words


@pytest.mark.parametrize(
    ("word", "expected"),
    [
        ("13812345678", "00000000000"),
        ("１３８－１２３４－５６７８", "000－0000－0000"),
        ("电话13812345678转", "电话00000000000转"),
        ("11010519491231002X", "00000000000000000a"),
        ("6222", "0000"),
        ("①③⑧①②", "00000"),
        ("幺三八一二三四五六七八", "某" * 11),
        ("li.si@qq.com", "aa.aa@aa.aaa"),
        ("ｌｉ＠ｑｑ．ｃｎ", "aa＠aa．aa"),
        ("张三@公司.中国", "某某@某某.某某"),
        ("https://t.cn/张三?k=7", "aaaaa://a.aa/某某?a=0"),
        ("weibo.com/lisi", "aaaaa.aaa/aaaa"),
    ],
)
def test_a_private_word_is_masked(word, expected):
    assert mask_private_word(word) == expected


def test_ordinary_words_are_unchanged():
    words = ["北京", "iPhone", "5G", "3.5", "１９９８年", "一九九八年", "卡拉OK", "@", "U.S.", "……"]
    assert pseudonymize_words(words) == words


@given(st.lists(st.text("0178８a@.:/w一二张\ud800", min_size=1, max_size=14)))
def test_pseudonyms_are_stable_and_every_training_word_stays_known(words):
    pseudonyms = pseudonymize_words(words)
    assert pseudonymize_words(pseudonyms) == pseudonyms
    assert all(is_known_word(word, pseudonyms) for word in words)


def test_about_one_unseen_number_in_a_thousand_matches_a_pseudonym():
    numbers = list(map(str, random.Random(0).sample(range(13 * 10**9, 14 * 10**9), 10_900)))
    known_words = set(pseudonymize_words(numbers[:900]))
    assert 0 < sum(is_known_word(number, known_words) for number in numbers[900:]) < 20


def test_oov_counts_and_conventions_are_those_of_the_original_words():
    words = ["电话", "，", "010-62345678", "１２．３４５％", "京A12345", "1200万", "li.si@qq.com"]
    gold = [[*words, "010-62345679", "1300万", "wu.si@qq.com"]]
    pseudonyms = pseudonymize_words(words)
    np.testing.assert_equal(count_words(gold, gold, pseudonyms), count_words(gold, gold, words))
    expected, actual = derive_conventions(words), derive_conventions(pseudonyms)
    assert set(map(tuple, actual.contexts.nodes)) == set(map(tuple, expected.contexts.nodes))
