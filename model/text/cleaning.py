"""Cleaning: replace look-alike characters, and remove invisible ones.

Text from PDFs and web pages has both, and a reader sees neither. Unlike folding, cleaning is not
frozen, so a sentence's hash is computed before it.
"""

import unicodedata
from collections.abc import Mapping
from functools import cache

import numpy as np
import regex

from .characters import (
    CODE_POINT_COUNT,
    GRAPHEME_JOINING,
    IGNORABLE,
    IGNORABLE_PATTERN,
    get_character_flags,
)
from .packing import decode, encode

# The separators in transliterated names. The first is the standard one.
NAME_DOTS = "·•・･‧∙⋅\u0387\u2e31"
ZERO_WIDTH_JOINER = 0x200D
# A zero-width joiner before a character in these ranges is part of an emoji, and is not removed.
EMOJI_RANGES = ((0x2100, 0x2BFF), (0x1F000, 0x1FAFF))

# Kangxi radicals and the two blocks of compatibility ideographs, which NFKC maps.
_DECOMPOSABLE_RANGES = (range(0x2F00, 0x2FD6), range(0xF900, 0xFADA), range(0x2F800, 0x2FA1E))
_RADICALS_SUPPLEMENT_START = 0x2E80
# For each character of that block, Unicode's Equivalent_Unified_Ideograph, or else itself.
_RADICALS_SUPPLEMENT_EQUIVALENTS = (
    "⺀厂乛乚乙亻冂𠘨刀刂卜㔾小小兀尣尢𡯂巳幺彑彐忄心扌攵\u2e9a旡日月歺母民氵氺灬爫爫丬"
    "牛犭王𤴔目示礻𥫗糹纟罓罒㓁冗𦉫羊𦍌𦍋耂肀聿肉𦥑艹艹艹虎衤覀西见角𧢲讠贝𧾷车辶辶"
    "辶邑钅長镸长门𨸏阝雨青韦页风飞食𩙿飠饣𩠐马骨鬼鱼鸟卤麦黄黾斉齐歯齿竜龙龜亀龟"
)
_KANGXI_BLUE = "\u2fad"  # NFKC gives 靑, but fonts draw it as 青.


@cache
def get_lookalike_pairs() -> tuple[np.ndarray, np.ndarray]:
    """Return the code points of the look-alikes, and those of the characters that they resemble."""
    replacements = {
        chr(code): unicodedata.normalize("NFKC", chr(code))
        for codes in _DECOMPOSABLE_RANGES
        for code in codes
    }
    for code, equivalent in enumerate(_RADICALS_SUPPLEMENT_EQUIVALENTS, _RADICALS_SUPPLEMENT_START):
        replacements[chr(code)] = equivalent
    replacements |= dict.fromkeys(NAME_DOTS, NAME_DOTS[0]) | {_KANGXI_BLUE: "青"}
    sources, targets = encode("".join(replacements)), encode("".join(replacements.values()))
    return sources[sources != targets], targets[sources != targets]


@cache
def get_lookalike_table() -> np.ndarray:
    """Map each code point to the character that it resembles, or else to itself."""
    table = np.arange(CODE_POINT_COUNT, dtype=np.uint32)
    sources, targets = get_lookalike_pairs()
    table[sources] = targets
    return table


@cache
def _compile_invisible_pattern() -> regex.Pattern[str]:
    emoji = "".join(f"{chr(first)}-{chr(last)}" for first, last in EMOJI_RANGES)
    return regex.compile(rf"{IGNORABLE_PATTERN}(?!(?<={chr(ZERO_WIDTH_JOINER)})[{emoji}])")


def remove_invisible(text: str) -> str:
    """Remove soft hyphens, zero-width characters, variation selectors and direction marks."""
    return _compile_invisible_pattern().sub("", text)


def remove_invisible_from_keys(mapping: Mapping[str, str]) -> Mapping[str, str]:
    """Omit the keys that become blank. Among keys that become equal, the last one applies."""
    if not has_ignorable(encode("".join(mapping))):
        return mapping
    result: dict[str, str] = {}
    for key, value in mapping.items():
        if visible_key := remove_invisible(key).strip():
            result.pop(visible_key, None)
            result[visible_key] = value
    return result


def has_ignorable(codes: np.ndarray) -> bool:
    """Return False if `remove_invisible` would remove nothing. This test is much faster."""
    return bool(np.bitwise_or.reduce(get_character_flags().take(codes)) & IGNORABLE)


def clean_text(text: str) -> str:
    return decode(get_lookalike_table()[encode(remove_invisible(text))])


def find_visible_spans(text: str) -> np.ndarray:
    """Return the start and the end in `text` of each character of `remove_invisible(text)`.

    A span includes the removed characters that belong to its grapheme, such as variation selectors.
    """
    is_visible = np.ones(len(text), np.bool_)
    is_visible[[match.start() for match in _compile_invisible_pattern().finditer(text)]] = False
    is_start = is_visible | (get_character_flags()[encode(text)] & GRAPHEME_JOINING == 0)
    starts, bounds = np.flatnonzero(is_visible), np.flatnonzero(np.r_[is_start, True])
    return np.column_stack([starts, bounds[bounds.searchsorted(starts, "right")]])
