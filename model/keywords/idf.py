"""The three sources of inverse document frequencies (IDF)."""

import math
from collections.abc import Sequence

import numpy as np

from ..errors import FileError
from ..files.decoding import Readable, read_lines
from .candidates import compute_word_keys
from .frequencies import DocumentFrequencies
from .key_table import KeyTable, build_key_table

# By Zipf's law, the word of rank r occurs in about 2 / (r + 10) of all sentences.
_ZIPF_SCALE, _ZIPF_RANK_OFFSET = 2, 10
_MAX_IDF = float(np.finfo(np.float32).max)


def compute_idf(frequencies: DocumentFrequencies) -> KeyTable:
    """Return `log((documents + 2) / count)`, which is positive. An absent word has count 1."""
    max_idf = math.log(frequencies.document_count + 2)
    return build_key_table(frequencies.keys, max_idf - np.log(frequencies.counts), max_idf)


def estimate_idf(training_words: Sequence[str]) -> KeyTable:
    """Estimate the IDF from the ranks of a model's training words, most frequent first."""
    values = np.log((np.arange(len(training_words) + 1) + _ZIPF_RANK_OFFSET) / _ZIPF_SCALE)
    return build_key_table(compute_word_keys(training_words), values[:-1], values[-1])


def read_idf_file(path: Readable) -> KeyTable:
    """Read a word and its IDF from each line, as jieba does. Other words get the median.

    The last line for a word applies. Among spellings of one word, the lowest IDF applies.
    """
    values_by_word = {}
    for line_number, line in read_lines(path):
        if not line.strip():
            continue
        try:
            word, field = line.rsplit(maxsplit=1)
            value = float(field)
        except ValueError:
            value = math.nan
        if not abs(value) <= _MAX_IDF:
            reason = "expected a word and a finite number, separated by white space"
            raise FileError(path, line_number, reason)
        values_by_word[word.strip()] = value
    if not values_by_word:
        raise FileError(path, None, "the IDF file has no entries")
    values = np.array(list(values_by_word.values()))
    order = np.argsort(values)
    keys = compute_word_keys(list(values_by_word))
    return build_key_table(keys[order], values[order], values[order[len(order) // 2]])
