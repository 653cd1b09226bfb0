import tracemalloc

from fixed_models import ConstantModel
from segmenter_support import postprocess_words

from cwsflow.model.segmenter.segmenter import Segmenter


def test_longest_entry_applies_first_wherever_it_begins():
    entries = ["武汉市长", "长江大桥下", "武汉", "note"]
    actual = postprocess_words("到武汉市长江大桥下看notes", (), entries)
    assert actual == "到 武汉 市 长江大桥下 看 notes"


def test_overlapping_entries_need_no_extra_memory():
    segmenter = Segmenter(ConstantModel(True), ["山" * length for length in range(2, 201)])
    tracemalloc.start()
    words = segmenter.cut("山" * 100_000)
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert words == ["山" * 200] * 500
    assert peak_bytes < 5_000_000
    assert len(segmenter.tokenize("山" * 200, search=True)) == 199 * 200 // 2
