import json
from pathlib import Path

import pytest
from tagged_bundle import get_tagged_bundle
from typer.testing import CliRunner

import cwsflow
from cwsflow.cli import app, keywords

TEXT = "研究 Rust Rust\n\n我们 喜欢 Python\n"


@pytest.fixture
def model(bundles, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in.txt").write_text(TEXT, "utf-8")
    return str(get_tagged_bundle(bundles["fast"]))


def run_keywords(model, *options):
    arguments = ["keywords", "in.txt", "--model", model, *options]
    return CliRunner().invoke(app, arguments, catch_exceptions=False).stdout


def test_whole_input_is_one_document(model):
    pairs = cwsflow.load(model).extract_keywords(TEXT, 2, method="textrank")
    output = run_keywords(model, "--top", "2", "--method", "textrank", "--json")
    assert json.loads(output) == list(map(list, pairs)) and len(pairs) == 2
    assert run_keywords(model, "--top", "1") == "Rust\t2.1426\n"  # 2 / 5 * log(210 + 2)


def test_each_line_is_filtered_by_stop_words_and_tags(model):
    Path("stop.txt").write_text("RUST\r\n\r\npython \r\n", "utf-8-sig")
    Path("words.txt").write_text("Rust 3 lang\n", "utf-8")
    assert run_keywords(model, "--per-line", "--stop-words", "stop.txt") == "研究\n\n喜欢\n"
    assert run_keywords(model, "--per-line", "--tag", "lang", "--dict", "words.txt") == "Rust\n\n\n"


def test_document_over_the_limit_is_rejected(model, monkeypatch):
    monkeypatch.setattr(keywords, "_MAX_DOCUMENT_CHARACTERS", 10)
    with pytest.raises(cwsflow.InputError, match="--per-line"):
        run_keywords(model)
