from copy import copy

import pytest
import regex
from hypothesis import given
from hypothesis import strategies as st
from segmenter_support import TEXTS, get_constant_segmenter, tokenize_and_check


@pytest.mark.parametrize("is_boundary", [True, False])
@pytest.mark.parametrize(
    "expected",
    [
        "见 https://example.org/a_(b)?c=1#d 。",
        "( www.example.org/x ) , 好",
        "看 http://example.org/a . 好",
        "给 a.b+c@mail.example.org . 好",
        "1,234,567.5 , 1 , 23",
        "他 don't 说 cafe\u0301s 和 привет",
        "@ 张 @ a @ b",
        "【 包 】 ★ 瘦 ♥ → ① 👍🏽 👍 ❤️ 好 🇸🇬 🇨🇳 ! ! \u200b 好",
        "吃 の 茶 안녕 和 ありがとう 吧",
        "从 2024-03-15T14:30:00 到 2024/3/5 或 15/03/2024 和 2024-03 与 03-15 止",
        "9:00 - 18:00 和 23:59:07.120 与 １４：３０ 止",
        "38 / 39 / 40 ， 2024 - 13 - 45 ， 98 : 95",
        "用 __init__ 和 max_len_2 与 ASP.NET 或 AT&T 及 photo1.jpg 吧",
        "写 C++ 、 C# 和 g++ 与 m² 吧",
        "# 茶 # 学 C# 。 # 素 C # 好",
        "you . See , 1 . iPhone",
    ],
)
def test_rules_override_any_model(expected, is_boundary):
    assert get_constant_segmenter(is_boundary).cut(expected.replace(" ", "")) == expected.split()


def test_single_letter_keeps_a_character_only_if_the_model_joins_them():
    assert get_constant_segmenter(False).cut("A股") == ["A股"]
    segmenter = copy(get_constant_segmenter(True))
    assert segmenter.cut("A股") == ["A", "股"]
    segmenter.add_words("A股")
    assert segmenter.cut("A股") == ["A股"]


@given(TEXTS, st.lists(TEXTS, max_size=3))
def test_no_boundary_is_inside_a_grapheme_a_number_or_a_latin_word(text, dictionary):
    segmenter = copy(get_constant_segmenter(True))
    segmenter.add_words([*dictionary, *(part[1:3] for part in text.split())], force=True)
    segmenter.split_words(part[:2] for part in text.split())
    for part in text.split():
        starts = {token.start for token in tokenize_and_check(segmenter, part)}
        for pattern in (r"\X", r"\d+(\.\d+)*", r"[a-zé]+"):
            for match in regex.finditer(pattern, part):
                assert not starts & set(range(match.start() + 1, match.end()))
