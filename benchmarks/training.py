"""Training throughput of HGNSeg against a plain loop, and of CLNN, with a profile of one step.

    python benchmarks/training.py [--device cuda] [--model clnn] [--variants]
    python benchmarks/training.py --device cuda --train FILE --test FILE --encoder DIRECTORY

A GPU uses the sizes of the `gpu` preset, and a CPU those of the `cpu` preset. Without --train, the
text is generated and nothing is downloaded. With it, both loops train equally long and are scored.
"""

import argparse
import copy
import time
from collections import deque
from contextlib import closing
from dataclasses import replace
from importlib.util import find_spec
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import torch
from plain_hgnseg import PlainHGNSeg, train_plain
from prepared_data import prepare_data
from synthetic import create_encoder, generate_graphs
from torch.utils._python_dispatch import TorchDispatchMode
from utilization import count_matrix_operations, describe_device, measure_matrix_rate

from cwsflow.conf.loading import load_settings
from cwsflow.model.catalog import CATALOG, NEURAL_MODELS
from cwsflow.model.hgnseg.network import HGNSeg
from cwsflow.model.neural.attention import disable_cudnn_attention
from cwsflow.model.neural.examples import Examples
from cwsflow.model.neural.loading import BatchStream, prefetch_batches
from cwsflow.model.neural.loop import (
    MAX_COLLATION_PROCESS_COUNT,
    Acceleration,
    History,
    train_network,
)
from cwsflow.model.neural.network import SegmentingNetwork
from cwsflow.model.neural.settings import OptimizationSettings
from cwsflow.model.neural.step import TrainingStep
from cwsflow.model.parsing.source import locate_parser
from cwsflow.model.scoring.counts import compute_f1_from_starts
from cwsflow.model.text.tables import get_gold_starts, get_sentence_lengths
from cwsflow.model.threads import count_usable_cores

_COLLATED_BATCH_COUNT = 400
# The characters of generated text that each loop trains on, for a GPU and for a CPU.
_TIMED_CHARACTERS = {"cuda": 3_000_000, "cpu": 20_000}
_PLAIN_CHARACTERS = {"cuda": 200_000, "cpu": 12_000}
_UNTIMED_FRACTION = 0.25  # of a training; it includes compilation and CUDA graph capture


class OperatorCounter(TorchDispatchMode):
    count = 0

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        self.count += 1
        return operator(*args, **kwargs or {})


def measure_training(
    network: SegmentingNetwork,
    graphs: pa.Table,
    settings: OptimizationSettings,
    acceleration: Acceleration,
) -> tuple[float, float]:
    """Train, and return the steady rate in characters/s and the seconds of start-up."""
    start, samples = time.perf_counter(), []

    def record_time(history: History) -> None:
        if _UNTIMED_FRACTION <= history.progress < 1:
            samples.append((history.character_count, time.perf_counter()))

    examples = Examples.from_table(graphs)
    train_network(
        network, examples, float, settings, report_history=record_time, acceleration=acceleration
    )
    (first_count, first_time), (last_count, last_time) = samples[0], samples[-1]
    rate = (last_count - first_count) / (last_time - first_time)
    return rate, first_time - start - first_count / rate


def report_batches(
    network: SegmentingNetwork, graphs: pa.Table, settings: OptimizationSettings
) -> None:
    """Print the shapes, the padding and the collation rate of a GPU's batches over one epoch."""
    planner = Acceleration(has_fixed_shapes=True).create_planner(network, settings)
    stream = BatchStream(Examples.from_table(graphs), network.collator, planner, 1)
    total, character_count, token_count, shapes = get_sentence_lengths(graphs).sum(), 0, 0, set()
    for arrays, count in stream:
        character_count, token_count = (
            character_count + count,
            token_count + arrays["is_character"].size,
        )
        shapes.add(tuple(array.shape for array in arrays.values()))
        if character_count >= total:
            break
    padding = 1 - character_count / token_count
    print(f"Fixed-shape batches: {len(shapes)} shape(s), {padding:.1%} padding and special tokens")
    for process_count in sorted({1, min(count_usable_cores(), MAX_COLLATION_PROCESS_COUNT)}):
        with closing(prefetch_batches(stream, process_count)) as batches:
            deque(islice(batches, _COLLATED_BATCH_COUNT), maxlen=0)  # excludes the start-up
            start = time.perf_counter()
            count = sum(batch.character_count for batch in islice(batches, _COLLATED_BATCH_COUNT))
            rate = count / (time.perf_counter() - start)
        print(f"Collation in {process_count} process(es): {rate:,.0f} characters/s")


