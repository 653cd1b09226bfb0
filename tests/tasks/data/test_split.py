"""Assigning sentences to splits, and resolving duplicates and conflicts."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import (
    create_run,
    ingest_corpora,
    make_corpus,
    make_dataset,
    write_corpus,
)

from cwsflow.conf.settings import SplitSettings
from cwsflow.model.text.tables import table_to_sentences
from cwsflow.tasks.data.dataset import HeldOutPercentages, Split
from cwsflow.tasks.data.split import assign_splits, get_held_out_percentages, split_corpora

pytestmark = pytest.mark.usefixtures("ray")


@given(st.lists(st.tuples(st.integers(0, 120), st.sampled_from(list(Split)[:4])), min_size=1))
def test_a_sentence_has_one_split_and_stays_held_out_when_the_corpus_grows(sentences):
    ids = np.array([sentence_id for sentence_id, _ in sentences], np.uint64)
    roles = np.array([role for _, role in sentences], np.int8)
    splits = assign_splits(ids, roles, HeldOutPercentages(4, 4), roles, roles)[0]
    for sentence_id in set(ids):
        assert len({split for split in splits[ids == sentence_id] if split <= Split.RAW}) == 1
        assert np.isin(splits[ids == sentence_id], [Split.TRAIN, Split.RAW]).sum() <= 1
    half_count = (len(ids) + 1) // 2
    previous_splits = assign_splits(
        ids[:half_count],
        roles[:half_count],
        HeldOutPercentages(4, 4),
        roles[:half_count],
        roles[:half_count],
    )[0]
    held_out_ids = ids[:half_count][previous_splits <= Split.DEV]
    assert not np.isin(ids[np.isin(splits, [Split.TRAIN, Split.RAW])], held_out_ids).any()


def test_a_held_out_sentence_is_found_inside_a_record(tmp_path):
    gold = write_corpus(tmp_path / "gold.txt", [["我们", "去", "北京", "。"]])
    train = write_corpus(tmp_path / "train.txt", make_corpus(9))
    (raw := tmp_path / "raw.json").write_text('{"text": "标题\\n我们去北京。"}', "utf-8")
    run = create_run(tmp_path)
    dataset = make_dataset(run, train, test=[str(gold)], raw=[str(raw)])
    assert dataset.sample_sentences(Split.RAW, 100)["text"].to_pylist() == ["标题"]


def test_a_dev_corpus_can_add_to_the_held_out_percentage(tmp_path):
    train, dev = (
        write_corpus(tmp_path / f"{seed}.txt", make_corpus(300, seed)) for seed in range(2)
    )
    run = create_run(tmp_path)
    corpora = ingest_corpora(run, train, dev=[str(dev)])
    replaced, extended = (
        split_corpora(
            run.runtime,
            get_held_out_percentages(SplitSettings(), corpora, always_hold_out),
            corpora,
        )
        for always_hold_out in (False, True)
    )
    assert not replaced.find_shards(Split.DEV, corpus_index=0)
    assert extended.find_shards(Split.DEV, corpus_index=0)
    assert len(extended.sample_sentences(Split.DEV, 10**6, corpus_index=1)) == 300


def test_the_smaller_corpus_wins_a_conflict_whatever_its_name(tmp_path):
    lines = make_corpus(200)
    joined_lines = [["".join(words[:2]), *words[2:]] for words in lines[:100]]
    large_path = write_corpus(tmp_path / "a.txt", lines)
    small_path = write_corpus(tmp_path / "z.txt", joined_lines + lines[100:120])
    dataset = make_dataset(create_run(tmp_path), large_path, small_path)
    large_corpus_counts = dataset.sentence_counts[dataset.corpus_indices == 0].sum(0)
    assert (large_corpus_counts[Split.CONFLICT], large_corpus_counts[Split.REPEATED]) == (100, 20)
    assert dataset.find_shards(Split.DEV, corpus_index=1)
    assert dataset.sentence_counts[dataset.corpus_indices == 1, : Split.RAW].sum() == 120
    assert len(dataset.conflicts) == 50
    for winner, winner_text, loser, loser_text in dataset.conflicts:
        assert (winner, loser, winner_text) == ("z.txt", "a.txt", loser_text.replace(" ", "", 1))


def test_a_correction_overrides_every_duplicate_and_the_later_correction_wins(tmp_path):
    lines = make_corpus(200)
    joined_lines = [["".join(words[:2]), *words[2:]] for words in lines]
    train = write_corpus(tmp_path / "a.txt", lines)
    dev = write_corpus(tmp_path / "d.txt", lines[:9])
    (tmp_path / "fixes").mkdir()
    write_corpus(tmp_path / "fixes/1.txt", lines[:50])
    write_corpus(tmp_path / "fixes/2.txt", lines[50:100] + joined_lines[:100])
    (words := tmp_path / "words.txt").write_text("青云门 3 nz\n和服 0\n", "utf-8")
    sources = {"dev": [str(dev)], "corrections": [str(tmp_path / "fixes")]}
    without_dictionary = make_dataset(run := create_run(tmp_path), train, **sources)
    dataset = make_dataset(run, train, **sources, dictionary=[str(words)])

    assert table_to_sentences(dataset.read_corrections()).to_word_lists() == joined_lines[:100]
    assert dataset.sentence_counts[:, Split.CONFLICT].sum() == 100 + 9 + 100
    assert not dataset.find_shards(Split.DEV)
    assert dataset.sentence_counts[:, : Split.RAW].sum() == 100
    assert dataset.read_dictionary() == [("青云门", "keep"), ("和服", "split")]
    assert without_dictionary.read_dictionary() == [] and without_dictionary.key != dataset.key
