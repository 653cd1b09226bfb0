"""Common words with Latin and Chinese characters."""

from copy import copy

import pytest
from segmenter_support import get_constant_segmenter, postprocess_words


@pytest.mark.parametrize(
    ("model_output", "expected"),
    [
        ("我 的 U 盘 丢 了", "我 的 U盘 丢 了"),
        ("我 的 ｕ 盘丢 了", "我 的 ｕ盘 丢 了"),
        ("T 恤 衫", "T恤衫"),
        ("唱 卡拉 OK 吧", "唱 卡拉OK 吧"),
        ("4S 店", "4S店"),
        ("A 股", "A 股"),
        ("CPU 盘", "CPU 盘"),
        ("B 超过 A", "B 超过 A"),
        ("扩大 V 值", "扩大 V 值"),
    ],
)
def test_a_listed_word_is_joined_unless_it_splits_a_training_word(model_output, expected):
    assert postprocess_words(model_output, ["超过", "扩大"]) == expected


def test_a_dictionary_can_split_a_listed_word():
    segmenter = copy(get_constant_segmenter(True))
    segmenter.split_words("U 盘")
    assert segmenter.cut("U盘") == ["U", "盘"]