@disable_cudnn_attention()
def report_step(
    network: SegmentingNetwork, graphs: pa.Table, settings: OptimizationSettings
) -> float:
    """Print the operators of an uncompiled step. Return its matrix operations per character.

    The operations are those of single sentences, so padding and packing are not counted.
    """
    planner = Acceleration.from_network(network).create_planner(network, settings)
    step = TrainingStep(network, settings)
    stream = BatchStream(Examples.from_table(graphs), network.collator, planner, 1)
    for arrays, _ in islice(stream, 2):
        with OperatorCounter() as counter:
            step.run(arrays, 0, 0)
    print(f"An uncompiled step dispatches {counter.count:,} operators")
    sample, rng = graphs[:16], np.random.default_rng(0)
    batches = [network.create_batch(sample[row : row + 1], rng=rng) for row in range(len(sample))]
    with torch.backends.cudnn.flags(enabled=False):  # the counter does not know cuDNN's LSTM
        operation_count = count_matrix_operations(lambda: sum(map(network, batches)).backward())
    return operation_count / get_sentence_lengths(sample).sum()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", type=torch.device, default="cpu")
    parser.add_argument("--model", choices=NEURAL_MODELS, default="hgnseg")
    parser.add_argument("--train", type=Path, help="a labelled corpus")
    parser.add_argument("--test", type=Path, help="its test set, which is kept out of training")
    parser.add_argument("--encoder", help="a pretrained encoder; untrained by default")
    parser.add_argument("--set", action="append", default=[])
    parser.add_argument(
        "--variants", action="store_true", help="also time training with optimisations disabled"
    )
    options = parser.parse_args()
    device = options.device
    overrides = [*options.set, f"hgnseg.encoder={options.encoder or 'random'}"]
    settings = load_settings("gpu" if device.type == "cuda" else "cpu", overrides=overrides)
    model_settings, dev = settings.get_model_settings(options.model), None
    full_run = plain_run = model_settings.train.model_copy(update={"evaluations": 1})
    if options.train:
        data = prepare_data(
            options.train, options.test, settings, locate_parser("bundled").open(device)
        )
        graphs, vocabulary, dev = data.train, data.vocabulary, data.dev
    else:
        graphs, vocabulary = generate_graphs()
        full_run, plain_run = (
            full_run.model_copy(
                update={"epochs": size[device.type] / get_sentence_lengths(graphs).sum()}
            )
            for size in (_TIMED_CHARACTERS, _PLAIN_CHARACTERS)
        )
    torch.manual_seed(0)
    if options.model == "hgnseg" and not options.encoder:
        encoder = create_encoder(model_settings.encoder_layers or 12)
        initial_network = HGNSeg(model_settings, vocabulary, encoder)
    else:
        initial_network = CATALOG[options.model].model_class.create_network(
            model_settings, vocabulary
        )
    initial_network.to(device)

    matrix_rate = measure_matrix_rate(device)
    print(f"{describe_device(device)}: {matrix_rate / 1e12:.2f} TFLOP/s in matrix products")
    report_batches(initial_network, graphs, full_run)
    character_operations = report_step(copy.deepcopy(initial_network), graphs, full_run)

    def print_result(name: str, network: SegmentingNetwork, rate: float, note: str = "") -> None:
        if dev is not None:
            f1 = compute_f1_from_starts(get_gold_starts(dev), network.predict_word_starts(dev))
            note += f", dev F1 {f1:.2f}"
        utilization = rate * character_operations / matrix_rate
        print(
            f"{name}: {rate:,.0f} characters/s, {utilization:.1%} of the matrix rate{note}",
            flush=True,
        )

    plain_rate = None
    if isinstance(initial_network, HGNSeg) and find_spec("torchcrf"):
        network = copy.deepcopy(initial_network).eval()
        batch = network.create_batch(graphs[:32], rng=np.random.default_rng(0))
        torch.testing.assert_close(
            network(batch), PlainHGNSeg(network)(batch), atol=1e-3, rtol=1e-3
        )
        plain_rate = train_plain(network, graphs, plain_run)
        print_result("Plain loop", network, plain_rate)
    elif isinstance(initial_network, HGNSeg):
        print("Skipping the plain loop, which needs pytorch-crf")
    default = Acceleration.from_network(initial_network)
    variants = {"cwsflow": default}
    if options.variants:
        variants["Without compilation"] = replace(default, compile_backend=None)
        variants["Without compilation, CUDA graphs and fixed shapes"] = Acceleration()
    for name, acceleration in variants.items():
        if acceleration != default or name == "cwsflow":
            # `to` restores the contiguous LSTM weights that a copy loses.
            network = copy.deepcopy(initial_network).to(device)
            rate, start_seconds = measure_training(network, graphs, full_run, acceleration)
            speedup = f", {rate / plain_rate:.2f}x the plain loop" if plain_rate else ""
            print_result(name, network, rate, f"{speedup}, {start_seconds:.0f} s to start")
    print(f"Compiled graphs: {torch._dynamo.utils.counters['stats']['unique_graphs']}")


if __name__ == "__main__":
    main()
