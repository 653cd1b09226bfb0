"""Compilation on a CPU. Dynamo and AOTAutograd run as on a GPU; tests/gpu covers Inductor."""

import copy
import os
import subprocess
import sys
from itertools import islice

import pytest
import torch
import torch.distributed as distributed
from tiny_networks import create_graphs, create_network, create_vocabulary
from torch._dynamo.testing import CompileCounterWithBackend
from torch.nn.parallel import DistributedDataParallel

from cwsflow.model.hgnseg.network import HGNSeg
from cwsflow.model.neural.devices import move_to_device
from cwsflow.model.neural.encoder import Encoder
from cwsflow.model.neural.examples import Examples
from cwsflow.model.neural.loading import BatchStream
from cwsflow.model.neural.loop import Acceleration, train_network
from cwsflow.model.neural.step import TrainingStep

EXAMPLES = Examples.from_table(create_graphs())
FIXED = Acceleration(has_fixed_shapes=True)


@pytest.fixture(autouse=True)
def empty_compiler_cache():
    torch.compiler.reset()


def create_deep_network():
    settings = create_network("hgnseg", "train.precision=fp32", "train.epochs=1.5").settings
    config = create_network("hgnseg").describe_architecture()["encoder"] | {"num_hidden_layers": 3}
    return HGNSeg(settings, create_vocabulary(), Encoder.from_config(config))


def create_batches(network, count, rank=0, world_size=1):
    planner = FIXED.create_planner(network, network.settings.train)
    stream = BatchStream(EXAMPLES, network.collator, planner, 1, 0, rank, world_size)
    return [batch.arrays for batch in islice(stream, count)]


def test_training_compiles_two_full_graphs_once_and_has_the_uncompiled_result(caplog):
    """One graph serves all encoder layers, and one the rest. A graph break would be an error."""
    counter, results = CompileCounterWithBackend("aot_eager"), []
    for acceleration in (Acceleration(True, compile_backend=counter), FIXED):
        network = create_deep_network()

        def score_dev(network=network):
            return float(network.predict_word_starts(create_graphs()[:9]).any())

        history = train_network(
            network, EXAMPLES, score_dev, network.settings.train, acceleration=acceleration
        )
        results.append(torch.tensor(history.loss_curve))
    assert counter.frame_count == 2 and history.step > 15
    assert "uncompiled" not in caplog.text
    torch.testing.assert_close(*results, atol=1e-3, rtol=1e-3)


def compare_with_ddp(rank, store_path):
    distributed.init_process_group("gloo", f"file://{store_path}", rank=rank, world_size=2)
    network = create_deep_network()
    with torch.no_grad():
        network.output.weight += rank  # both sides must take the weights of rank 0
    reference = DistributedDataParallel(copy.deepcopy(network))
    counter = CompileCounterWithBackend("aot_eager")
    step = TrainingStep(network, network.settings.train, counter)
    step.update_weights = lambda: None  # keeps the averaged gradients for the comparison
    for seed, arrays in enumerate(create_batches(network, 12, rank, 2)):
        network.zero_grad(), reference.zero_grad(), torch.manual_seed(seed)
        expected_loss = reference(move_to_device(arrays, network.device))
        expected_loss.backward()
        torch.testing.assert_close(step.run(arrays, 0, seed), expected_loss.detach())
        gradients = [
            [parameter.grad for parameter in module.parameters()] for module in (network, reference)
        ]
        torch.testing.assert_close(*gradients, atol=1e-5, rtol=1e-4)
    assert step.is_compiled and counter.frame_count == 2
    distributed.destroy_process_group()


def test_two_compiled_workers_have_the_loss_and_gradients_of_uncompiled_ddp(tmp_path, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    # Not torch's own spawn, whose processes could not import a test module by its name.
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(sys.path))
    workers = [
        subprocess.Popen([sys.executable, "-P", __file__, rank, tmp_path / "store"])
        for rank in "01"
    ]
    try:
        assert [worker.wait(400) for worker in workers] == [0, 0]
    finally:
        for worker in workers:
            worker.kill()


def fail_to_compile(graph, inputs):
    raise RuntimeError("no C compiler")


def miscompile(graph, inputs):
    return lambda *arguments: [2 * output for output in graph(*arguments)]


@pytest.mark.parametrize(
    ("backend", "reason"), [(fail_to_compile, "no C compiler"), (miscompile, "first batch's loss")]
)
def test_training_falls_back_to_eager_mode_and_logs_the_reason(backend, reason, caplog):
    losses = []
    for compile_backend in (backend, None):
        network = create_network("hgnseg", "graph=false")
        step = TrainingStep(network, network.settings.train, compile_backend)
        losses.append([step.run(arrays, 1, 0) for arrays in create_batches(network, 3)])
        assert not step.is_compiled
    torch.testing.assert_close(*losses, atol=0, rtol=0)
    assert "Training uncompiled" in caplog.text and reason in caplog.text


if __name__ == "__main__":
    compare_with_ddp(int(sys.argv[1]), sys.argv[2])
