"""The baseline: HGNSeg as it is usually written, with dense adjacency matrices and pytorch-crf."""

import time
from itertools import count

import numpy as np
import pyarrow as pa
import torch
from common import create_reference_crf
from torch import Tensor, nn

from cwsflow.model.hgnseg.collation import EDGE_TYPE_COUNT
from cwsflow.model.hgnseg.network import HGNSeg
from cwsflow.model.neural.attention import disable_cudnn_attention
from cwsflow.model.neural.devices import Batch
from cwsflow.model.neural.layout import BatchLayout
from cwsflow.model.neural.loop import compute_rate_factor
from cwsflow.model.neural.network import Network
from cwsflow.model.neural.settings import OptimizationSettings
from cwsflow.model.neural.step import TrainingStep
from cwsflow.model.text.tables import get_sentence_lengths

BATCH_SENTENCE_COUNT = 32


def compute_plain_scores(network: HGNSeg, batch: Batch) -> tuple[Tensor, Tensor]:
    """Return the network's scores and their mask, for a batch with one sentence in each row."""
    vectors = network.dropout(network.encoder(batch))
    row_count, row_length, _ = vectors.shape
    token_count, device = row_count * row_length, vectors.device
    receivers = batch["receivers"].long()
    senders, types = batch["senders"].long() // EDGE_TYPE_COUNT, batch["senders"] % EDGE_TYPE_COUNT
    # Each node's row, and its column there: tokens first, then words and n-grams.
    rows = torch.arange(len(batch["first_edges"]) - 1, device=device) // row_length
    rows[senders[receivers < token_count]] = rows[receivers[receivers < token_count]]
    span_rows = rows[token_count:]
    ranks = nn.functional.one_hot(span_rows, row_count).cumsum(0).gather(1, span_rows[:, None])
    token_columns = torch.arange(token_count, device=device) % row_length
    columns = torch.cat([token_columns, row_length - 1 + ranks[:, 0]])
    size = int(columns.max()) + 1
    adjacency = torch.zeros(row_count, size, size * EDGE_TYPE_COUNT, device=device)
    message_columns = columns[senders] * EDGE_TYPE_COUNT + types
    adjacency[rows[receivers], columns[receivers], message_columns] = batch["norms"]

    nodes = nn.functional.pad(network.characters(vectors).float(), (0, 0, 0, size - row_length))
    nodes = nodes.index_put((span_rows, columns[token_count:]), network.embed_spans(batch).float())
    for layer in network.layers:
        messages = layer.matrices(nodes).unflatten(2, (EDGE_TYPE_COUNT, -1))
        gated = messages * layer.gates(nodes).sigmoid()[..., None]
        nodes = (adjacency @ gated.flatten(1, 2)).relu()
    scores = network.output(torch.cat([vectors, nodes[:, :row_length]], 2)).float()
    return scores[:, 1:-1], batch["is_character"][:, 1:-1]


class PlainHGNSeg(Network):
    def __init__(self, network: HGNSeg) -> None:
        super().__init__()
        self.network, self.crf = network, create_reference_crf(network.crf)

    def get_encoder_parameters(self) -> list[nn.Parameter]:
        return self.network.get_encoder_parameters()

    def forward(self, batch: Batch) -> Tensor:
        scores, mask = compute_plain_scores(self.network, batch)
        return -self.crf(scores, batch["tags"][:, 1:-1], mask, "token_mean")


@disable_cudnn_attention()  # or the baseline would build a cuDNN plan for each shape
def train_plain(network: HGNSeg, graphs: pa.Table, settings: OptimizationSettings) -> float:
    """Train on shuffled sentences, with cwsflow's precision and optimiser. Return characters/s.

    The first step is not timed.
    """
    step, collator = TrainingStep(PlainHGNSeg(network), settings), network.collator
    rng, lengths = np.random.default_rng(0), get_sentence_lengths(graphs)
    order = np.concatenate([rng.permutation(len(graphs)) for _ in range(int(settings.epochs) + 1)])
    total, character_count = lengths.sum() * settings.epochs, 0
    for index in count():
        indices = order[index * BATCH_SENTENCE_COUNT :][:BATCH_SENTENCE_COUNT]
        sentences = graphs.take(indices)
        layout = BatchLayout.from_token_counts(collator.count_tokens(sentences))
        rate_factor = compute_rate_factor(character_count / total)
        loss = step.run(collator.collate(sentences, layout, rng), rate_factor, index)
        character_count += lengths[indices].sum()
        if index == 0:
            loss.item()
            start, untimed_count = time.perf_counter(), character_count
        elif character_count >= total:
            break
    assert np.isfinite(loss.item())
    network.eval()
    return (character_count - untimed_count) / (time.perf_counter() - start)
