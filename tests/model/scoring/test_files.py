"""Scoring files and models, through the `score` and `evaluate` commands."""

import json

import pytest
from support import make_corpus, run_cli, write_corpus

import cwsflow
from cwsflow.model.scoring.files import evaluate_model


def test_score_command_reports_scores_and_rejects_mismatched_text(tmp_path):
    (tmp_path / "gold").write_text("武汉市 长江 大桥\n\n他 看 书\n", "gbk")
    (tmp_path / "predicted").write_text("武汉 市长 江 大桥\r\n他 看 书", "utf-8-sig")
    (tmp_path / "known").write_text("长江\n他\n看\n书\n", "utf-8")
    result = run_cli("score", "gold", "predicted", "--train-words", "known", "--json", cwd=tmp_path)
    expected = {"f1": 800 / 13, "precision": 400 / 7, "recall": 400 / 6, "oov_rate": 100 / 3}
    expected |= {"oov_recall": 50, "iv_recall": 75, "f1_without_oov": 100}
    expected |= {"gold_words": 6, "predicted_words": 7, "right_words": 4}
    assert json.loads(result.stdout) == pytest.approx(expected, abs=1e-3)

    (tmp_path / "predicted").write_text("武汉市 长江 大桥\n她 看 书\n", "utf-8")
    result = run_cli("score", "gold", "predicted", cwd=tmp_path)
    assert result.returncode == 1
    assert "predicted, line 2: the text differs from gold, line 3" in result.stderr


def test_evaluate_agrees_with_segment_then_score(bundles, tmp_path):
    lines = [words[::-1] for words in make_corpus(80, seed=3)]
    gold = write_corpus(tmp_path / "gold", lines)
    predicted = cwsflow.load(bundles["fast"]).cut_batch(map("".join, lines))
    score_result = run_cli("score", gold, write_corpus(tmp_path / "predicted", predicted), "--json")
    evaluate_result = run_cli("evaluate", gold, "--model", bundles["fast"], "--json")
    assert (
        0 < json.loads(evaluate_result.stdout)["f1"] == json.loads(score_result.stdout)["f1"] < 100
    )


def test_radicals_in_the_gold_text_change_no_score(bundles):
    segmenter, lines = cwsflow.load(bundles["fast"]), make_corpus(40, seed=1)
    radicals = str.maketrans("生工大", "\u2f63\u2f2f\u2f24")
    pdf_lines = [[word.translate(radicals) for word in words] for words in lines]
    assert pdf_lines != lines
    assert evaluate_model(segmenter, pdf_lines) == evaluate_model(segmenter, lines)
