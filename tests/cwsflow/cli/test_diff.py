"""`diff`, called as a function."""

import json
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import make_corpus, train_tiny_model

import cwsflow
from cwsflow.cli.diff import diff
from cwsflow.model.errors import InputError
from cwsflow.model.files import raw


@pytest.fixture(scope="module")
def other_model(tmp_path_factory):
    """A model that joins each verb with the following particle."""
    lines = [[*words[:4], words[4] + words[5], *words[6:]] for words in make_corpus(150)]
    train_tiny_model("fast", lines, directory := tmp_path_factory.mktemp("other"), epochs=2)
    return str(directory)


@pytest.mark.parametrize("name", ["posts.csv", "posts.parquet"])
def test_diff_writes_changed_records_with_file_and_row(
    fast_model, other_model, name, capsys, monkeypatch
):
    monkeypatch.setattr(raw, "_MAX_BLOCK_RECORDS", 2)
    texts = ["。", "", "。", "今天我们在北京参观了历史。", "。"]
    rows = "".join(f"r{index},{text}\r\n" for index, text in enumerate(texts))
    Path("posts.csv").write_text(f"row,正文\r\n{rows}", "utf-8-sig")
    pq.write_table(
        pa.table({"row": [f"r{index}" for index in range(5)], "正文": texts}), "posts.parquet"
    )
    diff(fast_model, other_model, [name], "changed.jsonl", as_json=True, column="正文")
    output = json.loads(capsys.readouterr().out)
    assert (output["lines"], output["changed_lines"], output["changed_percent"]) == (5, 1, 20)
    assert ("参观 了", "参观了") in [(change["old"], change["new"]) for change in output["changes"]]
    record = json.loads(Path("changed.jsonl").read_bytes())
    assert list(record.values())[:4] == ["r3", texts[3], name, 3] and "input_row" in record
    assert record["old_words"] == cwsflow.load(fast_model).cut(texts[3])
    assert record["words"] == cwsflow.load(other_model).cut(texts[3])


def test_diff_removes_escape_codes_and_never_overwrites_its_input(fast_model, other_model, capsys):
    Path("a.jsonl").write_text('{"text": "我们参观了\\u001b[2J"}\n', "utf-8")
    diff(fast_model, other_model, ["a.jsonl"])
    output = capsys.readouterr().out
    assert "1 of 1 lines (100.0%) change" in output and "2J" in output and "\x1b" not in output
    with pytest.raises(InputError, match="also the output"):
        diff(fast_model, other_model, ["a.jsonl"], "a.jsonl")


def test_either_side_can_be_jieba_with_the_same_dictionary(fast_model, capsys):
    text = "今天我们在北京参观了 云计算平台。"
    Path("a.txt").write_text(f"\n{text}\n", "utf-8")
    Path("words.txt").write_text("云计算平台 5 n\n", "gbk")
    options = {"as_json": True, "dictionaries": ["words.txt"], "dict_encoding": "gbk"}
    diff("jieba", "jieba", ["a.txt"], search=True, **options)
    assert json.loads(capsys.readouterr().out)["changed_lines"] == 0
    Path("a.txt").write_text(f"\n{text}中华人民共和国\n", "utf-8")
    model_words = cwsflow.load(fast_model, ["云计算平台"]).cut(f"{text}中华人民共和国")
    jieba_words = ["今天", "我们", "在", "北京", "参观", "了", "云计算平台", "。", "中华人民共和国"]
    words_by_reference = {"jieba": jieba_words, fast_model: model_words}
    for old, new in (("jieba", fast_model), (fast_model, "jieba")):
        diff(old, new, ["a.txt"], "changed.jsonl", **options)
        output, record = (
            json.loads(capsys.readouterr().out),
            json.loads(Path("changed.jsonl").read_bytes()),
        )
        assert (output["old"], output["new"], record["row"]) == (old, new, 1)
        assert (record["old_words"], record["words"]) == (
            words_by_reference[old],
            words_by_reference[new],
        )
