import pytest
from fixed_models import ConstantModel
from segmenter_support import postprocess_words

from cwsflow.model.segmenter.segmenter import Segmenter


@pytest.mark.parametrize(
    ("training_words", "model_output", "expected"),
    [
        ([], "约翰·史密斯 涨 ５％", "约翰 · 史密斯 涨 ５ ％"),
        (["马克·吐温", "20%"], "约翰·史密斯 涨 ５％", "约翰·史密斯 涨 ５％"),
        (["【包邮】"], "【包邮】 「包邮」", "【包邮】 「 包邮 」"),
        (["1/3"], "2/5 早餐/午餐", "2/5 早餐 / 午餐"),
        (["-5"], "到 -3 或 3 -5", "到 -3 或 3 - 5"),
        (["C.B."], "叫 J. 说 job. 和 job.See", "叫 J. 说 job . 和 job . See"),
        (["A-B"], "用 Wi-Fi", "用 Wi-Fi"),
        # In a large corpus, one word does not generalise to other ideographs.
        (["元/吨", *map(str, range(4000))], "元/吨 早餐/午餐", "元/吨 早餐 / 午餐"),
        (["卡拉ＯＫ", "Ｔ恤衫"], "卡拉OK 会写Go 的 T恤衫", "卡拉OK 会写 Go 的 T恤衫"),
        (["语言"], "T恤是 C语言 B超 Linux系统 装2XL码", "T恤 是 C 语言 B超 Linux 系统 装 2XL 码"),
        (
            ["－", "．"],
            "２００７ － ０６ － １３ 或 2007 - 06 - 13",
            "２００７ － ０６ － １３ 或 2007-06-13",
        ),
    ],
)
def test_training_words_define_the_standard(training_words, model_output, expected):
    assert postprocess_words(model_output, training_words) == expected


def test_unknown_symbol_is_replaced_in_the_model_input():
    model = ConstantModel(True, ["，", "。", "“", "”", "好"])
    Segmenter(model).cut("【好】😊→。𠮷")
    assert model.model_input == "“好”，，。𠮷"


@pytest.mark.parametrize(
    ("training_words", "expected_input"),
    [
        ("着 接着 著名 了 什么 计划 反复", "笑着說著名，了解瞭望，什麼甚至，計划畫家"),
        ("著 接著 瞭解 甚麼 計畫", "笑著說著名，瞭解瞭望，甚麼甚至，計畫畫家"),
    ],
)
def test_variants_are_spelled_as_in_the_training_text(training_words, expected_input):
    model, text = (
        ConstantModel(False, training_words.split()),
        "笑著說著名，瞭解瞭望，甚麼甚至，計畫畫家",
    )
    assert "".join(Segmenter(model).cut(text)) == text
    assert model.model_input == expected_input
