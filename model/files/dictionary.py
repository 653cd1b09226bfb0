"""Read the entries of a dictionary file, in any supported layout.

Pickles store the path of `Entry`, so this module must not be renamed.
"""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from os import PathLike
from typing import Literal, NamedTuple

from ..errors import FileError
from .decoding import Readable, read_lines
from .dictionary_columns import SAMPLE_SIZE, is_majority, is_number, is_running_text, take_sample
from .dictionary_layout import parse_layout
from .dictionary_lines import COUNT, FORCE_TAG, TAG, Row
from .formats import get_format_suffix

MAX_ENTRY_LENGTH = 200
MAX_ENTRY_COUNT = 10_000_000

Action = Literal["keep", "force", "split"]


class Entry(NamedTuple):
    """A dictionary word and its action: `"keep"`, `"force"` or `"split"`.

    Wherever entries are accepted, a plain string is an entry with the action `"keep"`.
    """

    word: str
    action: Action


class TaggedEntry(NamedTuple):
    """An entry with its frequency (1 if it has none) and its first tag ("" if it has none)."""

    word: str
    action: Action
    frequency: float
    tag: str


# A dictionary argument: the entries, or the path of a dictionary file.
DictionarySource = Iterable[str | Entry] | str | PathLike[str]

_NON_TAGS = {FORCE_TAG, "nan", "inf", "n/a", "null", "none"}  # the others mark a missing value
_THOUSANDS_SEPARATOR = re.compile(r"(?<=\d),(?=\d{3})")
_COMMENT_PREFIXES = ("# ", "##", "// ")
# A shorter list of numbers, such as 985 and 211, can be a list of terms.
_MIN_REJECTED_NUMBER_COUNT = 10
_MAX_PHRASE_LENGTH = 20
_TOO_MANY_ENTRIES_MESSAGE = f"the dictionary has more than {MAX_ENTRY_COUNT:,} entries"


def read_dictionary(path: Readable, encoding: str | None = None) -> list[str | Entry]:
    """Return the entries of a dictionary file, in order.

    The results for several files can be concatenated: the last entry for a word applies.
    """
    return parse_dictionary((line for _, line in read_lines(path, encoding)), str(path))


def read_tagged_dictionary(path: Readable, encoding: str | None = None) -> list[TaggedEntry]:
    """Like `read_dictionary`, but include each entry's frequency and part-of-speech tag."""
    return parse_tagged_dictionary((line for _, line in read_lines(path, encoding)), str(path))


def parse_dictionary(lines: Iterable[str], source_name: str) -> list[str | Entry]:
    """Return the entries in `lines`. `source_name` is the file name, whose suffix is a format."""
    return [
        word if (action := _parse_fields(fields)[0]) == "keep" else Entry(word, action)
        for _, word, fields in _parse_rows(lines, source_name)
    ]


def parse_tagged_dictionary(lines: Iterable[str], source_name: str) -> list[TaggedEntry]:
    """Like `parse_dictionary`, but include each entry's frequency and part-of-speech tag."""
    rows = _parse_rows(lines, source_name)
    return [TaggedEntry(word, *_parse_fields(fields)) for _, word, fields in rows]


def read_word_frequencies(path: Readable) -> Iterator[tuple[str, float, str]]:
    """Yield the word, the frequency and the tag of each entry, except for entries to split."""
    for word, action, frequency, tag in read_tagged_dictionary(path):
        if action != "split":
            yield word, frequency, tag


def _parse_rows(lines: Iterable[str], source_name: str) -> Iterator[Row]:
    content_lines: list[tuple[int, str]] = []
    for line_number, line in enumerate(lines, 1):
        if (text := line.strip()) and not text.startswith(_COMMENT_PREFIXES):
            content_lines.append((line_number, line))
            if len(content_lines) > MAX_ENTRY_COUNT + 1:  # one line may be a header
                raise FileError(source_name, line_number, _TOO_MANY_ENTRIES_MESSAGE)
    rows = parse_layout(source_name, content_lines, get_format_suffix(source_name))
    sample, sample_step = list[Row](), len(content_lines) // SAMPLE_SIZE + 1
    for index, row in enumerate(row for row in rows if row[1]):
        if len(row[1]) > MAX_ENTRY_LENGTH:
            reason = f"an entry is longer than {MAX_ENTRY_LENGTH} characters"
            raise FileError(source_name, row[0], reason)
        if index == MAX_ENTRY_COUNT:
            raise FileError(source_name, row[0], _TOO_MANY_ENTRIES_MESSAGE)
        if index % sample_step == 0:
            sample.append(row)
        yield row
    _require_words(source_name, take_sample(sample))


def _require_words(source_name: str, sample: Sequence[Row]) -> None:
    """Raise `FileError` if most entries are numbers, sentences or markup."""

    def is_invalid(row: Row) -> bool:
        _, word, fields = row
        if is_number(word):
            return len(sample) >= _MIN_REJECTED_NUMBER_COUNT
        # A frequency or a tag shows that a phrase is intended as an entry.
        return is_running_text(word) and not (fields.strip() and len(word) < _MAX_PHRASE_LENGTH)

    if is_majority(is_invalid, sample):
        line_number, word, _ = next(filter(is_invalid, sample))
        reason = (
            f"most entries are numbers, sentences or markup, such as {word!r:.40}: "
            "put one word on each line, or add a header that names the column `word`"
        )
        raise FileError(source_name, line_number, reason)


@lru_cache(maxsize=4096)
def _parse_fields(text: str) -> tuple[Action, float, str]:
    """Return the action, the frequency and the tag that the fields in `text` specify."""
    fields = _THOUSANDS_SEPARATOR.sub("", unicodedata.normalize("NFKC", text)).split()
    frequency = sum([float(field) for field in fields if COUNT.fullmatch(field)] or [1])
    tag = next(
        (field for field in fields if field.lower() not in _NON_TAGS and TAG.fullmatch(field)), ""
    )
    return "split" if not frequency else "force" if FORCE_TAG in fields else "keep", frequency, tag
