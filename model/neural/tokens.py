"""The token ids of a BERT-like encoder, one for each character."""

from dataclasses import dataclass

import numpy as np

from ..text.folding import get_folding_table
from ..text.packing import PackedStrings
from .layout import Arrays, BatchLayout, concatenate_ranges


@dataclass(frozen=True)
class TokenTable:
    """A copy of an encoder's id tables that stays on the CPU, wherever its weights are."""

    character_ids: np.ndarray  # by code point; higher code points share the last entry
    padding_id: int
    first_id: int
    last_id: int

    def get_ids(self, codes: np.ndarray) -> np.ndarray:
        return self.character_ids.take(codes, mode="clip").astype(np.int64)

    def collate(self, text: PackedStrings, layout: BatchLayout, fold_punctuation: bool) -> Arrays:
        """Return the encoder's inputs. `segment_ids` numbers the sentences from 1; padding is 0."""
        token_counts, starts = text.lengths + 2, layout.sentence_starts
        token_indices = layout.get_indices(token_counts)
        character_indices = layout.get_indices(text.lengths, offset=1)
        ids = self.get_ids(get_folding_table(fold_punctuation)[text.codes])
        input_ids = layout.scatter_values(character_indices, ids, self.padding_id)
        input_ids.put(starts, self.first_id)
        input_ids.put(starts + token_counts - 1, self.last_id)
        positions = concatenate_ranges(np.zeros_like(starts), token_counts)
        segments = np.repeat(np.arange(1, len(starts) + 1), token_counts)
        return {
            "input_ids": input_ids,
            "position_ids": layout.scatter_values(token_indices, positions),
            "segment_ids": layout.scatter_values(token_indices, segments),
            "is_character": layout.scatter_values(character_indices, np.array(True)),
        }
