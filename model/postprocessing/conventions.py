"""The conventions of a corpus's segmentation standard, derived from a model's training words.

A model is unreliable on a symbol that is rare in its training text, so it receives a frequent
symbol of the same category instead. It may keep a symbol or Latin letters inside a Chinese word
only in the contexts that the training words show.
"""

import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
import regex

from ..native.arrays import copy_to_huge_pages
from ..native.kernels import inline_kernel
from ..text.characters import ALPHANUMERIC, DIGIT, LETTER, SPACE
from ..text.cleaning import NAME_DOTS, get_lookalike_pairs
from ..text.folding import simplify_text
from ..text.matching import Trie
from ..text.packing import PackedStrings, decode, encode
from .contexts import (
    ANY_CHARACTER,
    ANY_IDEOGRAPH,
    PREFIX_KEY,
    SUFFIX_KEY,
    SYMBOL_KEY,
    VARIANT_KEY,
    WORD_EDGE,
    build_key,
)
from .mixed_words import generate_mixed_word_keys
from .normalization import (
    CODE_POINT_BITS,
    NO_PATTERN,
    OTHER_SCRIPT,
    SUPPLEMENTARY_PRIVATE_USE_START,
    SYMBOL,
    UNSEEN,
    VARIANT,
    VARIANTS,
    WORD_SPECIFIC_VARIANTS,
    get_class_table,
    get_normalization_table,
    normalize_text,
)
from .numbers import NUMERAL_TRIGGERS, generate_number_keys

ANY_DIGIT, ANY_LETTER, SINGLE_LETTER = map(ord, "0aA")

_FREQUENT_WORD_COUNT = 2000
# A symbol may join any ideographs if it joins some in more than one of this many training words.
_WORDS_PER_GENERAL_CONTEXT = 2000
# By Zipf's law, -log P(word) = log(rank + _ZIPF_RANK_OFFSET) + a constant.
_COST_UNITS_PER_NAT, _ZIPF_RANK_OFFSET, _ZIPF_BASE_COST = 10, 10, 20
_FULL_WIDTH_ALPHANUMERICS = slice(0xFF10, 0xFF5B)
_SUPPLEMENTARY_IDEOGRAPHS_START = 0x20000
_PRIVATE_USE_START, _COMPATIBILITY_BLOCK_START, _BASIC_PLANE_END = 0xE000, 0xF000, 0x10000
_BRACKET_ROLES = {"Ps": "opening", "Pi": "opening", "Pe": "closing", "Pf": "closing"}


class Conventions(NamedTuple):
    # By code point: the code point that the model receives, with the class flags above it.
    character_table: np.ndarray
    contexts: Trie
    lexicon: Trie  # each normalised training word's cost: -log P(word), in tenths of a nat
    has_large_lexicon: bool  # whether a word's absence from `lexicon` is informative


