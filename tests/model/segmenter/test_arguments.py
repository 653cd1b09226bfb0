import pandas as pd
import pytest
from fixed_models import ConstantModel
from segmenter_support import load_cached

from cwsflow.model.segmenter.segmenter import Segmenter


@pytest.mark.parametrize(
    ("method", "argument", "message"),
    [
        ("cut", None, "is None"),
        ("cut", float("nan"), "is the float nan"),
        ("tokenize", "好".encode(), "bytes .* decode"),
        ("cut", ["好"], "call cut_batch"),
        ("cut", pd.DataFrame({"text": ["好"]}), "DataFrame: pass one column"),
        ("cut_batch", pd.DataFrame({"text": ["好"]}), "DataFrame: pass one column"),
        ("cut_batch", pd.Series(["好", None]), "item 1 .* nan"),
        ("cut_batch", ["好" * 9000, "好", 7], "item 2 .* int"),
        ("cut_batch", {"text": ["好"]}, "dict"),
        ("cut_batch", None, "is None"),
        ("tokenize_batch", "好", "for one text"),
        ("add_words", ["好", None], "entry 1 .* None"),
    ],
)
def test_type_error_describes_the_invalid_value(bundles, method, argument, message):
    with pytest.raises(TypeError, match=message):
        getattr(load_cached(bundles["fast"]), method)(argument)


def test_search_accepts_jieba_mode_names():
    segmenter = Segmenter(ConstantModel(False, ["长江"]))
    assert segmenter.tokenize("长江大桥", "default") == [("长江大桥", 0, 4)]
    assert segmenter.tokenize("长江大桥", "search") == [("长江", 0, 2), ("长江大桥", 0, 4)]
    with pytest.raises(ValueError, match="'exact'"):
        segmenter.tokenize("长江大桥", "exact")
