from queue import Queue
from threading import Event

import pytest
import torch
from tiny_networks import create_graphs, create_network

from cwsflow.model.catalog import NEURAL_MODELS
from cwsflow.model.neural.examples import Examples
from cwsflow.model.neural.loop import Acceleration, train_network

EXAMPLES = Examples.from_table(create_graphs()[:60])


def run_training(name, scores, acceleration, checkpoint=None):
    network, checkpoints, written = create_network(name, "train.evaluations=3"), [], Queue()
    written.put(None)

    def score_dev():
        written.get(timeout=60)  # otherwise the next checkpoint could replace a waiting one
        return scores.pop(0)

    def save_checkpoint(checkpoint):
        checkpoints.append(checkpoint)
        written.put(None)

    settings = network.settings.train
    train_network(
        network,
        EXAMPLES,
        score_dev,
        settings,
        0,
        checkpoint,
        save_checkpoint,
        acceleration=acceleration,
    )
    return network.state_dict(), checkpoints


@pytest.mark.parametrize("has_fixed_shapes", [False, True])
@pytest.mark.parametrize("name", NEURAL_MODELS)
def test_a_resumed_run_ends_exactly_as_an_uninterrupted_one(name, has_fixed_shapes):
    acceleration = Acceleration(has_fixed_shapes)
    final, checkpoints = run_training(name, [1, 3, 2], acceleration)
    torch.testing.assert_close(final, checkpoints[1]["weights"], atol=0, rtol=0)
    resumed, later_checkpoints = run_training(name, [3, 2], acceleration, checkpoints[0])
    torch.testing.assert_close(
        later_checkpoints[-1]["weights"], checkpoints[-1]["weights"], atol=0, rtol=0
    )
    torch.testing.assert_close(resumed, final, atol=0, rtol=0)
    assert later_checkpoints[-1]["history"] == checkpoints[-1]["history"]


def test_a_near_tie_on_dev_selects_the_later_checkpoint():
    final, checkpoints = run_training("clnn", [98.29, 98.23, 98.15], Acceleration())
    torch.testing.assert_close(final, checkpoints[1]["weights"], atol=0, rtol=0)


def test_training_continues_while_a_checkpoint_is_being_written():
    network, is_finished, checkpoints = create_network("clnn", "train.evaluations=4"), Event(), []

    def save_checkpoint(checkpoint):
        assert is_finished.wait(60)
        checkpoints.append(checkpoint)

    def report_history(history):
        if len(history.dev_curve) == 4:
            is_finished.set()

    train_network(
        network, EXAMPLES, float, network.settings.train, 0, None, save_checkpoint, report_history
    )
    first, last = checkpoints  # those in between were replaced while they waited
    assert (len(first["history"]["dev"]), last["history"]["done"]) == (1, 1)
    assert not torch.equal(first["weights"]["table.weight"], last["weights"]["table.weight"])


def test_a_failed_checkpoint_fails_the_training():
    def save_checkpoint(_):
        raise OSError("No space left on device")

    network = create_network("clnn", "train.evaluations=1")
    with pytest.raises(OSError, match="No space"):
        train_network(
            network, EXAMPLES, float, network.settings.train, save_checkpoint=save_checkpoint
        )