def derive_conventions(words: Sequence[str]) -> Conventions:
    """Derive the conventions from the training `words`, which are sorted most frequent first."""
    # Reversed, so that the trie keeps the cost of a word's most frequent spelling.
    reversed_words = PackedStrings.from_strings(words[::-1])
    normalization = get_normalization_table()
    normalized_words = PackedStrings(normalization[reversed_words.codes], reversed_words.offsets)
    base_classes = get_class_table()
    classes = base_classes.astype(np.uint32)

    # A mixed word contains a symbol or a letter.
    positions = np.flatnonzero(base_classes[reversed_words.codes] & (SYMBOL | LETTER))
    ranks = len(words) - np.searchsorted(reversed_words.offsets, positions, "right")
    mixed_words = {rank: words[rank] for rank in np.unique(ranks).tolist()}
    substitutions = _build_symbol_substitutions(
        [word for rank, word in mixed_words.items() if rank < _FREQUENT_WORD_COUNT or len(word) > 1]
    )
    joined_words = "\n".join(words)
    _substitute_lookalikes(substitutions, joined_words)
    other_script = np.flatnonzero(base_classes & OTHER_SCRIPT)
    is_seen = np.isin(normalization[other_script], normalized_words.codes, kind="table")
    classes[other_script[~is_seen]] |= UNSEEN

    contexts = dict(_generate_variant_keys(simplify_text(joined_words)))
    classes[[ord(key[1]) for key in contexts]] |= VARIANT
    classes[encode(NUMERAL_TRIGGERS)] |= VARIANT
    contexts |= generate_number_keys(normalize_text(joined_words))
    contexts |= dict.fromkeys(generate_mixed_word_keys(), 0)
    lines = normalize_text("\n".join(word for word in mixed_words.values() if len(word) > 1))
    lines = f"\n\n{lines}\n\n"  # A symbol's context extends two characters to each side.
    count_threshold = len(words) // _WORDS_PER_GENERAL_CONTEXT
    contexts |= dict.fromkeys(_generate_symbol_keys(lines, count_threshold), 0)
    contexts |= dict.fromkeys(_generate_affix_keys(lines), 0)
    if {"－", "．"} <= set(words[:_FREQUENT_WORD_COUNT]):  # as in ２００７ － ０６ － １３
        classes[_FULL_WIDTH_ALPHANUMERICS] |= NO_PATTERN

    log_ranks = np.log(np.arange(len(words)) + _ZIPF_RANK_OFFSET)
    costs = (_COST_UNITS_PER_NAT * log_ranks + _ZIPF_BASE_COST).astype(np.int64)
    lexicon = Trie(normalized_words, costs[::-1])
    character_table, lexicon.nodes = copy_to_huge_pages(
        {"characters": classes << CODE_POINT_BITS | substitutions, "lexicon": lexicon.nodes}
    ).values()
    return Conventions(
        character_table,
        Trie(PackedStrings.from_strings(list(contexts)), np.array(list(contexts.values()))),
        lexicon,
        len(words) >= _FREQUENT_WORD_COUNT,
    )


def _build_symbol_substitutions(words: list[str]) -> np.ndarray:
    """Map each code point to itself, except for the symbols that `words` lack.

    Those map to the most frequent symbol with the same role: opening, closing or neither.
    """
    classes = get_class_table()
    substitutions = np.arange(len(classes), dtype=np.uint32)
    fallbacks: dict[str | None, int] = {}
    for word in words:
        if len(word) == 1 and classes[ord(word)] & SYMBOL:
            fallbacks.setdefault(_BRACKET_ROLES.get(unicodedata.category(word)), ord(word))
    if not fallbacks:
        return substitutions
    default = fallbacks.get(None, next(iter(fallbacks.values())))
    symbols = np.flatnonzero(classes[:_SUPPLEMENTARY_IDEOGRAPHS_START] & SYMBOL)
    known_codes = encode("".join(set(normalize_text("".join(words)))))
    unknown = symbols[~np.isin(get_normalization_table()[symbols], known_codes)]
    substitutions[unknown] = substitutions[SUPPLEMENTARY_PRIVATE_USE_START:] = default
    # Only these two ranges contain brackets and quotation marks.
    may_have_role = (unknown < _PRIVATE_USE_START) | (
        (unknown >= _COMPATIBILITY_BLOCK_START) & (unknown < _BASIC_PLANE_END)
    )
    for code in unknown[may_have_role].tolist():
        role = _BRACKET_ROLES.get(unicodedata.category(chr(code)))
        substitutions[code] = fallbacks.get(role, default)
    return substitutions


def _substitute_lookalikes(substitutions: np.ndarray, joined_words: str) -> None:
    """Give each look-alike the substitution of the character that it resembles.

    A model from before text was cleaned may know another name dot than the standard one.
    """
    known_dot = substitutions[ord(max(NAME_DOTS, key=joined_words.count))]
    lookalikes, originals = get_lookalike_pairs()
    substitutions[lookalikes] = substitutions[originals]
    substitutions[encode(NAME_DOTS)] = known_dot


