"""The text that the tagger is trained on."""

import pytest
from support import SLOT_TAGS, add_tags, create_run, ingest_corpora, make_corpus, write_corpus

from cwsflow.model.tagging.tagger import Tagger
from cwsflow.tasks.data.split import get_held_out_percentages, split_corpora
from cwsflow.tasks.training.tagger import TaggerSettings, train_tagger

pytestmark = pytest.mark.usefixtures("ray")
WORDS = ["今天", "他", "去", "学校", "看", "了", "茶", "。"]


@pytest.fixture
def train(tmp_path):
    """Write each corpus to a file named after its key, and return the tags and the notices."""
    run = create_run(tmp_path)

    def train(corpora, **other_corpora):
        paths = [write_corpus(tmp_path / name, lines) for name, lines in corpora.items()]
        sources = {
            role: [str(write_corpus(tmp_path / role, lines))]
            for role, lines in other_corpora.items()
        }
        ingested = ingest_corpora(run, *paths, **sources)
        percentages = get_held_out_percentages(run.settings.splits, ingested)
        dataset = split_corpora(run.runtime, percentages, ingested)
        tags = train_tagger(run.runtime, TaggerSettings("none", 0), dataset, ingested)
        return tags, tags.list_notices(dataset)

    return train


def test_only_training_sentences_in_the_largest_tag_set_are_used(train):
    lines, held_out_lines = make_corpus(300), make_corpus(20, seed=1)
    corpora = {
        "plain": lines[:290],  # It is smaller, so the split drops the tagged duplicates.
        "news": add_tags(lines) + add_tags(held_out_lines, ["leak"] * 8),
        "treebank": add_tags(make_corpus(50, seed=2), list(map(str.upper, SLOT_TAGS))),
    }
    tags, (notice,) = train(corpora, test=held_out_lines, corrections=[["学校/n"]])
    tagger = Tagger.from_bytes(tags.tagger_bytes)
    assert set(tagger.tag_names) == set(SLOT_TAGS)
    assert tagger.tag_sentences([WORDS]) == [["t", "r", "p", "n", "v", "u", "n", "w"]]
    assert "tags of treebank are not used" in notice

    raw_lines = [["".join(words)] for words in make_corpus(20, seed=3)]
    inputs = {"test": held_out_lines, "corrections": [["学校/n"]], "raw": raw_lines}
    assert train(corpora, **inputs)[0].tagger_key == tags.tagger_key


def test_corrections_and_entries_alone_give_no_tagger(train):
    entries = [["青云门", "3", "nt"], ["和服", "3", "n"], ["青云门"], ["和服", "0"]]
    tags, (notice,) = train({"a": make_corpus(50)}, corrections=[["学校/n"]], dictionary=entries)
    assert (tags.tagger_bytes, tags.entry_tags) == (None, {"青云门": "nt"})
    assert "a tagger needs tagged training text" in notice
