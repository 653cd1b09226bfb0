"""Character classes, and the normal form in which the rules and dictionaries compare text."""

from functools import cache

import numpy as np

from ..text.characters import (
    CODE_POINT_COUNT,
    DIGIT,
    GRAPHEME_JOINING,
    IGNORABLE,
    LETTER,
    SPACE,
    find_code_points,
    get_character_flags,
)
from ..text.cleaning import get_lookalike_pairs
from ..text.folding import build_script_and_width_table
from ..text.packing import SPACE_CODE, decode, encode

CODE_POINT_BITS = 21
SUPPLEMENTARY_PRIVATE_USE_START = 0xF0000
_IDEOGRAPHIC_SPACE, _NO_BREAK_SPACE = 0x3000, 0xA0

# Class flags, in addition to SPACE, DIGIT, LETTER, GRAPHEME_JOINING and IGNORABLE.
SYMBOL = 2  # punctuation, a symbol, an emoji or an invisible character
OTHER_SCRIPT = 32  # a letter of kana, Hangul, Thai or a similar script
UNSEEN = 64  # has OTHER_SCRIPT, and occurs in no training word
VARIANT = 256  # may represent another character or a digit, depending on its neighbours
NO_PATTERN = 512  # begins no date, time or identifier, because the training text splits those
PREPEND = 1024  # forms a grapheme with the next character
# These are set per position, not per code point.
IN_GRAPHEME = 2048  # continues a grapheme or a Chinese numeral
DETACHED = 4096  # begins a token, unless a rule protects the gap before it

# ○ is a numeral in 二○○一年. The keycap U+20E3 turns its digit into an emoji.
_SYMBOL_PATTERN = (
    r"[[[\p{P}\p{S}\p{No}\p{Cc}\p{Cf}\p{Co}\p{Extended_Pictographic}]"
    r"--[\s\x1c-\x1f○²³¹⁰-₉\p{GCB=Extend}\p{GCB=ZWJ}]]\u20e3]"
)
_SUPERSCRIPT_AND_SUBSCRIPT_PATTERN = "[²³¹⁰⁴-⁹₀-₉]"  # They join the previous character: m², H₂O.
_OTHER_SCRIPT_PATTERN = r"[\p{L}--[\p{Han}\p{Latin}\p{Greek}\p{Cyrillic}]]"

# Each key is a variant that Taiwan and Hong Kong write, followed by the mainland's character.
# OpenCC does not convert these variants, mostly because they are also simplified characters.
# Each value lists the exceptions: the words in which the mainland writes the variant too.
VARIANTS = {
    "著着": "著名 著作 著称 著述 著录 著者 著有 著《 显著 名著 专著 卓著 论著 原著 土著 巨著 编著 "
    "撰著 昭著 遗著 拙著 译著 所著 新著 知著",
    "瞭了": "瞭望",
    "藉借": "狼藉 慰藉 蕴藉",
    **dict.fromkeys(["妳你", "牠它", "祂他", "衞卫", "敍叙", "枱台", "簷檐", "甦苏", "揹背"], ""),
    **dict.fromkeys(["暱昵", "姪侄", "菓果", "伕夫"], ""),
}
# These variants represent the mainland's character only in the listed words.
WORD_SPECIFIC_VARIANTS = {
    "覆复": "答覆 反覆 回覆 批覆 函覆 重覆 覆核 覆信 覆议 覆查 覆审 覆函 覆电",
    "彷仿": "彷佛",
    "甚什": "甚么",
    "俱具": "家俱",
    "畫划": "计画 规画 企画 策画",
}


@cache
def get_class_table() -> np.ndarray:
    """Return the class flags of each code point, except those that depend on a model."""
    shared_flags = SPACE | DIGIT | LETTER | GRAPHEME_JOINING | IGNORABLE
    classes = (get_character_flags() & shared_flags).astype(np.uint16)
    classes[find_code_points(_SYMBOL_PATTERN)] |= SYMBOL
    classes[find_code_points(_OTHER_SCRIPT_PATTERN)] |= OTHER_SCRIPT
    classes[find_code_points(r"\p{GCB=Prepend}")] |= PREPEND
    classes[find_code_points(_SUPERSCRIPT_AND_SUBSCRIPT_PATTERN)] |= GRAPHEME_JOINING
    classes[SUPPLEMENTARY_PRIVATE_USE_START:CODE_POINT_COUNT] |= SYMBOL
    lookalikes, originals = get_lookalike_pairs()
    classes[lookalikes] = classes[originals]
    return classes


@cache
def get_normalization_table() -> np.ndarray:
    """Map each code point to its form with case, width, script and look-alikes folded.

    Unlike the models' folding table, it keeps different digits and letters distinct.
    """
    table = build_script_and_width_table()
    letters = np.flatnonzero(get_character_flags() & LETTER)
    table[letters] = [ord(letter.lower()[0]) for letter in decode(table[letters])]
    for variant, standard in map(tuple, VARIANTS):
        table[ord(variant)] = ord(standard)
    table[[_IDEOGRAPHIC_SPACE, _NO_BREAK_SPACE]] = SPACE_CODE
    lookalikes, originals = get_lookalike_pairs()
    table[lookalikes] = table[originals]
    return table


def normalize_text(text: str) -> str:
    return decode(get_normalization_table()[encode(text)])
