"""The effect of corrections and a dictionary on the gate and the report, over several runs."""

import pickle

import pytest
from support import make_corpus, make_sentence_table, write_corpus

import cwsflow
from cwsflow.flows.nightly import nightly
from cwsflow.flows.retrain import retrain
from cwsflow.model.text.sentences import split_raw_sentences
from cwsflow.model.text.tables import build_sentence_table, table_to_sentences
from cwsflow.tasks.release.corrections import remove_unattested_spaces

CORRECTIONS = [["小凡", "喜欢", "青云门", "。"], ["噬魂棒"], ["他", "买", "3", ".", "5", "斤"]]


def run_nightly():
    return nightly(preset="smoke", overrides=[], return_state=True)


def get_report_rows(report, title_prefix):
    (table,) = (table for table in report.get_tables() if table.title.startswith(title_prefix))
    return table.rows


def get_table_rows(state, title_prefix):
    return get_report_rows(state.result(), title_prefix)


def test_corrections_and_dictionaries_in_the_inbox_reach_the_next_champion(workspace):
    (workspace.root / "config.yaml").write_text("nightly: {settle_seconds: 0, models: [fast]}")
    inbox = workspace.root / "inbox"
    write_corpus(inbox / "labelled/news.txt", make_corpus(300))
    run_nightly()
    write_corpus(inbox / "corrections/1.txt", [["噬魂", "棒"]])
    corrections_path = write_corpus(inbox / "corrections/2.txt", CORRECTIONS)
    old_segmenter = cwsflow.load("fast")
    count = sum(old_segmenter.cut("".join(words)) != words for words in CORRECTIONS[:2])
    state = run_nightly()
    assert state.message.startswith(f"fast:2 is the champion: it reproduces {count} more")
    assert get_table_rows(state, "Corrections reproduced") == [["fast:2", "3", "2", "66.6%"]]
    ((_, correction, expected, _, cause),) = get_table_rows(state, "Corrections not reproduced")
    assert (correction, cause) == ("他 买 3 . 5 斤", "a rule produces 3.5") and "3 . 5" in expected
    assert get_table_rows(state, "Corrections superseded") == [["1.txt", "噬魂 棒", "噬魂棒"]]
    assert cwsflow.load("fast").cut("我们研究噬魂棒") == ["我们", "研究", "噬魂棒"]

    dictionary_path = inbox / "dictionary/words.txt"
    dictionary_path.write_text("天音寺\n长江大桥\n青云门 0\n", "utf-8")
    state = run_nightly()
    assert state.message.startswith("fast:3 is the champion: it has a changed dictionary")
    assert "fails 1 correction(s) that the champion reproduces: [青云门]" in state.message
    failure_rows = get_table_rows(state, "Corrections not reproduced")
    assert failure_rows[0][4].startswith("the dictionary produces")
    assert get_table_rows(state, "Dictionary entries") == [
        ["青云门", "never one word", "1", "0", "小凡 喜欢 青云门 。"]
    ]
    assert "天音寺" in pickle.loads(pickle.dumps(cwsflow.load("fast"))).cut("他去天音寺")
    assert "天音寺" not in cwsflow.load("fast", [("天音寺", "split")]).cut("他去天音寺")

    corrections_path.write_text("小凡喜欢青云门。\n", "utf-8")
    dictionary_path.write_bytes(b"\0")
    message = run_nightly().message
    assert message.startswith("The inbox has not changed.")
    assert "2.txt, line 1: this text is" in message
    assert message.count("last good content is used instead") == 2

    corrections_path.unlink()
    dictionary_path.unlink()
    message = run_nightly().message
    assert "fast:4 is the champion" in message and "drops 2 correction(s)" in message
    assert "drops 3 word(s)" in message and "天音寺" not in cwsflow.load("fast").entries


def test_retrain_inherits_corrections_and_the_dictionary_except_on_a_cold_start(
    workspace, tmp_path
):
    custom_words, reports = {"噬魂棒", "青云门", "天音寺"}, []

    def run_retrain(*overrides, **paths):
        """Return the new champion's version, and which of `custom_words` it has as entries."""
        reports.append(
            retrain(["corpus"], **paths, models=["fast"], preset="smoke", overrides=list(overrides))
        )
        champion = cwsflow.load("fast")
        return champion.version, custom_words & set(champion.entries)

    write_corpus(tmp_path / "corpus/a.txt", make_corpus(300))
    write_corpus(tmp_path / "corrections.txt", [*CORRECTIONS, ["买", "i", "Phone", "。"]])
    write_corpus(tmp_path / "words.txt", [["天音寺"]])
    result = run_retrain(corrections=["corrections.txt"], dictionary=["words.txt"])
    assert result == ("fast:1", custom_words)
    assert get_report_rows(reports[-1], "Corrections not reproduced")[-1][2:] == [
        "i Phone",
        "iPhone",
        "a rule produces iPhone where the text has no space",
    ]
    # Nine of these are training lines, which would outvote a word that the champion lacked.
    contradictions = [[*line[:3], "青云", "门", *line[4:]] for line in make_corpus(12, seed=2)]
    write_corpus(tmp_path / "corpus/b.txt", make_corpus(300, seed=1) + contradictions)
    assert run_retrain() == ("fast:2", custom_words)
    assert get_report_rows(reports[-1], "Corrected words") == [
        ["fast:2", "青云门", "9 of 9", "-", "9 of 9", "-"]
    ]
    assert run_retrain("warm_start=false") == ("fast:3", set())


@pytest.mark.parametrize(
    ("raw_text", "expected"),
    [
        ("", ["iPhone壳", "新iPhone15Pro"]),
        ("IPHONE 15\niPhone 15\niPhone15\ni Phone", ["iPhone壳", "新iPhone 15Pro"]),
    ],
)
def test_a_space_remains_in_a_correction_only_if_raw_text_usually_has_it(raw_text, expected):
    lines = [["i", "Phone", "壳"], ["新", "iPhone", "15", "Pro"]]
    raw = build_sentence_table(split_raw_sentences(raw_text), is_labeled=False)
    inputs = remove_unattested_spaces(make_sentence_table(lines), raw)
    assert inputs["text"].to_pylist() == expected
    assert table_to_sentences(inputs).to_word_lists() == lines
