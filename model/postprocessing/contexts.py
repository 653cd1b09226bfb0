"""The keys of `Conventions.contexts`, one trie of everything that the rules look up."""

import numpy as np

from ..native.kernels import inline_kernel, signed
from ..text.matching import ROOT, get_child_node, look_up_node

# The first item of a key is its type, which says what the other items are.
SYMBOL_KEY = 1  # a symbol's left neighbour, the symbol, and its right neighbour
PREFIX_KEY = 2  # the Chinese characters before the Latin part of a word
SUFFIX_KEY = 3  # the Chinese characters after it
VARIANT_KEY = 4  # a variant, and its left and right neighbours; the value is its replacement
UNIT_KEY = 5  # a unit, its right neighbour, and ANY_CHARACTER; the value is the highest number
LABEL_KEY = 6  # the two characters of a word that precedes identifiers, and ANY_CHARACTER
MIXED_WORD_KEY = 7  # a word with Latin and Chinese characters
# Placeholders for a neighbour in a key. Every other character represents itself.
ANY_CHARACTER, WORD_EDGE, ANY_IDEOGRAPH = range(3)

UNKNOWN_CHARACTER_COST = 140  # in the unit of `Conventions.lexicon`


def build_key(*items: int | str) -> str:
    return "".join(chr(item) if isinstance(item, int) else item for item in items)


@inline_kernel
def look_up_context(
    contexts: np.ndarray, key_type: int, first: int, second: int, third: int
) -> int:
    """Return the value of a key with three items after its type, or ABSENT."""
    node = get_child_node(get_child_node(ROOT, signed(key_type)), signed(first))
    return look_up_node(
        contexts, get_child_node(get_child_node(node, signed(second)), signed(third))
    )[0]
