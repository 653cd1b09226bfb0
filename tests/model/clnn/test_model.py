import numpy as np
import torch
from smoke_networks import LINES
from support import train_tiny_model
from tiny_networks import create_graphs, create_network

from cwsflow.model.neural.jumps import jump_connections
from cwsflow.model.neural.layout import IGNORED_LABEL
from cwsflow.model.segmenter.segmenter import Segmenter


def test_the_paper_configuration_overfits_and_finds_jump_connections(tmp_path):
    model = train_tiny_model(
        "clnn", LINES * 3, tmp_path, 30, ["clnn.rare_classes=false", "clnn.matches=false"]
    )
    for grouping in ("label", "gmm", "kmeans"):
        model.network.settings = model.network.settings.model_copy(update={"grouping": grouping})
        assert Segmenter(model).cut_batch(map("".join, LINES)) == LINES
    groups = jump_connections(Segmenter(model), "".join(LINES[-2]))
    assert groups == [[("一边", 2, 4), ("一边", 10, 12)]]


def test_the_chunked_loss_has_the_value_and_gradients_of_the_plain_cross_entropy(monkeypatch):
    monkeypatch.setattr("cwsflow.model.clnn.network.MIN_CHUNKED_LABEL_COUNT", 0)
    network = create_network("clnn").eval()
    batch = network.create_batch(create_graphs(), rng=np.random.default_rng(0))
    labels = batch["labels"].flatten()
    assert (labels == IGNORED_LABEL).any() and (labels != IGNORED_LABEL).sum() > 300
    plain_loss = torch.nn.functional.cross_entropy(
        network.compute_scores(batch).flatten(0, 1), labels, ignore_index=IGNORED_LABEL
    )
    actual, expected = (
        [loss, *torch.autograd.grad(loss, list(network.parameters()))]
        for loss in (network(batch), plain_loss)
    )
    torch.testing.assert_close(actual, expected, atol=1e-5, rtol=1e-4)
