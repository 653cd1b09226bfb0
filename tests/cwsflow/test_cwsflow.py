"""`cwsflow.load`."""

import json
import pickle
import shutil
import subprocess
import sys

import cwsflow
from cwsflow.model.bundle import add_dictionary
from cwsflow.model.pyfunc import DEFAULT_MODEL_CONFIG, _load_pyfunc
from cwsflow.tasks.corpus.segment import _add_dictionary

TEXT = "今天我们去北京研究历史。"


def test_loading_fast_by_name_imports_no_large_library(trained):
    script = (
        "import sys, cwsflow; print(*cwsflow.load('fast').cut('我们去图书馆'),"
        "*{'torch', 'ray', 'prefect', 'mlflow', 'pyarrow'} & set(sys.modules))"
    )
    output = subprocess.check_output([sys.executable, "-c", script], cwd=trained[0], text=True)
    assert output == "我们 去 图书馆\n"


def test_dictionary_argument_overrides_the_bundled_dictionary(bundles, tmp_path):
    bundle = shutil.copytree(bundles["fast"], tmp_path / "bundle")
    add_dictionary(bundle, ["今天我们", "研究历史"], [("研究历史", "split"), ("去北京", "force")])
    entries, expected = [("今天 我们", "split")], ["今天", "我们", "去北京", "研究", "历史", "。"]
    assert cwsflow.load(bundle).cut(TEXT) == ["今天我们", *expected[2:]]
    assert pickle.loads(pickle.dumps(cwsflow.load(bundle, entries))).cut(TEXT) == expected
    assert (
        _load_pyfunc(bundle, DEFAULT_MODEL_CONFIG | {"dictionary": entries}).segmenter.cut(TEXT)
        == expected
    )
    corpus_segmenter = _add_dictionary(cwsflow.load(bundle), json.dumps(entries))
    assert corpus_segmenter.cut(TEXT) == expected
