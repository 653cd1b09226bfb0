"""The CLNN network: BiLSTM, attention and feed-forward layers that predict a character's word."""

from functools import partial

import numpy as np
import pyarrow as pa
import torch
from torch import Tensor, nn

from ..graph.spans import LENGTH_BUCKET_COUNT, LEXICON_FEATURE_COUNT
from ..lexicon.vocabulary import Vocabulary
from ..neural.devices import Batch
from ..neural.dropout import Dropout
from ..neural.layout import IGNORED_LABEL, BatchLayout
from ..neural.network import SegmentingNetwork
from ..neural.tags import TAG_COUNT
from ..text.tables import pack_folded_text
from .collation import CLNNCollator
from .grouping import cluster_labels, decode_clusters, decode_votes, rectify_labels
from .labels import LabelVocabulary
from .settings import CLNNSettings

# With more labels, a batch's scores exceed a CPU's cache, and the loss is faster in chunks of rows.
MIN_CHUNKED_LABEL_COUNT = 2000
_LOSS_CHUNK_ROW_COUNT = 128


class BiLSTM(nn.Module):
    """A bidirectional LSTM that reverses each sentence within its length, so padding stays last.

    Packed sequences would do the same, but they cannot use the CPU's fused LSTM kernel.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.onward = nn.LSTM(width, width, batch_first=True)
        self.backward = nn.LSTM(width, width, batch_first=True)
        self.merge = nn.Linear(2 * width, width)

    def forward(self, vectors: Tensor, mask: Tensor) -> Tensor:
        positions = torch.arange(mask.shape[1], device=mask.device)
        reversed_positions = torch.where(
            mask, mask.sum(1, keepdim=True) - 1 - positions, positions
        )[..., None]
        # Autocast gives cuDNN's LSTM float16, whose small gradients vanish without a loss scale.
        with torch.autocast("cuda", enabled=False):
            forward_states = self.onward(vectors)[0]
            backward_states = self.backward(vectors.take_along_dim(reversed_positions, 1))[0]
        return self.merge(
            torch.cat([forward_states, backward_states.take_along_dim(reversed_positions, 1)], -1)
        )


class Layer(nn.Module):
    def __init__(self, settings: CLNNSettings) -> None:
        super().__init__()
        width = settings.width
        self.bilstm = BiLSTM(width) if settings.bilstm else None
        self.bilstm_norm = nn.LayerNorm(width) if settings.bilstm else nn.Identity()
        self.query_key_value = nn.Linear(width, 3 * width)
        self.attention_norm = nn.LayerNorm(width)
        self.feed_forward = nn.Sequential(
            nn.Linear(width, 4 * width), nn.ReLU(), nn.Linear(4 * width, width)
        )
        self.feed_forward_norm = nn.LayerNorm(width)
        self.dropout = Dropout(settings.dropout)

    def forward(self, vectors: Tensor, mask: Tensor) -> Tensor:
        if self.bilstm is not None:
            vectors = self.bilstm_norm(vectors + self.dropout(self.bilstm(vectors, mask)))
        # Each has the shape [sentences, 1 head, row length, width].
        query, key, value = self.query_key_value(vectors)[:, None].chunk(3, -1)
        attended = nn.functional.scaled_dot_product_attention(
            query, key, value, mask[:, None, None]
        )
        vectors = self.attention_norm(vectors + self.dropout(attended[:, 0]))
        return self.feed_forward_norm(vectors + self.dropout(self.feed_forward(vectors)))


class CLNN(SegmentingNetwork):
    settings: CLNNSettings

    def __init__(self, settings: CLNNSettings, vocabulary: Vocabulary) -> None:
        super().__init__()
        self.settings, self.vocabulary = settings, vocabulary
        self.labels = LabelVocabulary(vocabulary, settings)
        # One table is both the input embedding and the output layer, so the vectors that get
        # clustered are trained for words too.
        self.table = nn.Linear(settings.width, len(self.labels.names))
        nn.init.normal_(self.table.weight, std=settings.width**-0.5)
        self.layers = nn.ModuleList(Layer(settings) for _ in range(settings.layers))
        self.dropout = Dropout(settings.dropout)
        if settings.matches:
            self.matches = nn.Embedding(LENGTH_BUCKET_COUNT * TAG_COUNT, settings.width)
            nn.init.normal_(self.matches.weight, std=0.5 * settings.width**-0.5)
        if settings.matches and settings.traits:
            self.traits = nn.EmbeddingBag(
                LEXICON_FEATURE_COUNT * TAG_COUNT, settings.width, mode="sum"
            )
            nn.init.zeros_(self.traits.weight)

    def get_row_names(self) -> dict[str, list[str]]:
        names = [name or f"\n{label}" for label, name in enumerate(self.labels.names)]
        return {"table.weight": names, "table.bias": names}

    @property
    def collator(self) -> CLNNCollator:
        return CLNNCollator(self.settings, self.vocabulary, self.labels)

    def compute_scores(self, batch: Batch) -> Tensor:
        return self.table(self._encode(batch))

    def _encode(self, batch: Batch) -> Tensor:
        ids, width = batch["ids"], self.settings.width
        vectors = nn.functional.embedding(ids, self.table.weight)
        if self.settings.matches:
            match_vectors = self.matches(batch["matches"])
            if self.settings.traits:
                match_vectors = match_vectors + self.traits(batch["traits"])
            # The added last row receives the padding matches.
            tokens = nn.functional.pad(vectors.flatten(0, 1), (0, 0, 0, 1))
            tokens = tokens.index_add(0, batch["match_indices"], match_vectors)
            vectors = tokens[:-1].view_as(vectors)
        positions = _encode_positions(ids.shape[1], width, ids.device)
        vectors = self.dropout(vectors * width**0.5 + positions)
        # A padding row counts as one character long, so that it has no empty softmax.
        mask = nn.functional.pad(batch["is_character"][:, 1:], (1, 0), value=True)
        for layer in self.layers:
            vectors = layer(vectors, mask)
        return vectors

    def forward(self, batch: Batch) -> Tensor:
        vectors, labels = self._encode(batch).flatten(0, 1), batch["labels"].flatten()
        is_cpu_float32 = self.device.type == "cpu" and not torch.is_autocast_enabled("cpu")
        if not is_cpu_float32 or self.table.out_features < MIN_CHUNKED_LABEL_COUNT:
            return nn.functional.cross_entropy(
                self.table(vectors), labels, ignore_index=IGNORED_LABEL
            )
        is_labeled = labels != IGNORED_LABEL
        return nn.functional.linear_cross_entropy(
            vectors[is_labeled],
            self.table.weight,
            labels[is_labeled],
            linear_bias=self.table.bias,
            options=nn.LinearCrossEntropyOptions(
                batch_chunk_size=_LOSS_CHUNK_ROW_COUNT, chunking_method=None
            ),
        )

    def predict_labels(
        self, graphs: pa.Table, layout: BatchLayout
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return each character's rectified label and votes, and the sentences' offsets."""
        scores = self.compute_scores(self.create_batch(graphs, layout)).flatten(0, 1)
        if not self.settings.rare_classes:
            scores[:, :TAG_COUNT] = -torch.inf
        top_scores, top_labels = scores.topk(min(self.settings.top_k, scores.shape[1] - TAG_COUNT))
        text = pack_folded_text(graphs)
        indices = layout.get_indices(text.lengths)
        probabilities = top_scores.float().softmax(1).cpu().numpy()[indices]
        candidates = top_labels.cpu().numpy()[indices]
        labels, votes = rectify_labels(candidates, probabilities, text, self.labels.packed_names)
        return labels, votes, text.offsets

    def predict_batch(self, graphs: pa.Table, layout: BatchLayout) -> np.ndarray:
        labels, votes, offsets = self.predict_labels(graphs, layout)
        if self.settings.grouping == "vote":
            return self.terms.decode_starts(
                pack_folded_text(graphs), partial(decode_votes, votes, offsets)
            )
        vectors = self.table.weight.detach().cpu().numpy()
        clusters = cluster_labels(labels, offsets, vectors, self.settings.grouping)
        return decode_clusters(labels, clusters, offsets, self.labels.packed_names.lengths)


def _encode_positions(length: int, width: int, device: torch.device) -> Tensor:
    """Return the [length, width] sinusoidal position encodings of the Transformer."""
    rates = torch.pow(10000, -torch.arange(0, width, 2, device=device) / width)
    angles = torch.arange(length, device=device)[:, None] * rates
    return torch.stack([angles.sin(), angles.cos()], -1).flatten(1)
