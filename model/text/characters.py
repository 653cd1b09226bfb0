"""The character classes of every code point, as one table of bit flags."""

from functools import cache

import numpy as np
import regex

from .packing import decode

CODE_POINT_COUNT = 0x110000

SPACE = 1
PUNCTUATION = 2
DIGIT = 4
LETTER = 8  # Latin, Greek or Cyrillic, the alphabets that occur in Chinese text
GRAPHEME_JOINING = 16  # can form one grapheme cluster with an adjacent character
SENTENCE_FINAL = 32
CLOSING = 64  # a closing bracket or quotation mark, which belongs to the preceding sentence
IGNORABLE = 128  # normally invisible: a soft hyphen, a zero-width space, a variation selector
ALPHANUMERIC = DIGIT | LETTER

IGNORABLE_PATTERN = r"\p{Default_Ignorable_Code_Point}"
_PATTERNS_BY_FLAG = {
    SPACE: r"[\s\x1c-\x1f]",  # the same set as str.isspace
    PUNCTUATION: r"\p{P}",
    DIGIT: r"\p{Nd}",
    LETTER: r"[\p{L}&&[\p{Latin}\p{Greek}\p{Cyrillic}]]",
    GRAPHEME_JOINING: r"[\p{GCB=Extend}\p{GCB=ZWJ}\p{GCB=SpacingMark}\p{GCB=Prepend}"
    r"\p{GCB=Regional_Indicator}\p{GCB=L}\p{GCB=V}\p{GCB=T}]",
    SENTENCE_FINAL: "[。！？!?｡]",
    CLOSING: r"[\p{Pe}\p{Pf}]",
    IGNORABLE: IGNORABLE_PATTERN,
}
# The other ranges contain only ideographs and private-use characters. Scanning them slows start-up.
_SCANNED_RANGES = ((0, 0x3400), (0x4DC0, 0x4E00), (0xA000, 0x20000), (0xE0000, 0xE1000))


@cache
def _decode_scanned_ranges() -> list[tuple[int, str]]:
    """Return the first code point and the characters of each range in _SCANNED_RANGES."""
    return [
        (start, decode(np.arange(start, end, dtype=np.uint32))) for start, end in _SCANNED_RANGES
    ]


def find_code_points(pattern: str) -> np.ndarray:
    """Return the code points, except ideographs, that match the one-character regex `pattern`."""
    runs = [
        np.arange(first_code + match.start(), first_code + match.end())
        for first_code, characters in _decode_scanned_ranges()
        for match in regex.finditer(pattern + "+", characters, regex.V1)
    ]
    return np.concatenate(runs)


@cache
def get_character_flags() -> np.ndarray:
    flags = np.zeros(CODE_POINT_COUNT, np.uint8)
    for flag, pattern in _PATTERNS_BY_FLAG.items():
        flags[find_code_points(pattern)] |= flag
    return flags
