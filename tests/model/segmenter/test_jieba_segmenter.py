import jieba
import pytest

from cwsflow.model.files.dictionary import parse_tagged_dictionary
from cwsflow.model.segmenter.jieba_segmenter import JiebaSegmenter


@pytest.fixture(scope="module")
def segmenter():
    lines = ["云原生网关", "长江大桥 0", "杭研 0"]
    return JiebaSegmenter(parse_tagged_dictionary(lines, "terms.txt"))


@pytest.mark.parametrize("search", [False, True])
def test_words_are_jiebas_without_white_space(segmenter, search):
    text = "小明硕士毕业于中国科学院计算所，\r\n后在 Kyoto 深造 3.5年。"
    words = jieba.cut_for_search(text) if search else jieba.cut(text)
    expected = [word for word in words if not word.isspace()]
    assert segmenter.cut(text, search) == expected
    assert [text[start:end] for start, end in segmenter.spans(text, search)] == expected


def test_empty_text_has_no_spans(segmenter):
    assert segmenter.spans(" \n").shape == (0, 2)


def test_dictionary_entries_apply_to_this_segmenter_only(segmenter):
    texts = ["部署云原生网关", "他来到了网易杭研大厦"]
    assert segmenter.cut_batch(texts) == [
        ["部署", "云原生网关"],
        ["他", "来到", "了", "网易", "杭", "研", "大厦"],
    ]
    assert "长江大桥" not in segmenter.cut("武汉市长江大桥")
    assert "杭研" in jieba.lcut(texts[1])
