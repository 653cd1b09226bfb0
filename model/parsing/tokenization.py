"""A batch of texts as the tokens of an LTP model, with their character offsets."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
from tokenizers import Tokenizer

from ..neural.layout import Arrays, pad_sequences
from ..text.folding import get_simplification_table
from ..text.packing import PackedStrings


class Tokens(NamedTuple):
    """Padded grids with a row for each text. Only `ids` includes the two special tokens."""

    ids: np.ndarray
    offsets: np.ndarray
    counts: np.ndarray

    def to_inputs(self) -> Arrays:
        mask = np.arange(self.ids.shape[1]) < self.counts[:, None] + 2
        return {"input_ids": self.ids, "attention_mask": mask.astype(np.int64)}


def tokenize_texts(tokenizer: Tokenizer, texts: Sequence[str]) -> Tokens:
    # [SEP] in a user's text is five characters. Pickling resets this flag, and setting it fails
    # while another thread is encoding.
    if not tokenizer.encode_special_tokens:
        tokenizer.encode_special_tokens = True
    codes, offsets = PackedStrings.from_strings(texts)
    encodings = tokenizer.encode_batch(
        PackedStrings(get_simplification_table()[codes], offsets).to_strings()
    )
    lengths = np.fromiter(map(len, encodings), np.int64)
    ids = np.fromiter(chain.from_iterable(encoding.ids for encoding in encodings), np.int64)
    starts = np.array([start for encoding in encodings for start, _ in encoding.offsets])
    return Tokens(pad_sequences(ids, lengths), pad_sequences(starts, lengths)[:, 1:-1], lengths - 2)
