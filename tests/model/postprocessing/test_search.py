from functools import cache

import pytest
from fixed_models import ConstantModel, FixedSegmentationModel
from hypothesis import given
from hypothesis import strategies as st

from cwsflow.model.files.dictionary import Entry
from cwsflow.model.segmenter.segmenter import Segmenter
from cwsflow.model.text.packing import decode

LISTED_WORDS = ["防晒", "连衣裙", "和服", "装瓶"]
# The numbers make the lexicon large enough that a word's absence from it is informative.
TRAINING_WORDS = ["的", "和", *map(str, range(2000)), "产品", "服务", "武汉", "连衣", "孙"]


def test_search_adds_the_known_words_inside_long_tokens():
    segmenter = Segmenter(
        ConstantModel(False, ["长江", "大桥", "桥下", "江", "20"]), ["长江大桥", "江大"]
    )
    assert segmenter.tokenize(" 长江大桥下2024", search=True) == [
        ("长江", 1, 3),
        ("江大", 2, 4),
        ("大桥", 3, 5),
        ("长江大桥", 1, 5),
        ("下2024", 5, 10),
    ]


def test_search_omits_a_word_to_split():
    segmenter = Segmenter(ConstantModel(False, ["中将", "军衔"]), [Entry("中将", "split")])
    assert segmenter.cut_batch(["中将军衔"], search=True) == [["军衔", "中将军衔"]]


class ListedWordsModel(FixedSegmentationModel):
    def compute_word_masks(self, codes):
        text = decode(codes)
        return [
            sum(1 << len(word) for word in LISTED_WORDS if text.startswith(word, start))
            for start in range(len(text))
        ]


def cut_for_search(model_output, entries=()):
    segmenter = Segmenter(ListedWordsModel(model_output, TRAINING_WORDS), entries)
    return " ".join(segmenter.cut(model_output.replace(" ", ""), search=True))


@pytest.mark.parametrize(
    ("model_output", "expected"),
    [
        ("防晒霜", "防晒 防晒霜"),
        ("高倍防晒喷雾", "防晒 高倍防晒喷雾"),
        ("连衣 裙", "连衣 连衣裙 裙"),
        ("产品 和 服务", "产品 和 服务"),  # 和服 would end inside a word.
        ("武汉市", "武汉 武汉市"),
        ("鹿邑县", "鹿 邑 鹿邑 鹿邑县"),
        ("乌鲁木齐市", "乌鲁木齐 乌鲁木齐市"),
        ("壮族自治区", "壮族自治区"),
        ("卡顿", "卡 顿 卡顿"),
        ("分装 瓶", "分 装 分装 装瓶 瓶"),
        ("孙 悦 的 书", "孙 孙悦 悦 的 书"),
        ("孙 ， a 悦", "孙 ， a 悦"),
        ("ab", "ab"),
    ],
)
def test_search_adds_the_words_that_a_query_may_have(model_output, expected):
    assert cut_for_search(model_output) == expected


def test_dictionary_overrides_the_added_words():
    entries = ["卡顿", *(Entry(word, "split") for word in ("防晒", "连衣裙", "鹿邑", "孙悦"))]
    model_output = "卡顿 防晒霜 连衣 裙 鹿邑县 孙 悦"
    assert cut_for_search(model_output, entries) == model_output.replace(
        "防晒霜", "防 晒 霜 防晒霜"
    ).replace("鹿邑县", "鹿 邑 县 鹿邑县")


@given(st.lists(st.text("鹿邑县孙悦的武汉 a\n\ufe0f", max_size=9), max_size=4), st.booleans())
def test_search_only_adds_distinct_words_within_each_text(texts, is_boundary):
    segmenter = get_large_lexicon_segmenter(is_boundary)
    for text, tokens in zip(texts, segmenter.tokenize_batch(texts, search=True), strict=True):
        words = segmenter.tokenize(text)
        assert [token for token in tokens if token in words] == words
        assert len(set(tokens)) == len(tokens)
        assert all(text[start:end].split() == [word] for word, start, end in tokens)
        assert segmenter.cut(text, search=True) == [token.word for token in tokens]


@cache
def get_large_lexicon_segmenter(is_boundary):
    return Segmenter(ConstantModel(is_boundary, TRAINING_WORDS))
