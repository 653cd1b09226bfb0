"""Part-of-speech tags through a sequence of runs on one workspace."""

import json

from support import add_tags, make_corpus, write_corpus

from cwsflow.cli.text import evaluate
from cwsflow.flows.nightly import nightly
from cwsflow.flows.retrain import retrain
from cwsflow.tasks.registry.changed_strings import read_changed_strings, write_changed_strings
from cwsflow.tasks.registry.client import Registry
from cwsflow.tasks.registry.stored_model import StoredModel


def test_new_tags_are_promoted_and_lost_tags_are_held(workspace, capsys):
    def run_nightly():
        return nightly(preset="smoke", return_state=True)

    def get_champion():
        return StoredModel.from_version(Registry(workspace).get_version("fast"), workspace)

    (workspace.root / "config.yaml").write_text("nightly: {settle_seconds: 0, models: [fast]}")
    inbox, lines = workspace.root / "inbox", make_corpus(400)
    corpus = write_corpus(inbox / "labelled/news.txt", add_tags(lines))
    write_corpus(inbox / "corrections/a.txt", [["学校/n"]])
    dictionary = write_corpus(inbox / "dictionary/a.txt", [["青云门", "3", "ns"]])
    rows = (report := run_nightly().result()).tag_scores.rows
    assert report.error_tables[-1].note == f"The text has {rows[0][3]} words with a tag."
    assert [row[:3] for row in rows] == [["fast:1", "news.txt", name] for name in ("dev", "test")]
    assert all(float(row[4]) > 98 for row in rows)
    first_champion = get_champion()
    assert first_champion.read_scores()["test"]["all"]["tag_accuracy"] > 98

    # The corpus tags 学校 as ns, and the correction has changed that.
    gold = write_corpus(inbox.parent / "gold.txt", [["他/r", "去/p", "学校/ns", "。/w"]])
    capsys.readouterr()
    evaluate(str(gold), as_json=True)
    assert json.loads(capsys.readouterr().out)["tag_accuracy"] == 75

    write_corpus(dictionary, [["青云门", "3", "nt"]])
    write_changed_strings(first_champion, ["历史天气"])
    assert run_nightly().message.startswith("fast:2 is the champion: it has new part-of-speech")
    assert get_champion().read_lineage().copy_of == first_champion.read_lineage().key
    assert get_champion().read_entry_tags() == {"青云门": "nt"}
    assert read_changed_strings(get_champion()) == ["历史天气"]
    assert first_champion.read_entry_tags() == {"青云门": "ns"}

    # The tags of the corrections and of the dictionary are inherited, so nothing has changed.
    state = retrain([str(corpus)], models=["fast"], preset="smoke", return_state=True)
    assert state.message.startswith("fast:2 stays the champion")

    write_corpus(corpus, add_tags(lines, ["n"] * 8))
    message = run_nightly().message
    assert message.startswith("fast:3 is held as the challenger: tag accuracy on the earlier tags")
    write_corpus(corpus, lines)
    message = run_nightly().message
    assert message.startswith("fast:4 is held as the challenger: the champion has a part-of-speech")
