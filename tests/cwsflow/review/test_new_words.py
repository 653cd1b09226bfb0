"""Finding the new words of raw text."""

from fixed_models import ConstantModel

from cwsflow.model.segmenter.segmenter import Segmenter
from cwsflow.review.new_words import find_unlisted_words

CONTEXTS = ["甲{}乙", "丙{}丁", "戊{}己", "庚{}辛", "{}，"]


def find_words(strings, dictionary=()):
    segmenter = Segmenter(ConstantModel(1, ["长江"]), dictionary)
    text = "\n".join(context.format(string) for string in strings for context in CONTEXTS)
    return find_unlisted_words(segmenter, text, {"酒店"})


def test_a_word_has_its_count_tokens_and_examples_and_its_fragments_are_omitted():
    ((word, count, tokens, examples),) = find_words(["噬魂棒"])
    assert (word, count, tokens) == ("噬魂棒", 5, ["噬", "魂", "棒"])
    assert examples == [("甲", "乙"), ("丙", "丁"), ("戊", "己")]


def test_known_words_ordinary_words_and_phrases_are_not_new():
    strings = ["并且", "是否", "长江", "酒店", "青云", "很棒", "桌上", "三杯", "雾 霾", "绘本"]
    assert [item.word for item in find_words(strings, ["青云"])] == ["绘本"]
