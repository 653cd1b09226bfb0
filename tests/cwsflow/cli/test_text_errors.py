"""`evaluate --errors`."""

import json
from pathlib import Path

from support import make_corpus

from cwsflow.cli.text import evaluate
from cwsflow.model.scoring import files


def test_the_errors_add_up_to_the_scores_and_are_printed_as_text(fast_model, capsys, monkeypatch):
    monkeypatch.setattr(files, "_BATCH_LINES", 7)
    lines = [
        [
            *(f"{word}/n" for word in words[:4]),
            f"{words[4]}{words[5]}/v",
            "\x1b/x",
            "New/x",
            "York/x",
        ]
        for words in make_corpus(20)
    ]
    Path("gold.txt").write_text("\n".join(map(" ".join, lines)), "utf-8")
    evaluate("gold.txt", fast_model, as_json=True)
    scores = json.loads(capsys.readouterr().out)
    evaluate("gold.txt", fast_model, as_json=True, errors=True, top=2)
    errors = (output := json.loads(capsys.readouterr().out)).pop("errors")
    assert output == scores and len(errors["by_kind"]["split"]["most_frequent"]) == 2
    missed_counts = {group["tag"]: group["missed"] for group in errors["by_tag"]}
    assert missed_counts["v"] == 20
    assert sum(missed_counts.values()) == scores["gold_words"] - scores["right_words"]

    evaluate("gold.txt", fast_model, errors=True)
    text = capsys.readouterr().out
    assert text.startswith("F1") and "\x1b" not in text
    assert errors["by_kind"]["split"]["most_frequent"][0]["predicted"] in text
    assert "(OOV)" in text and "Missed words by part of speech" in text
