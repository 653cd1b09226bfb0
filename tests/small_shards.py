"""Reduced size limits, for the tests of the data stages."""

from cwsflow.model.sorting import external
from cwsflow.tasks.data import lexicon, ngrams, shards, split


def use_small_shards(monkeypatch):
    """Make a few thousand sentences fill many shards, tasks and key ranges."""
    monkeypatch.setattr(shards, "SHARD_CHARACTERS", 600)
    for stage in (split, ngrams, lexicon):
        monkeypatch.setattr(stage, "TASK_CHARACTERS", 12_000)
    monkeypatch.setattr(ngrams, "MAX_PENDING_FILES", 3)
    monkeypatch.setattr(external, "RANGE_RECORDS", 4000)
    monkeypatch.setattr(external, "MAX_MERGE_FAN_IN", 3)
