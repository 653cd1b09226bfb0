"""Which character is a number's unit, and Chinese numerals."""

from functools import cache

import pytest
from fixed_models import ConstantModel
from segmenter_support import get_constant_segmenter

from cwsflow.model.segmenter.segmenter import Segmenter

# The rank determines a word's cost, so the filler makes 轻 and 龄 rare.
TRAINING_WORDS = (
    *(
        "人",
        "底",
        "年底",
        "年轻",
        "年轻人",
        "年龄",
        "年产量",
        "产量",
        "月底",
        "队伍",
        "收拾",
        "大陆",
        "零售",
    ),
    *(f"词{chr(0x4E00 + index)}" for index in range(1000)),
    *("轻", "龄"),
)


@cache
def create_segmenter(is_boundary, words=TRAINING_WORDS):
    return Segmenter(model := ConstantModel(is_boundary, words)), model


@pytest.mark.parametrize(
    "expected",
    [
        "工号1024 日常",
        "卖出１０５ 月饼",
        "共32 日本游客",
        "第13 月光",
        "代码404 点击",
        "工单4455 分析",
        "学号20230101 年龄",
        "型号2023 年轻款",
        "型号： 2023 年轻款",
        "X9 月底",
        "2023 年轻人",
        "2022 年龄分布",
    ],
)
def test_a_false_unit_begins_a_word(expected):
    segmenter, _ = create_segmenter(False)
    *_, last_part = expected.split()
    assert segmenter.cut(expected.replace(" ", ""))[-1] == last_part


@pytest.mark.parametrize(
    "text",
    ["12月底", "31日常", "1997年底", "1998年产量", "订单2023年增长", "59分", "3500万", "2.45分"],
)
def test_the_model_decides_about_a_possible_unit(text):
    segmenter, model = create_segmenter(False)
    assert segmenter.cut(text) == [text]
    assert model.model_input.strip() == text


def test_the_model_sees_no_number_before_a_false_unit():
    segmenter, model = create_segmenter(True)
    assert segmenter.cut("订单7788日期") == ["订", "单", "7788", "日", "期"]
    assert model.model_input.strip() == "订单778 日期"


def test_a_corpus_can_join_units_to_any_number():
    words = ("100日元", *(f"{value}分" for value in range(90, 100)))
    segmenter, _ = create_segmenter(False, words)
    assert segmenter.cut("700分，500日元，500日") == ["700分", "，", "500日元", "，", "500", "日"]


@pytest.mark.parametrize(
    "expected",
    [
        "二〇二三 年",
        "二○○八 年",
        "于 二零二四 年",
        "统 一 二〇二二 年",
        "三〇五 室",
        "〇八 年",
        "共 叁佰伍拾 元",
        "壹萬貳仟零陸 圓",
        "贰零贰零 年",
        "陆万 元",
        "收 拾 零 钱",
        "队 伍 陆 续",
        "大 陆 万 元 户",
        "一 零 售 商",
        "七 零 八 落",
        "六 一 零 食",
        "三 一 五 零 容 忍",
        "二零二四 零 售 额",
        "二零二零 届",
        "一九九零 年",
        "○ 一 般",
    ],
)
def test_only_numerals_are_protected(expected):
    segmenter, _ = create_segmenter(True)
    assert segmenter.cut(expected.replace(" ", "")) == expected.split()


def test_the_model_sees_a_numeral_as_digits():
    segmenter, model = create_segmenter(True)
    segmenter.cut("二〇二三年付叁佰元")
    assert model.model_input.strip() == "0000年付00元"


def test_a_long_number_does_not_overflow():
    assert get_constant_segmenter(False).cut(f"{2**64 + 5}日") == [str(2**64 + 5), "日"]
