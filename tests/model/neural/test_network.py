from itertools import islice

import numpy as np
import pytest
import torch
from smoke_networks import create_smoke_network
from tiny_networks import create_graphs, create_network, create_vocabulary
from torch import nn

from cwsflow.model.catalog import NEURAL_MODELS
from cwsflow.model.hgnseg.network import HGNSeg
from cwsflow.model.neural.devices import move_to_device
from cwsflow.model.neural.encoder import Encoder
from cwsflow.model.neural.examples import Examples
from cwsflow.model.neural.loop import Acceleration
from cwsflow.model.neural.network import SegmentingNetwork

SIZES = {"vocab_size": 4096, "hidden_size": 32, "intermediate_size": 32, "initializer_range": 0.3}
SIZES |= {"num_hidden_layers": 2, "num_attention_heads": 2}


def create_any_network(name):
    """`name` is a model, or the architecture of HGNSeg's encoder."""
    if name in NEURAL_MODELS:
        return create_network(name)
    settings = create_network("hgnseg").settings
    encoder = Encoder.from_config(SIZES | {"model_type": name})
    return HGNSeg(settings, create_vocabulary(), encoder).eval()


def plan_batch(network, has_fixed_shapes):
    planner = Acceleration(has_fixed_shapes).create_planner(network, network.settings.train)
    steps = Examples.from_table(create_graphs()).plan_steps(network.collator, planner, 1, 0)
    pool, plan, _ = max(islice(steps, 8), key=lambda step: len(step.plan.sentence_indices))
    return pool.take(plan.sentence_indices), plan.layout


@pytest.mark.parametrize("has_fixed_shapes", [False, True])
@pytest.mark.parametrize("name", ["bert", "electra", "roberta", "clnn"])
def test_packing_and_padding_change_no_score(name, has_fixed_shapes):
    network = create_any_network(name)
    graphs, layout = plan_batch(network, has_fixed_shapes)
    assert (len(graphs) > layout.row_count) == (name in ("bert", "electra"))

    def score_characters(sentences, layout=None):
        batch = network.create_batch(sentences, layout)
        return network.compute_scores(batch)[batch["is_character"]]

    order = np.argsort(layout.sentence_starts)
    expected = torch.cat([score_characters(graphs[row : row + 1]) for row in order])
    torch.testing.assert_close(score_characters(graphs, layout), expected, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("name", ["bert", "clnn"])
def test_a_fixed_shape_batch_has_the_loss_and_gradients_of_a_plain_one(name):
    network, results = create_any_network(name), []
    graphs, fixed_layout = plan_batch(network, has_fixed_shapes=True)
    for layout in (fixed_layout, None):
        loss = network(network.create_batch(graphs, layout, np.random.default_rng(0)))
        results.append([loss, *torch.autograd.grad(loss, list(network.parameters()))])
    torch.testing.assert_close(*results, atol=1e-5, rtol=1e-3)


@pytest.mark.parametrize("name", NEURAL_MODELS)
def test_a_step_never_reads_a_value_back_from_the_device(name):
    """Meta tensors hold no values, so anything that would make a GPU wait raises an error."""
    network = create_network(name)
    arrays = network.collator.collate(*plan_batch(network, True), np.random.default_rng(0))
    network.to("meta")(move_to_device(arrays, torch.device("meta"))).backward()
    assert all(parameter.grad is not None for parameter in network.parameters())


@pytest.mark.parametrize(("name", "weight"), [("hgnseg", "words.weight"), ("clnn", "table.weight")])
def test_a_warm_start_keeps_word_embeddings_when_the_vocabulary_grows(name, weight):
    parent = create_smoke_network(name, lines=[["研究", "生命"]] * 5)
    torch.nn.init.normal_(parent.get_parameter(weight))
    child = create_smoke_network(name, lines=[["研究", "生命"]] * 5 + [["历史", "问题"]] * 9)
    child.inherit_weights(parent)
    rows = [network.get_row_names()[weight].index("生命") for network in (parent, child)]
    assert rows[0] != rows[1]
    assert torch.equal(parent.get_parameter(weight)[rows[0]], child.get_parameter(weight)[rows[1]])


@pytest.mark.parametrize(
    ("label_count", "expected_budget"), [(4, 16384), (55_000, 4880), (500_000, 536)]
)
def test_the_scores_of_a_gpu_batch_fit_in_one_gibibyte(label_count, expected_budget):
    network = SegmentingNetwork()
    network.output = nn.Linear(1, label_count)
    assert network.get_token_budget(torch.device("cuda")) == expected_budget
