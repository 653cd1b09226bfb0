from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from support import make_corpus, make_graphs, make_sentence_table, make_vocabulary
from tiny_networks import create_graphs

from cwsflow.conf.loading import load_settings
from cwsflow.model.catalog import CATALOG, NEURAL_MODELS
from cwsflow.model.files.dictionary import Entry
from cwsflow.model.graph.spans import add_usage_columns
from cwsflow.model.lexicon.word_list import merge_dictionary, read_word_list
from cwsflow.model.neural.batching import BatchPlanner
from cwsflow.model.neural.examples import MAX_CORRECTION_COPIES, Examples
from cwsflow.model.neural.layout import Collator
from cwsflow.model.neural.loop import train_network
from cwsflow.model.scoring.counts import compute_f1_from_starts
from cwsflow.model.text.tables import get_gold_starts


@given(st.integers(1, 40), st.integers(1, 5), st.integers(20, 200), st.sampled_from([0, 64]))
def test_workers_take_equal_steps_and_see_every_sentence(row_count, world_size, budget, row_length):
    examples = Examples.from_table(create_graphs()[:row_count])
    planner = BatchPlanner(budget, row_length)
    workers = [
        examples.plan_steps(Collator(), planner, 1, 0, rank, world_size)
        for rank in range(world_size)
    ]
    seen, character_count = set(), 0
    while character_count < examples.character_count:
        steps = [next(worker) for worker in workers]
        assert len({step.character_count for step in steps}) == 1
        character_count += steps[0].character_count
        seen.update(index for step in steps for index in step.plan.sentence_indices)
    assert (seen, character_count) == (set(range(row_count)), examples.character_count)


def test_a_correction_is_repeated_and_does_not_count_as_progress():
    graphs = create_graphs()
    examples = replace(Examples.from_table(graphs), corrections=graphs[:1])
    steps = examples.plan_steps(Collator(), BatchPlanner(256), 1, 0)
    pool, indices, character_count = None, [], 0
    while pool is None or len(indices) < len(pool):
        pool, plan, count = next(steps)
        indices, character_count = np.r_[indices, plan.sentence_indices], character_count + count
    assert np.count_nonzero(indices >= len(graphs)) == MAX_CORRECTION_COPIES
    assert character_count == examples.character_count


@pytest.mark.parametrize("name", NEURAL_MODELS)
def test_a_network_reproduces_a_correction_only_if_trained_on_it(name):
    lines = make_corpus(150)
    corrected_lines = [["今天", "学生", "在", "图书馆", "看", "茶点心", "。"]]
    word_list = merge_dictionary(read_word_list("none"), [Entry("茶点心", "keep")])
    vocabulary = make_vocabulary(lines, word_list).with_usage(
        make_sentence_table(lines + corrected_lines)
    )
    graphs, correction_graphs = (
        add_usage_columns(make_graphs(corpus, vocabulary), vocabulary)
        for corpus in (lines, corrected_lines)
    )
    settings = load_settings("smoke", overrides=[f"{name}.train.epochs=4"]).get_model_settings(name)
    examples, is_reproduced = Examples.from_table(graphs), []
    for corrections in (None, correction_graphs):
        torch.manual_seed(0)
        network = CATALOG[name].model_class.create_network(settings, vocabulary)
        train_network(
            network, replace(examples, corrections=corrections), lambda: 0.0, network.settings.train
        )
        predicted = network.predict_word_starts(correction_graphs)
        is_reproduced.append(
            compute_f1_from_starts(get_gold_starts(correction_graphs), predicted) == 100
        )
    assert is_reproduced == [False, True]
