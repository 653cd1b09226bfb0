"""Score an in-memory model."""

import numpy as np
import pyarrow as pa

from ..segmenter.segmenter import Model, Segmenter
from ..text.tables import table_to_sentences
from .counts import count_words


def count_model_words(model: Model, sentences: pa.Table) -> np.ndarray:
    """Segment the labelled `sentences` with `model`, and return each sentence's word counts."""
    predicted = Segmenter(model).cut_batch(sentences["text"].to_pylist())
    return count_words(table_to_sentences(sentences).to_word_lists(), predicted)
