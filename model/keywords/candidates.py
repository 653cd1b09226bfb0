"""Which words can be keywords, and the 64-bit keys that identify words.

A key is the hash of a word's normal form, so it ignores case, width and script. It also
ignores invisible characters.
"""

from collections.abc import Sequence

import numpy as np

from ..native.kernels import inline_kernel, kernel, unsigned
from ..postprocessing.normalization import SYMBOL, get_class_table, get_normalization_table
from ..text.characters import ALPHANUMERIC, DIGIT, GRAPHEME_JOINING, IGNORABLE, LETTER, SPACE
from ..text.matching import ROOT, get_child_node
from ..text.packing import PackedStrings

_NON_WORD_CLASSES = SYMBOL | SPACE | DIGIT | GRAPHEME_JOINING
_MAX_UNIT_LENGTH = 3  # in ideographs, as in 20平方米
_COLON, _AT_SIGN = map(ord, ":@")


@inline_kernel
def describe_word(
    normalization_table: np.ndarray,
    class_table: np.ndarray,
    codes: np.ndarray,
    start: int,
    end: int,
) -> tuple[np.uint64, bool]:
    """Return the key of `codes[start:end]`, and whether it is a candidate.

    A candidate has two or more characters. It is not punctuation, a number with or without a
    Chinese unit, a date, a URL or an email address.
    """
    key, word_character_count, all_classes, is_address = ROOT, 0, 0, False
    length = end - start
    for position in range(start, end):
        code = normalization_table[codes[unsigned(position)]]
        classes = class_table[code]
        if classes & IGNORABLE:
            length -= 1
            continue
        key = get_child_node(key, code)
        word_character_count += classes & _NON_WORD_CLASSES == 0
        all_classes |= classes
        is_address |= (code == _COLON) | (code == _AT_SIGN)
    has_letter = all_classes & LETTER != 0
    is_quantity = (all_classes & ALPHANUMERIC == DIGIT) & (word_character_count <= _MAX_UNIT_LENGTH)
    is_quantity &= class_table[codes[unsigned(start)]] & _NON_WORD_CLASSES != 0
    is_candidate = (length > 1) & (word_character_count > 0)
    return key, is_candidate & (not is_quantity) & (not (is_address & has_letter))


def describe_spans(codes: np.ndarray, spans: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the results of `describe_word` as arrays, with an item for each span."""
    results = np.empty(len(spans), np.uint64), np.empty(len(spans), np.bool_)
    arrays = np.array(codes, np.uint32), np.array(spans, np.int64, order="C")
    _describe_spans(get_normalization_table(), get_class_table(), *arrays, *results)
    return results


def compute_word_keys(words: Sequence[str]) -> np.ndarray:
    """Return the key of each of `words`."""
    codes, offsets = PackedStrings.from_strings([*words, " "])  # An empty word reads the next code.
    return describe_spans(codes, np.column_stack([offsets[:-2], offsets[1:-1]]))[0]


@kernel(refcounts=False)
def _describe_spans(
    normalization_table: np.ndarray,
    class_table: np.ndarray,
    codes: np.ndarray,
    spans: np.ndarray,
    keys: np.ndarray,
    is_candidate: np.ndarray,
) -> None:
    for index in range(len(spans)):
        keys[index], is_candidate[index] = describe_word(
            normalization_table, class_table, codes, spans[index, 0], spans[index, 1]
        )
