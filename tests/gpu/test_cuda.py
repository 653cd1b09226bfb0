"""CUDA agrees with the CPU. These tests need no Ray, Prefect, MLflow or download."""

import copy
import logging
import time
from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
import torch
from tiny_networks import LINES, create_graphs, create_network

from cwsflow.model.catalog import NEURAL_MODELS
from cwsflow.model.errors import InputError
from cwsflow.model.graph.parse import NoParser, compute_attachment_scores
from cwsflow.model.neural.devices import check_device, move_to_device
from cwsflow.model.neural.examples import Examples
from cwsflow.model.neural.loading import BatchStream
from cwsflow.model.neural.loop import Acceleration, train_network
from cwsflow.model.neural.model import NeuralModel
from cwsflow.model.parsing.source import locate_parser
from cwsflow.model.scoring.counts import compute_f1, count_words
from cwsflow.model.segmenter.segmenter import Segmenter

pytestmark = [
    pytest.mark.gpu,
    pytest.mark.skipif(not torch.cuda.is_available(), reason="torch finds no CUDA device"),
]
FIXED = Acceleration(has_fixed_shapes=True)
GRAPHED = replace(FIXED, use_cuda_graphs=True)
COMPILED = replace(GRAPHED, compile_backend="inductor")


@pytest.fixture(autouse=True)
def no_fallback(caplog):
    """A silent fallback to eager mode would pass every comparison."""
    yield
    records = caplog.get_records("call")
    assert not [
        record.message
        for record in records
        if record.name.startswith("cwsflow") and record.levelno >= logging.WARNING
    ]


def create_batches(network, count):
    planner = FIXED.create_planner(network, network.settings.train)
    stream = BatchStream(Examples.from_table(create_graphs()), network.collator, planner, 1)
    return [batch.arrays for batch in islice(stream, count)]


def run_steps(network, acceleration, batches):
    step = acceleration.create_step(network, network.settings.train)
    losses = [step.run(arrays, 0.1, seed) for seed, arrays in enumerate(batches)]
    return torch.stack(losses).cpu(), step


@pytest.mark.parametrize("name", NEURAL_MODELS)
def test_loss_and_gradients_equal_those_of_the_cpu(name):
    expected = create_network(name, "dropout=0").train()
    actual, (arrays,) = copy.deepcopy(expected).cuda(), create_batches(expected, 1)
    with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        losses = [network(move_to_device(arrays, network.device)) for network in (actual, expected)]
        for loss in losses:
            loss.backward()
    torch.testing.assert_close(losses[0].cpu(), losses[1], atol=1e-5, rtol=1e-4)
    gradients = [
        {key: value.grad.cpu() for key, value in network.named_parameters()}
        for network in (actual, expected)
    ]
    torch.testing.assert_close(*gradients, atol=1e-5, rtol=1e-3)


@pytest.mark.parametrize(("precision", "tolerance"), [("fp32", 0.005), ("bf16", 0.05)])
@pytest.mark.parametrize(
    ("name", "acceleration"),
    [("hgnseg", FIXED), ("hgnseg", GRAPHED), ("hgnseg", COMPILED), ("clnn", GRAPHED)],
    ids=["hgnseg eager", "hgnseg graphed", "hgnseg compiled", "clnn graphed"],
)
def test_the_loss_of_each_step_matches_that_of_the_cpu(name, acceleration, precision, tolerance):
    reference = create_network(name, "dropout=0", "train.precision=fp32")
    network = create_network(name, "dropout=0", f"train.precision={precision}").cuda()
    batches = create_batches(reference, 24)
    expected, _ = run_steps(reference, FIXED, batches)
    actual, step = run_steps(network, acceleration, batches)
    assert expected[-1] < 0.9 * expected[0]
    torch.testing.assert_close(actual, expected, atol=tolerance, rtol=tolerance)
    assert step.is_compiled == (acceleration is COMPILED)
    assert acceleration is FIXED or step.recording_count > 0


@pytest.mark.parametrize("name", NEURAL_MODELS)
def test_a_replayed_step_draws_the_dropout_masks_of_its_seed(name):
    networks = [create_network(name, "dropout=0.5", "train.precision=fp32").cuda() for _ in "ab"]
    batches = create_batches(networks[0], 1) * 6
    expected, _ = run_steps(networks[0], FIXED, batches)
    actual, _ = run_steps(networks[1], GRAPHED, batches)
    torch.testing.assert_close(actual, expected, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("name", NEURAL_MODELS)
def test_a_resumed_run_ends_as_an_uninterrupted_one(name):
    def run_training(checkpoint=None):
        network, checkpoints = create_network(name, "train.evaluations=2").cuda(), []
        examples, settings = Examples.from_table(create_graphs()), network.settings.train
        history = train_network(
            network,
            examples,
            lambda: time.sleep(0.2) or 0,
            settings,
            0,
            checkpoint,
            checkpoints.append,
        )
        return history, checkpoints

    expected, checkpoints = run_training()
    assert {value.device.type for value in checkpoints[0]["weights"].values()} == {"cpu"}
    assert checkpoints[0]["history"]["done"] < 1
    actual, _ = run_training(checkpoints[0])
    assert actual.step == expected.step
    # Atomic additions make two GPU runs differ in their last bits.
    np.testing.assert_allclose(actual.loss_curve, expected.loss_curve, atol=0.01, rtol=0.01)


@pytest.mark.parametrize("name", NEURAL_MODELS)
def test_inference_runs_in_bf16_and_gives_the_words_of_the_cpu(name):
    network = create_network(name, "train.epochs=6")
    train_network(network, Examples.from_table(create_graphs()), float, network.settings.train)
    texts = ["".join(words) for words in LINES] * 10  # several batches, so several threads
    expected = Segmenter(NeuralModel(network, NoParser(), [])).cut_batch(texts)
    dtypes = set()
    for layer in network.cuda().modules():
        if isinstance(layer, torch.nn.Linear):
            layer.register_forward_hook(lambda _, inputs, output: dtypes.add(output.dtype))
    actual = Segmenter(NeuralModel(network, NoParser(), [])).cut_batch(texts)
    assert compute_f1(count_words(expected, actual).sum(0)) > 99.5
    is_native = torch.cuda.is_bf16_supported(including_emulation=False)
    assert dtypes == {torch.bfloat16 if is_native else torch.float32}


def test_the_parser_gives_the_trees_of_the_cpu():
    pytest.importorskip("ltp")
    texts = ["".join(words) for words in LINES]
    expected = locate_parser("bundled").open("cpu").parse(texts)
    parses = locate_parser("bundled").open("cuda").parse_with_relations(texts * 20)
    scores = compute_attachment_scores(expected * 20, [parse for parse, _ in parses])
    assert scores["word_f1"] > 99 and scores["attachment_f1"] > 97


def test_a_missing_gpu_is_rejected_with_its_device_name():
    check_device("cuda:0")
    with pytest.raises(InputError, match="device='cuda:99' is not available"):
        check_device("cuda:99")
