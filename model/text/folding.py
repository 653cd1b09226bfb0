"""Folding: a character-by-character normalisation of variants that models treat as equal.

Sentence hashes depend on `get_folding_table`, so its source data is frozen in folding.json. If a
library upgrade changed that data, held-out sentences would move into the training split.
"""

import json
import unicodedata
from functools import cache
from pathlib import Path

import numpy as np

from .characters import CODE_POINT_COUNT, PUNCTUATION, SPACE, get_character_flags
from .packing import SPACE_CODE, decode, encode

_WIDTH_VARIANTS = (*range(0xFE50, 0xFE6C), *range(0xFF01, 0xFFEF))


@cache
def _load_frozen_data() -> dict[str, str]:
    return json.loads(Path(__file__).with_suffix(".json").read_bytes())


def _parse_code_point_ranges(ranges: str) -> list[int]:
    bounds = (hex_range.split("-") for hex_range in ranges.split())
    return [code for first, last in bounds for code in range(int(first, 16), int(last, 16) + 1)]


@cache
def get_simplification_table() -> np.ndarray:
    """Return the table that maps traditional characters to simplified ones."""
    table = np.arange(CODE_POINT_COUNT, dtype=np.uint32)
    table[encode(_load_frozen_data()["traditional"])] = encode(_load_frozen_data()["simplified"])
    return table


def build_script_and_width_table() -> np.ndarray:
    """Return a new table that folds script and width. The caller may modify it."""
    table = get_simplification_table().copy()
    for code in _WIDTH_VARIANTS:
        normalized = unicodedata.normalize("NFKC", chr(code))
        if len(normalized) == 1 and not normalized.isspace():
            table[code] = ord(normalized)
    return table


@cache
def get_folding_table(fold_punctuation: bool = False) -> np.ndarray:
    """Return the table that folds script, width, digits, letters and white space.

    With `fold_punctuation`, it also maps all punctuation to a comma.
    """
    table = build_script_and_width_table()
    table[get_character_flags() & SPACE != 0] = SPACE_CODE
    table[_parse_code_point_ranges(_load_frozen_data()["digits"])] = ord("0")
    table[_parse_code_point_ranges(_load_frozen_data()["letters"])] = ord("a")
    if fold_punctuation:
        table[get_character_flags() & PUNCTUATION != 0] = ord(",")
    return table


def fold_text(text: str) -> str:
    return decode(get_folding_table()[encode(text)])


def simplify_text(text: str) -> str:
    return decode(get_simplification_table()[encode(text)])
