"""Counting accessor variety in Ray tasks."""

import pytest
from small_shards import use_small_shards
from support import (
    create_run,
    make_corpus,
)

from cwsflow.model.lexicon.accessor_variety import count_ngrams_in_text
from cwsflow.tasks.data import ngrams

pytestmark = pytest.mark.usefixtures("ray")


@pytest.fixture
def small_shards(monkeypatch):
    use_small_shards(monkeypatch)


def test_any_text_can_be_counted_without_folding(tmp_path, small_shards):
    lines, run = ["".join(words) for words in make_corpus(3000)], create_run(tmp_path)
    jobs, settings = [(line, len(line)) for line in lines], run.settings.ngrams
    name = ngrams.count_accessor_variety(
        run.runtime, settings, "ngrams/a", jobs, str, max_count=None
    )
    table = run.runtime.store.read_table(name)
    assert table.equals(count_ngrams_in_text(["\n".join(lines)], settings))
    assert "2024年" in table["ngram"].to_pylist()
