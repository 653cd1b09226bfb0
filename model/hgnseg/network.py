"""The HGNSeg network: an encoder, gated graph layers and a CRF."""

from typing import Any

import numpy as np
import pyarrow as pa
import torch
from torch import Tensor, nn

from ..graph.spans import FREQUENCY_BUCKET_COUNT, LEXICON_FEATURE_COUNT, SHAPE_COUNT
from ..lexicon.vocabulary import Vocabulary
from ..neural.devices import Batch
from ..neural.dropout import Dropout
from ..neural.encoder import Encoder
from ..neural.int8 import has_int8_support, quantize_linear_layers
from ..neural.layout import BatchLayout
from ..neural.network import SegmentingNetwork
from ..neural.tags import TAG_COUNT, convert_tags_to_starts
from ..text.tables import pack_folded_text
from .collation import HGNSegCollator
from .crf import CRF, decode_tags
from .layers import GatedLayer
from .settings import HGNSegSettings

_WORD_WIDTH = 32
_MIN_WORD_COUNT = 5  # for a word to have its own embedding


class HGNSeg(SegmentingNetwork):
    settings: HGNSegSettings

    def __init__(self, settings: HGNSegSettings, vocabulary: Vocabulary, encoder: Encoder) -> None:
        super().__init__()
        self.settings, self.vocabulary, self.encoder = settings, vocabulary, encoder
        self.dropout = Dropout(settings.dropout)
        self.crf = CRF()
        width = settings.graph_width if settings.graph else 0
        self.output = nn.Linear(encoder.width + width, TAG_COUNT)
        frequent_word_count = int(np.count_nonzero(vocabulary.word_counts >= _MIN_WORD_COUNT))
        self.embedded_word_count = min(settings.embedded_words, frequent_word_count)
        if settings.graph:
            self.characters = nn.Linear(encoder.width, width)
            self.shapes = nn.Embedding(SHAPE_COUNT, width)
            self.frequencies = nn.Embedding(FREQUENCY_BUCKET_COUNT, width)
            self.words = nn.Embedding(1 + self.embedded_word_count, _WORD_WIDTH)
            nn.init.zeros_(self.words.weight)
            self.widen = nn.Linear(_WORD_WIDTH, width, bias=False)
            if settings.traits:
                self.traits = nn.EmbeddingBag(LEXICON_FEATURE_COUNT, width, mode="sum")
                nn.init.normal_(self.traits.weight, std=0.7)
            self.layers = nn.ModuleList(
                GatedLayer(width, settings.backend) for _ in range(settings.graph_layers)
            )

    @property
    def collator(self) -> HGNSegCollator:
        return HGNSegCollator(
            self.settings,
            self.vocabulary,
            self.encoder.token_table,
            self.embedded_word_count,
            can_share_rows=self.encoder.can_share_rows,
            can_fix_shapes=self._is_static,
        )

    @property
    def _is_static(self) -> bool:
        """Whether a step is known to be free of data-dependent control flow."""
        return self.encoder.can_share_rows and self.settings.backend == "torch"

    def describe_architecture(self) -> dict[str, Any]:
        return {"encoder": self.encoder.transformer.config.to_dict()}

    def get_encoder_parameters(self) -> list[nn.Parameter]:
        return list(self.encoder.parameters())

    def get_compilable_regions(self) -> list[tuple[nn.Module, str]]:
        if not self._is_static:
            return []
        layers = self.encoder.transformer.encoder.layer
        return [*((layer, "forward") for layer in layers), (self, "_compute_loss")]

    def prepare_for_inference(self) -> None:
        if self.settings.int8 and self.device.type == "cpu" and has_int8_support():
            quantize_linear_layers(self.encoder)
            # Padding changes the last bits of attention's sums, which rounding would magnify.
            self.allows_padding = False

    def get_row_names(self) -> dict[str, list[str]]:
        return {"words.weight": ["", *self.vocabulary.get_training_words(self.embedded_word_count)]}

    def embed_spans(self, batch: Batch) -> Tensor:
        vectors = self.shapes(batch["shapes"]) + self.frequencies(batch["frequencies"])
        if self.settings.traits:
            vectors = vectors + self.traits(batch["traits"])
        return vectors + self.widen(self.words(batch["words"]))

    def compute_scores(self, batch: Batch) -> Tensor:
        return self._score_tokens(self.encoder(batch), batch)

    def forward(self, batch: Batch) -> Tensor:
        return self._compute_loss(self.encoder(batch), batch)

    def _score_tokens(self, encoded: Tensor, batch: Batch) -> Tensor:
        vectors = self.dropout(encoded.flatten(0, 1))
        if self.settings.graph:
            nodes = torch.cat([self.characters(vectors), self.embed_spans(batch)])
            for layer in self.layers:
                nodes = layer(nodes, batch)
            vectors = torch.cat([vectors, nodes[: len(vectors)]], 1)
        return self.output(vectors).float().unflatten(0, encoded.shape[:2])

    def _compute_loss(self, encoded: Tensor, batch: Batch) -> Tensor:
        scores, mask = self._score_tokens(encoded, batch), batch["is_character"]
        return self.crf.compute_loss(scores, batch["tags"], mask) / mask.sum()

    def predict_batch(self, graphs: pa.Table, layout: BatchLayout) -> np.ndarray:
        token_scores = self.compute_scores(self.create_batch(graphs, layout)).flatten(0, 1)
        # One copy, since each copy from a GPU also waits for the kernels of other batches.
        values = torch.cat([token_scores, self.crf.get_transitions()]).cpu().numpy()
        text, transitions = pack_folded_text(graphs), values[layout.token_count :]
        scores = values[layout.get_indices(text.lengths, offset=1)]
        return self.terms.decode_starts(
            text,
            lambda bonuses: convert_tags_to_starts(
                decode_tags(scores, text.offsets, transitions, bonuses)
            ),
        )
