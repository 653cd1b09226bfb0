import tarfile
from pathlib import Path

import pyarrow as pa
import pytest
from support import list_words_by_frequency, make_corpus, make_sentence_table, make_vocabulary

import cwsflow
from cwsflow.conf.loading import load_settings
from cwsflow.model.catalog import CATALOG
from cwsflow.model.fast.settings import FastSettings
from cwsflow.model.fast.training import train_fast
from cwsflow.model.graph.parse import NoParser
from cwsflow.model.lexicon.word_list import WORD_LIST_SCHEMA
from cwsflow.model.segmenter.model_protocol import compute_word_masks
from cwsflow.model.segmenter.segmenter import Segmenter
from cwsflow.model.text.packing import encode

LINES = make_corpus(150)
LISTED_WORDS = ["防晒", "防晒霜", "晒霜喷雾"]


@pytest.mark.parametrize("name", ["fast", "clnn"])
def test_word_masks_mark_exactly_the_listed_words(name):
    word_list = pa.table([LISTED_WORDS, [3] * 3, [1] * 3], schema=WORD_LIST_SCHEMA)
    vocabulary, words = make_vocabulary(LINES, word_list), list_words_by_frequency(LINES)
    if name == "fast":
        model = train_fast(make_sentence_table(LINES), vocabulary, words, FastSettings(epochs=1))
    else:
        model_class = CATALOG[name].model_class
        network = model_class.create_network(load_settings("smoke").clnn, vocabulary)
        model = model_class(network.eval(), NoParser(), words)
    # The text has several lines, and its long line has several chunks.
    unit, unit_masks = "今天防曬霜喷雾", [0, 0, 1 << 2 | 1 << 3, 1 << 4, 0, 0, 0]
    masks = compute_word_masks(model, encode("防\n晒" + unit * 400))
    assert masks.tolist() == [0, 0, 0, *unit_masks * 400]
    segmenter = Segmenter(model, ["好防晒霜"])
    assert segmenter.cut("好防晒霜", search=True) == ["防晒", "防晒霜", "好防晒霜"]
    assert segmenter.known_spans("防晒霜").tolist() == [[0, 2], [0, 3]]


def test_bundle_from_before_word_lists_has_no_listed_words(tmp_path):
    with tarfile.open(Path(__file__).parents[2] / "bundles" / "2-fast.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    model = cwsflow.load(tmp_path).model
    text = "".join(word for words in LINES for word in words)
    assert not compute_word_masks(model, encode(text)).any()
