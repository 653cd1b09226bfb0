"""CLNN's input arrays. Each sentence has its own row, since an LSTM cannot restart within one."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from ..graph.spans import build_span_features
from ..lexicon.vocabulary import Vocabulary
from ..neural.layout import (
    IGNORED_LABEL,
    Arrays,
    BatchLayout,
    Collator,
    concatenate_ranges,
    pad_to_capacity,
)
from ..neural.tags import TAG_COUNT, convert_starts_to_tags
from ..text.tables import flatten_column, get_gold_starts, pack_folded_text, sum_by_sentence
from .labels import UNKNOWN_LABEL, LabelVocabulary
from .settings import CLNNSettings

_HIDDEN_WORD_PROBABILITY = 0.1
_UNKNOWN_PROBABILITY = 0.01  # of a training character, so that an unseen one has a trained vector


@dataclass
class CLNNCollator(Collator):
    """The only capacity is for matches: characters of lexicon words found in the text."""

    settings: CLNNSettings
    vocabulary: Vocabulary
    labels: LabelVocabulary

    def count_items(self, sentences: pa.Table) -> np.ndarray:
        if not self.settings.matches:
            return super().count_items(sentences)
        word_lengths = flatten_column(sentences, "word_length")
        return sum_by_sentence(sentences["word_length"], word_lengths)[:, None]

    def collate(
        self, sentences: pa.Table, layout: BatchLayout, rng: np.random.Generator | None = None
    ) -> Arrays:
        text = pack_folded_text(sentences)
        indices = layout.get_indices(text.lengths)
        ids = self.labels.get_character_labels(text.codes)
        arrays = {"is_character": layout.scatter_values(indices, np.array(True))}
        if rng is not None:
            ids[rng.random(len(ids)) < _UNKNOWN_PROBABILITY] = UNKNOWN_LABEL
            labels = self.labels.get_word_labels(text.codes, get_gold_starts(sentences))
            arrays["labels"] = layout.scatter_values(indices, labels, IGNORED_LABEL)
        arrays["ids"] = layout.scatter_values(indices, ids)
        if self.settings.matches:
            arrays |= self._collate_matches(sentences, text.offsets, layout, indices, rng)
        return arrays

    def _collate_matches(
        self,
        sentences: pa.Table,
        offsets: np.ndarray,
        layout: BatchLayout,
        character_indices: np.ndarray,
        rng: np.random.Generator | None,
    ) -> Arrays:
        """Return each match's token index, and its word's length and features, by its tag."""
        # Words only: a network this small overfits to n-grams, and loses OOV recall.
        spans = build_span_features(
            sentences, offsets, self.vocabulary, rng, _HIDDEN_WORD_PROBABILITY, ngram_fraction=0
        )
        starts, lengths, _ = spans.matches
        word_indices = np.repeat(np.arange(len(starts)), lengths)
        positions = concatenate_ranges(starts, lengths)
        tags = convert_starts_to_tags(positions == starts[word_indices])
        (capacity,) = layout.capacities or (len(word_indices),)
        return {
            # Padding matches point one past the last token.
            "match_indices": pad_to_capacity(
                character_indices[positions], capacity, layout.token_count
            ),
            "matches": pad_to_capacity(spans.shapes[word_indices] * TAG_COUNT + tags, capacity),
            "traits": pad_to_capacity(
                spans.lexicon_features[word_indices] * TAG_COUNT + tags[:, None], capacity
            ),
        }
