"""The input arrays and labels on which a parser is trained."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from tokenizers import Tokenizer

from ..neural.layout import IGNORED_LABEL, Arrays, BatchLayout, Collator, pad_sequences
from ..text.tables import flatten_column
from .tokenization import tokenize_texts


@dataclass
class ParserCollator(Collator):
    """The tokenizer decides the row lengths, so the layout's grid is not used."""

    tokenizer: Tokenizer
    relation_ids: dict[str, int]
    can_fix_shapes = False

    def collate(
        self, sentences: pa.Table, layout: BatchLayout, rng: np.random.Generator | None = None
    ) -> Arrays:
        tokens = tokenize_texts(self.tokenizer, sentences["text"].to_pylist())
        word_starts = sentences["parse_start"].to_pylist()
        tags, first_tokens = [], []
        for offsets, count, starts in zip(tokens.offsets, tokens.counts, word_starts, strict=True):
            tags.append(~np.isin(offsets[:count], starts))
            first_tokens.append(np.searchsorted(offsets[:count], starts).clip(max=count - 1))
        word_counts = np.array([len(starts) for starts in word_starts])
        names = sentences["relations"].combine_chunks().flatten().to_pylist()
        relations = np.array([self.relation_ids[name] for name in names])
        return tokens.to_inputs() | {
            "tags": pad_sequences(np.concatenate(tags), tokens.counts, IGNORED_LABEL),
            "firsts": pad_sequences(np.concatenate(first_tokens), word_counts),
            "heads": pad_sequences(
                flatten_column(sentences, "parse_head") + 1, word_counts, IGNORED_LABEL
            ),
            "relations": pad_sequences(relations, word_counts, IGNORED_LABEL),
        }
