"""Building and loading CLNN."""

from typing import Any

import numpy as np
import torch

from ..lexicon.vocabulary import Vocabulary
from ..neural.layout import BatchLayout
from ..neural.model import NeuralModel
from ..neural.windows import predict_in_windows
from ..text.packing import encode
from .labels import UNKNOWN_LABEL
from .network import CLNN
from .settings import CLNNSettings


class CLNNModel(NeuralModel):
    name = "clnn"
    network: CLNN

    @classmethod
    def create_network(
        cls, settings: CLNNSettings, vocabulary: Vocabulary, encoder: str = ""
    ) -> CLNN:
        return CLNN(settings, vocabulary)

    @classmethod
    def create_empty_network(cls, manifest: dict[str, Any], vocabulary: Vocabulary) -> CLNN:
        return CLNN(CLNNSettings.from_manifest(manifest), vocabulary)

    @torch.inference_mode()
    def predict_word_labels(self, text: str) -> list[int]:
        """Return the label of each character's word, or 0 if the word has no dedicated label."""

        def predict_windows(windows: list[str]) -> np.ndarray:
            graphs = (self.build_text_graphs([window]) for window in windows)
            layouts = (BatchLayout.from_token_counts(np.array([len(window)])) for window in windows)
            predictions = map(self.network.predict_labels, graphs, layouts)
            return np.concatenate([labels for labels, _, _ in predictions])

        labels = predict_in_windows(encode(text), predict_windows)
        return np.where(labels > UNKNOWN_LABEL, labels, 0).tolist()
