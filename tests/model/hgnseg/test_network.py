import pickle
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from smoke_networks import LINES, create_smoke_network
from support import make_graphs, make_vocabulary, train_tiny_model

from cwsflow.model.graph.edges import EDGE_TYPES
from cwsflow.model.graph.parse import Parse
from cwsflow.model.neural.examples import Examples
from cwsflow.model.neural.int8 import has_int8_support
from cwsflow.model.neural.loop import train_network
from cwsflow.model.parsing.source import locate_parser
from cwsflow.model.scoring.counts import compute_f1_from_starts
from cwsflow.model.segmenter.segmenter import Segmenter
from cwsflow.model.text.packing import lengths_to_offsets
from cwsflow.model.text.tables import get_gold_starts, get_sentence_lengths


@pytest.fixture(scope="module")
def graphs():
    return make_graphs(LINES, make_vocabulary(LINES), locate_parser("bundled").open())


@pytest.mark.skipif(not has_int8_support(), reason="this CPU does not support int8 layers")
def test_int8_scores_are_close_to_float_scores_and_independent_of_the_batch(graphs):
    network = create_smoke_network("hgnseg", "hgnseg.graph=false")
    lengths = get_sentence_lengths(graphs)
    equal_length = graphs.filter(lengths == np.bincount(lengths).argmax())
    with torch.inference_mode():
        float_scores = network.compute_scores(network.create_batch(equal_length))
        network.prepare_for_inference()
        batched = network.encoder(network.create_batch(equal_length))
        int8_scores = network.compute_scores(network.create_batch(equal_length))
        assert 0 < (int8_scores - float_scores).abs().max() < 0.02
        clone = pickle.loads(pickle.dumps(network))
        unbatched = [
            clone.encoder(clone.create_batch(equal_length[row : row + 1]))
            for row in range(len(equal_length))
        ]
    assert len(unbatched) > 1 and torch.equal(batched, torch.cat(unbatched))
    batches = []
    network.encoder.register_forward_pre_hook(lambda _, inputs: batches.append(inputs[0]))
    network.predict_word_starts(graphs)
    assert all(batch["segment_ids"].all() for batch in batches)


@pytest.mark.parametrize(
    ("overrides", "unused_types"),
    [
        ([], []),
        (["syntax=false"], ["out", "in"]),
        (["lexicon=false"], []),
        (["ngrams=false"], []),
        (["lexicon=false", "ngrams=false"], ["begin", "end"]),
        (["lexicon=false", "ngram_share=0"], ["begin", "end"]),
    ],
)
def test_gradients_reach_each_enabled_edge_type(graphs, overrides, unused_types):
    network = create_smoke_network("hgnseg", *(f"hgnseg.{override}" for override in overrides))
    network(network.create_batch(graphs, rng=np.random.default_rng(0))).backward()
    for layer in network.layers:
        has_gradient = layer.matrices.weight.grad.view(len(EDGE_TYPES), -1).any(1)
        assert [
            name for name, is_used in zip(EDGE_TYPES, has_gradient, strict=True) if not is_used
        ] == unused_types
    # DDP hangs on a parameter that receives no gradient.
    assert all(
        parameter.grad is not None for parameter in network.parameters() if parameter.requires_grad
    )


def test_syntax_edges_reveal_boundaries_that_the_text_does_not():
    word_lengths = np.random.default_rng(0).integers(1, 4, (300, 8))
    lines = [["字" * length for length in row] for row in word_lengths]
    bounds = [lengths_to_offsets(row).tolist() for row in word_lengths]
    gold = [Parse(offsets[:-1], offsets[1:], list(range(-1, 7))) for offsets in bounds]
    graphs = make_graphs(lines, make_vocabulary(lines), SimpleNamespace(parse=lambda texts: gold))
    held_out = graphs[250:]

    def train_and_score(syntax):
        overrides = [f"syntax={syntax}", "lexicon=false", "ngrams=false", "train.epochs=6"]
        network = create_smoke_network(
            "hgnseg", *(f"hgnseg.{override}" for override in overrides), lines=lines
        )
        train_network(
            network, Examples.from_table(graphs[:250]), lambda: 0.0, network.settings.train
        )
        return compute_f1_from_starts(
            get_gold_starts(held_out), network.predict_word_starts(held_out)
        )

    assert train_and_score("true") > 90
    assert train_and_score("false") < 50


def test_hgnseg_learns_in_bf16(tmp_path):
    model = train_tiny_model("hgnseg", LINES * 3, tmp_path, 30, ["hgnseg.train.precision=bf16"])
    assert Segmenter(model).cut_batch(map("".join, LINES)) == LINES
