"""Sampling a dataset's sentences."""

import pytest
from small_shards import use_small_shards
from support import (
    create_run,
    make_corpus,
    make_dataset,
    write_corpus,
)

from cwsflow.tasks.data.dataset import Split
from cwsflow.tasks.runtime.storage import Store

pytestmark = pytest.mark.usefixtures("ray")


@pytest.fixture
def small_shards(monkeypatch):
    use_small_shards(monkeypatch)


def test_a_sample_reads_few_shards(tmp_path, small_shards, monkeypatch):
    dataset = make_dataset(create_run(tmp_path), write_corpus(tmp_path / "a", make_corpus(8000)))
    read_names, read_table = [], Store.read_table
    monkeypatch.setattr(
        Store, "read_table", lambda store, name: read_names.append(name) or read_table(store, name)
    )
    size = sum(map(len, dataset.sample_sentences(Split.TRAIN, 5000)["text"].to_pylist()))
    assert 4000 < size < 6000
    assert (
        len([name for name in read_names if name.startswith("sentences")]) < len(dataset.shards) / 3
    )
