import pickle
import subprocess
import sys
from contextlib import closing
from dataclasses import replace
from functools import partial
from itertools import islice

import numpy as np
import psutil
import pyarrow.parquet as pq
import pytest
from support import wait_until
from tiny_networks import create_graphs, create_network

from cwsflow.model.neural.examples import Examples
from cwsflow.model.neural.loading import BatchStream, prefetch_batches
from cwsflow.model.neural.loop import Acceleration


def create_stream(name):
    network = create_network(name)
    planner = Acceleration(has_fixed_shapes=True).create_planner(network, network.settings.train)
    return BatchStream(Examples.from_table(create_graphs()), network.collator, planner, epochs=1)


@pytest.mark.parametrize(("name", "process_count"), [("hgnseg", 3), ("clnn", 1)])
def test_processes_collate_the_same_batches_from_any_step(name, process_count):
    stream = create_stream(name)
    with closing(prefetch_batches(replace(stream, first_step=3), process_count)) as batches:
        np.testing.assert_equal(list(islice(batches, 30)), list(islice(stream, 3, 33)))


def test_an_error_in_the_process_reaches_the_training_loop(tmp_path):
    examples = Examples([partial(pq.read_table, tmp_path / "missing.parquet")], 1)
    with pytest.raises(FileNotFoundError, match="missing"):
        next(prefetch_batches(replace(create_stream("clnn"), examples=examples), process_count=1))


def test_collation_needs_no_torch_and_its_process_ends_with_a_killed_parent(tmp_path):
    (path := tmp_path / "stream.pickle").write_bytes(pickle.dumps(create_stream("hgnseg")))
    script = """
import multiprocessing, pathlib, pickle, sys
from cwsflow.model.neural.loading import prefetch_batches
batches = prefetch_batches(pickle.loads(pathlib.Path(sys.argv[1]).read_bytes()), process_count=1)
next(batches)
print("torch" in sys.modules, multiprocessing.active_children()[0].pid, flush=True)
input()
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([sys.executable, "-P", "-c", script, path], text=True, **pipes) as parent:
        has_torch, child_id = parent.stdout.readline().split()
        child = psutil.Process(int(child_id))
        parent.kill()
    assert has_torch == "False"
    wait_until(lambda: not child.is_running() or child.status() == psutil.STATUS_ZOMBIE, 30)
