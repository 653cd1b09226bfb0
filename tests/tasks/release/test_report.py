"""The reports and labelling suggestions of successive runs."""

import re
from html import escape
from pathlib import Path
from xml.etree import ElementTree

import pytest
from prefect.artifacts import Artifact
from support import make_corpus, write_corpus

import cwsflow
from cwsflow.cli.display import print_report
from cwsflow.cli.suggest import suggest
from cwsflow.flows.retrain import retrain
from cwsflow.model.errors import InputError

CORPUS_NAME = "新闻<$1$>.txt"


def test_the_report_compares_the_second_version_with_the_first(workspace, capsys):
    def run_retrain(*train_paths):
        paths = {"train": list(train_paths), "test": ["test.txt"], "raw": ["raw.txt"]}
        return retrain(**paths, models=["fast"], preset="smoke", return_state=True).result()

    write_corpus(Path(CORPUS_NAME), make_corpus(300))
    write_corpus(Path("test.txt"), make_corpus(30, seed=1))
    name_lines = [[*words[:3], "鑫淼垚", *words[4:]] for words in make_corpus(40, seed=2)]
    raw_lines = [*name_lines, *make_corpus(40, seed=3)]
    texts = write_corpus(Path("raw.txt"), raw_lines, separator="").read_text("utf-8").split()
    first_report = run_retrain(CORPUS_NAME)
    assert first_report.headline == "fast:1 is the champion: there was no champion to compare with."
    assert not first_report.diff_tables and not first_report.trend.rows
    (suggestions_path,) = workspace.root.glob("suggestions/*.txt")
    assert str(suggestions_path) in first_report.suggestions.note
    assert "鑫淼垚" in suggestions_path.read_text("utf-8").replace(" ", "").split()[1]
    suggestions_path.write_text("edited")
    assert run_retrain(CORPUS_NAME).headline == "fast:1 stays the champion."
    assert suggestions_path.read_text() == "edited"

    split_lines = [[*words[:3], "鑫", "淼", "垚", *words[4:]] for words in make_corpus(200, seed=4)]
    report = run_retrain(CORPUS_NAME, str(write_corpus(Path("names.txt"), split_lines)))
    old_words, new_words = (cwsflow.load(f"fast:{number}").cut_batch(texts) for number in (1, 2))
    changed_count = sum(old != new for old, new in zip(old_words, new_words, strict=True))
    count_table, example_table = report.diff_tables
    assert [row[2] for row in count_table.rows] == [CORPUS_NAME, "names.txt", "test.txt", "raw.txt"]
    assert changed_count and count_table.rows[-1][3:5] == ["80", str(changed_count)]
    assert any(row[1] == "raw.txt" and "淼" in row[4] for row in example_table.rows)
    assert re.fullmatch(r"fast:2 is the champion: .*; it changes .*% of .*\.", report.headline)

    dev_row = dict(zip(report.scores.columns, report.scores.rows[0], strict=True))
    assert re.fullmatch(r"\d+\.\d\d \(\d+ words\)", dev_row["Recall of other words"])
    assert "compare fast:2 with the labels of" in report.error_tables[0].note

    markdown, html = Artifact.get("report").data, report.path.read_text("utf-8")
    assert markdown.startswith("**fast:2 is the champion") and "鑫\xa0│ 淼" in markdown
    assert html == (workspace.root / "reports" / "latest.html").read_text("utf-8")
    assert len(list(report.path.parent.iterdir())) == 4
    assert escape(CORPUS_NAME) in html and CORPUS_NAME not in html + markdown
    for table in report.get_tables():
        assert f"## {table.title}\n" in markdown and f"<h2>{table.title}</h2>" in html
    assert all(
        plot.to_data_uri() in text for plot in report.trend.plots for text in (markdown, html)
    )
    plots = [ElementTree.fromstring(plot.svg) for plot in report.trend.plots]
    titles = [
        text.partition(":")[0] for plot in plots for text in plot.itertext() if " on " in text
    ]
    assert titles == [f"fast on {CORPUS_NAME} (dev)", "fast on test.txt (test)"]
    capsys.readouterr()
    print_report(report)
    output = capsys.readouterr().out
    assert output.startswith(report.headline)
    assert all(text in output for text in ("Most frequent changes", "fast:1 to 2", "suggestions/"))
    assert output.endswith(f"Report: {report.path}\n")

    write_corpus(Path("test.raw"), make_corpus(30, seed=1), separator="")
    with pytest.raises(InputError, match="nothing to suggest"):
        suggest(["test.raw"], "next.txt", recheck=True)
    write_corpus(Path("names.raw"), split_lines, separator="")
    with pytest.raises(InputError, match="--recheck"):
        suggest(["names.raw"], "next.txt")
    suggest(["names.raw"], "next.txt", recheck=True)
    assert Path("next.txt").stat().st_size