def _generate_variant_keys(joined_words: str) -> Iterator[tuple[str, int]]:
    """Replace each variant by the mainland's character if `joined_words` use that more often."""

    def build_word_key(variant: str, word: str) -> str:
        first, second = map(normalize_text, word)
        if first == normalize_text(variant):
            return build_key(VARIANT_KEY, variant, ANY_CHARACTER, second)
        return build_key(VARIANT_KEY, variant, first, ANY_CHARACTER)

    for pair, exceptions in VARIANTS.items():
        variant, standard = pair[0], pair[1]
        if joined_words.count(standard) > joined_words.count(variant):
            yield build_key(VARIANT_KEY, variant, ANY_CHARACTER, ANY_CHARACTER), ord(standard)
            for word in exceptions.split():
                yield build_word_key(variant, word), ord(variant)
    for pair, words in WORD_SPECIFIC_VARIANTS.items():
        variant, standard = pair[0], pair[1]
        for word in words.split():
            standard_word = word.replace(simplify_text(variant), standard)
            if joined_words.count(standard_word) > joined_words.count(word):
                yield build_word_key(variant, word), ord(standard)


def _generate_symbol_keys(lines: str, count_threshold: int) -> Iterator[str]:
    """Yield the symbols' exact contexts, and the general ones with counts above the threshold."""
    codes = encode(lines)
    classes = get_class_table()[codes]
    positions = np.flatnonzero(classes & SYMBOL)

    def get_neighbors(step: int) -> Iterator[tuple[int, int, int]]:
        columns = codes[positions + step], classes[positions + step], classes[positions + 2 * step]
        return zip(*(column.tolist() for column in columns), strict=True)

    occurrences = zip(get_neighbors(-1), codes[positions].tolist(), get_neighbors(1), strict=True)
    general_counts = Counter[str]()
    for (left_neighbor, symbol, right_neighbor), count in Counter(occurrences).items():
        left, general_left = encode_neighbor.py_func(*left_neighbor)
        right, general_right = encode_neighbor.py_func(*right_neighbor)
        general_counts[build_key(SYMBOL_KEY, general_left, symbol, general_right)] += count
        yield build_key(SYMBOL_KEY, left, symbol, right)
        # Between letters, word length is irrelevant, except for a period, which may end a sentence.
        if {left, right} <= {ANY_LETTER, SINGLE_LETTER} and symbol != ord("."):
            for left, right in product((ANY_LETTER, SINGLE_LETTER), repeat=2):
                yield build_key(SYMBOL_KEY, left, symbol, right)
    yield from (key for key, count in general_counts.items() if count > count_threshold)


def _generate_affix_keys(lines: str) -> Iterator[str]:
    """Yield the Chinese characters that precede or follow Latin letters inside a word."""
    classes = get_class_table()[encode(lines)]
    conditions = [classes & LETTER > 0, classes & DIGIT > 0, classes & (SYMBOL | SPACE) > 0]
    # One character per code point: L for a letter, d for a digit, - for a separator, C for Chinese.
    shape = decode(np.select(conditions, list(encode("Ld-")), encode("C")))
    for key_type, pattern in ((PREFIX_KEY, "(?<!C)C++(?=d*L)"), (SUFFIX_KEY, r"Ld*+\KC+")):
        for match in regex.finditer(pattern, shape):
            yield build_key(key_type, lines[match.start() : match.end()])


@inline_kernel
def encode_neighbor(code: int, code_classes: int, outer_classes: int) -> tuple[int, int]:
    """Return a symbol's neighbour as an item of an exact and of a general SYMBOL_KEY.

    `outer_classes` are those of the next character away from the symbol.
    """
    if code_classes & SPACE:
        return WORD_EDGE, WORD_EDGE
    if code_classes & DIGIT:
        code = ANY_DIGIT
    elif code_classes & LETTER:
        code = ANY_LETTER if outer_classes & ALPHANUMERIC else SINGLE_LETTER
    return code, code if code_classes & (ALPHANUMERIC | SYMBOL) else ANY_IDEOGRAPH
