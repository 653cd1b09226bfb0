"""Counting the n-grams of a raw corpus."""

import pytest
from raw_corpus import use_small_partitions, write_record_files
from support import create_run

from cwsflow.model.files.raw import read_raw_text
from cwsflow.model.lexicon.accessor_variety import count_ngrams_in_text
from cwsflow.model.lexicon.settings import NgramSettings
from cwsflow.tasks.corpus.ngrams import stream_ngrams

pytestmark = pytest.mark.usefixtures("ray")


@pytest.fixture(autouse=True)
def small_partitions(monkeypatch):
    use_small_partitions(monkeypatch)


@pytest.fixture
def corpus(tmp_path):
    return write_record_files(tmp_path / "in")


def test_distributed_counts_equal_single_process_counts(corpus, tmp_path):
    run, settings = create_run(tmp_path), NgramSettings(keep=1)
    with stream_ngrams(run.runtime, run.settings.reading, settings, corpus) as reader:
        table = reader.read_all()
    expected = count_ngrams_in_text(
        (block for path in corpus for block in read_raw_text(path)), settings
    )
    assert len(table) > 100 and table.equals(expected)
