import sysconfig

import numpy as np
from fixed_models import ConstantModel

from cwsflow.model.native.string_cache import get_string_cache
from cwsflow.model.segmenter.segmenter import Segmenter


def test_words_of_up_to_three_characters_share_one_object():
    segmenter = Segmenter(ConstantModel(False))
    first, second = (segmenter.cut("图书馆 图书馆员") for _ in range(2))
    assert first == second == ["图书馆", "图书馆员"]
    assert first[0] is second[0]
    assert first[1] is not second[1]


def test_free_threaded_build_neither_reads_nor_writes_the_cache(monkeypatch):
    (cached_word,) = Segmenter(ConstantModel(False)).cut("长江")
    monkeypatch.setitem(sysconfig.get_config_vars(), "Py_GIL_DISABLED", 1)
    segmenter, rows_before = Segmenter(ConstantModel(False)), get_string_cache().rows.copy()
    words = segmenter.cut("长江 魑魅 魑魅")
    assert words == ["长江", "魑魅", "魑魅"]
    assert words[0] is not cached_word
    assert words[1] is not words[2]
    assert np.array_equal(get_string_cache().rows, rows_before)
