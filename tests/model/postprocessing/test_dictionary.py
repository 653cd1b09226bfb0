import json

from fixed_models import ConstantModel

from cwsflow.model.files.dictionary import Entry
from cwsflow.model.segmenter.segmenter import Segmenter


def test_later_entry_overrides_other_spellings_of_the_word():
    segmenter = Segmenter(ConstantModel(False), ["机器学习"])
    segmenter.split_words("機器 學習")
    assert segmenter.cut("机器学习") == ["机器", "学习"]
    assert segmenter.known_spans("机器学习").tolist() == []
    segmenter.add_words("机器学习")
    assert segmenter.cut("学机器学习") == ["学", "机器学习"]
    assert segmenter.known_spans("学機器學習").tolist() == [[1, 5]]
    restored_entries = json.loads(json.dumps(segmenter.entries))
    assert Segmenter(ConstantModel(False), restored_entries).entries == [
        Entry("機器 學習", "split"),
        "机器学习",
    ]
