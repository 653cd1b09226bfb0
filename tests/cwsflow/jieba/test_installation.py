"""`install_as_jieba`, with libraries that were written for jieba."""

import json
import sys

import jieba as real_jieba
import pytest
from registered import run_python

from cwsflow.jieba import install_as_jieba

TEXT = "今天我们去北京研究历史。"


def test_installing_after_the_real_jieba_is_an_error_that_changes_nothing():
    search_path = sys.path.copy()
    with pytest.raises(ImportError, match="before `import jieba`"):
        install_as_jieba()
    assert (sys.modules["jieba"], sys.path) == (real_jieba, search_path)


def test_sphinx_and_textrank4zh_use_the_model(tagged_bundle, tmp_path):
    (tmp_path / "conf.py").write_text('language = "zh_CN"')
    (tmp_path / "index.rst").write_text(TEXT, "utf-8")
    script = f"""
import json, sys
import cwsflow.jieba
cwsflow.jieba.install_as_jieba()
cwsflow.jieba.install_as_jieba()

import jieba, networkx
from jieba.analyse.textrank import TextRank
from sphinx.cmd.build import main
from textrank4zh import TextRank4Keyword
assert jieba is cwsflow.jieba and TextRank is jieba.analyse.TextRank

jieba.add_word("北京研究", tag="nt")
assert main(["-q", "-b", "json", sys.argv[1], sys.argv[1] + "/output"]) == 0
networkx.from_numpy_matrix = networkx.from_numpy_array  # textrank4zh was written for networkx 2
ranker = TextRank4Keyword()
ranker.analyze({TEXT!r})
print(json.dumps([ranker.words_no_filter, [item.word for item in ranker.get_keywords()]]))
"""
    sentences, keywords = json.loads(run_python("-c", script, tmp_path))
    assert sentences == [["今天", "我们", "去", "北京研究", "历史"]]
    assert set(keywords) == {"今天", "北京研究", "历史"}
    index = json.loads((tmp_path / "output" / "searchindex.json").read_bytes())
    assert {"北京研究", "北京", "历史"} <= index["terms"].keys()
