"""Finding every known word in a text, wherever the model would put its boundaries."""

import numpy as np

from ..postprocessing.dictionary import SPLIT
from ..postprocessing.normalization import normalize_text
from ..text.cleaning import find_visible_spans, remove_invisible
from ..text.matching import Trie
from ..text.packing import PackedStrings
from .model_protocol import Model, compute_word_masks

_OFFSET_BITS = 32
_MASK_BITS = 1 << np.arange(np.iinfo(np.uint16).bits, dtype=np.uint16)


def find_known_spans(model: Model, lexicon: Trie, entries: Trie, text: str) -> np.ndarray:
    """Return the sorted spans of all training, listed and dictionary words, except split words."""
    if len(visible_text := remove_invisible(text)) < len(text):
        spans = find_known_spans(model, lexicon, entries, visible_text) - [0, 1]
        return find_visible_spans(text)[spans, [0, 1]]
    normalized = PackedStrings.from_strings([normalize_text(text)])
    entry_matches = entries.find_matches(normalized)
    entry_keys = _to_span_keys(entry_matches.starts, entry_matches.lengths)
    training_keys = _to_span_keys(*lexicon.find_matches(normalized)[:2])
    word_masks = compute_word_masks(model, normalized.codes)
    listed_keys = _to_span_keys(*np.nonzero(word_masks[:, None] & _MASK_BITS))
    keys = np.concatenate([entry_keys, training_keys, listed_keys])
    keys = np.sort(np.setdiff1d(keys, entry_keys[entry_matches.entries >= SPLIT]))
    return np.column_stack([keys >> _OFFSET_BITS, keys & (1 << _OFFSET_BITS) - 1])


def _to_span_keys(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    return starts << _OFFSET_BITS | starts + lengths
