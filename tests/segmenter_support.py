"""Segmenters, texts and assertions that the tests of segmentation share."""

from functools import cache

from fixed_models import ConstantModel, FixedSegmentationModel
from hypothesis import strategies as st

import cwsflow
from cwsflow.model.segmenter.segmenter import Segmenter

EDGE_CASE_CHARACTERS = (
    "武汉市长 \n\r\u2028。”aé1.,@:/w'_-+#\u200d\u0301\ufe0f👨🏽🇸🇬\xad\u200b月〇⼈"
)
EDGE_CASE_CHARACTERS += "\u1100\u1161\u11a8각\u0600\ud800\0क्ष"
TEXTS = st.text(st.sampled_from(EDGE_CASE_CHARACTERS) | st.characters(), max_size=40)
LINES = st.lists(st.text('武汉市长江a1 \r\u2028"\\é😊\x01', max_size=12), max_size=5)

load_cached = cache(cwsflow.load)


@cache
def get_constant_segmenter(is_boundary):
    """Return a segmenter whose model predicts a boundary at every gap, or at none."""
    return Segmenter(ConstantModel(is_boundary))


def postprocess_words(model_output, training_words, entries=()):
    """Apply the rules and `entries` to space-separated words, and return that form too."""
    segmenter = Segmenter(FixedSegmentationModel(model_output, training_words), entries)
    return " ".join(segmenter.cut(model_output.replace(" ", "")))


def tokenize_and_check(segmenter, text):
    """Return the tokens, after asserting that they cover `text` and that all methods agree."""
    tokens = segmenter.tokenize(text)
    assert all(word and text[start:end] == word for word, start, end in tokens)
    offsets = [0, *(offset for _, start, end in tokens for offset in (start, end)), len(text)]
    assert offsets == sorted(offsets)
    gaps = zip(offsets[::2], offsets[1::2], strict=True)
    assert not "".join(text[start:end] for start, end in gaps).strip()
    words = [token.word for token in tokens]
    assert segmenter.cut(text) == words
    assert segmenter.tokenize_batch(["1", text])[1] == tokens
    assert segmenter.cut_batch(["今天他去学校1", text, "", "2看书"])[1] == words
    return tokens


def to_output_record(tokens):
    return {
        "words": [token.word for token in tokens],
        "offsets": [[token.start, token.end] for token in tokens],
    }
