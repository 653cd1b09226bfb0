"""The default layout of a dictionary: an entry, followed by frequencies and tags in any order.

This covers jieba (`word count tag`), and HanLP and ansj (`word tag count ...`).
"""

import re
from collections.abc import Iterator

# A line number, a word, and the word's frequencies and tags, separated by spaces.
Row = tuple[int | None, str, str]

FORCE_TAG = "force"
COUNT = re.compile(r"\d+(\.\d*)?(e[-+]?\d+)?", re.ASCII | re.IGNORECASE)
TAG = re.compile(r"[A-Za-z][\w.:/-]*", re.ASCII)
# After Latin text, any word may belong to the entry (`ice tea`), so only these count as tags there.
KNOWN_TAG = re.compile(
    "[a-z]|[a-z]g|ad|an|df|eng|mq|n[nrst][a-z]?|nrfg|nw|nx|nz|rr|rz|u[djlvz]|v[dinq]|xc"
    f"|N[NRT]|V[AV]|JJ|FW|PROPN|NOUN|VERB|ADJ|PER|LOC|ORG|userDefine|{FORCE_TAG}"
)
HAN_RANGES = r"\u3400-\u9fff\U00020000-\U0003ffff"
CHINESE = re.compile(f"[{HAN_RANGES}]")
_LATIN_END = re.compile(r"[A-Za-z0-9+#.\u00c0-\u052f]$")
# A fast path for the form of most lines in a large dictionary: `云计算 5 n`.
_SIMPLE_LINE = re.compile(r"([^\s,;、；]*[\u3400-\u9fff])((?: [\d.]+)?(?: [a-z]{1,4})?)\r?")
_CHINESE_LIST = re.compile(
    f"[^\\s,;、；]*[{HAN_RANGES}](?:[,;、；] ?[{HAN_RANGES}][^\\s,;、；]*)+[,;、；]?"
)
_LIST_SEPARATOR = re.compile("[,;、；]")
_QUOTED_WORD = re.compile(r"""\s*(["'])([^"']+)\1,?\s*""")
_COMMA = re.compile("[,;]")
_NUMBER_WITH_COMMA = re.compile(r"[^,]*\d,\d{3}(?!\d)")
_MAX_PARTS_WITH_HEAD_ENTRY = 3
_MAX_FIELDS = 40


def parse_line(line_number: int, line: str) -> Iterator[Row]:
    """Yield the entries of a line in the default layout."""
    if match := _SIMPLE_LINE.fullmatch(line):
        yield line_number, match[1], match[2]
    elif match := _QUOTED_WORD.fullmatch(line):
        yield line_number, match[2], ""
    elif _CHINESE_LIST.fullmatch(line.strip()):
        yield from ((line_number, word.strip(), "") for word in _LIST_SEPARATOR.split(line))
    else:
        word, fields = split_fields(line)
        yield line_number, word, " ".join(fields)
        # 华为 Mate is one name, but in 青禾电力 Company only the first part is. Both are entries.
        parts = word.split()
        is_plain_entry = "\t" not in line and not {"0", FORCE_TAG} & set(fields)
        if is_plain_entry and 1 < len(parts) <= _MAX_PARTS_WITH_HEAD_ENTRY:
            yield from [] if _is_latin(parts[0]) else [(line_number, parts[0], "")]


def split_fields(line: str) -> tuple[str, list[str]]:
    """Return the entry of `line`, and the frequencies and tags that follow it."""
    word, tab, remainder = line.lstrip().partition("\t")
    if tab:  # A tab always ends the word, so a word can end in a number: `iPhone 15<tab>`.
        return " ".join(word.split()), remainder.split()
    return _split_at_commas(line) or _split_at_spaces(line)


def is_field(text: str) -> bool:
    return bool(COUNT.fullmatch(text) or TAG.fullmatch(text))


def _is_latin(text: str) -> bool:
    return bool(_LATIN_END.search(text)) or not CHINESE.search(text)


def _split_at_commas(line: str) -> tuple[str, list[str]] | None:
    word, *cells = (" ".join(cell.split()) for cell in _COMMA.split(line))
    fields = [cell for cell in cells if cell]
    if not (word and fields and all(map(is_field, fields))) or _NUMBER_WITH_COMMA.match(line):
        return None
    is_phrase = _is_latin(word) and not any(
        COUNT.fullmatch(field) or KNOWN_TAG.fullmatch(field) for field in fields
    )
    return None if is_phrase else (word, fields)


def _split_at_spaces(line: str) -> tuple[str, list[str]]:
    parts = line.split()
    word_end = len(parts)
    while word_end > 1 and is_field(parts[word_end - 1]) and len(parts) - word_end < _MAX_FIELDS:
        word_end -= 1
    while word_end < len(parts) and not _is_field_sequence(parts[word_end - 1], parts[word_end:]):
        word_end += 1
    return " ".join(parts[:word_end]), parts[word_end:]


def _is_field_sequence(previous_part: str, fields: list[str]) -> bool:
    """Return whether `fields`, which end a line, are counts and tags and not part of the word."""
    field_types = "".join("c" if COUNT.fullmatch(field) else "t" for field in fields)
    if field_types[0] == "c":
        return field_types in ("c", "ct") or (field_types == "ctt" and fields[-1] == FORCE_TAG)
    if _is_latin(previous_part) and not KNOWN_TAG.fullmatch(fields[0]):
        return False
    is_name = fields[0].istitle() and len(fields[0]) > 2
    is_tagged = re.fullmatch("t|(tc)+t?", field_types) or fields[1:] == [FORCE_TAG]
    return bool(is_tagged) and not is_name
