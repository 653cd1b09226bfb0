"""Decide which columns of a dictionary's table contain the words, frequencies and tags."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise, zip_longest
from typing import NamedTuple

from ..errors import FileError
from .clauses import count_function_words
from .dictionary_lines import CHINESE, COUNT, FORCE_TAG, HAN_RANGES, KNOWN_TAG, Row

Cells = Sequence[str]

# Header names of the word column, in order of precedence.
_WORD_NAMES = (
    re.compile(
        "(key)?words?|terms?|entry|entries|tokens?|phrases?"
        "|[词詞][语語条條汇彙组組]?|[单單][词詞]|[关關][键鍵][词詞字]|[术術][语語]",
        re.IGNORECASE,
    ),
    re.compile("name|text|名[称稱]", re.IGNORECASE),
)
_FREQUENCY_NAME = re.compile("freq(uency)?|counts?|[词詞][频頻]|[频頻][率次数數]|次[数數]", re.I)
_TAG_NAME = re.compile("tags?|u?pos|xpos|flag|nature|action|[词詞]性", re.IGNORECASE)
_NUMBER = re.compile(r"[-+]?\d[\d.,]*(e[-+]?\d+)?%?", re.IGNORECASE)
_ID = re.compile(r"\d+|[A-Za-z_-]+\d{2}[\w-]*|[0-9a-f-]{8,}", re.ASCII)
_LOWER_CASE = re.compile(r"[a-z\u00e0-\u01dc][a-z\u00e0-\u01dc\d':\s]*")  # pinyin, codes and tags
_TAG = re.compile(r"[A-Za-z][A-Za-z_-]*\d?")
_SENTENCE_OR_SYNTAX = re.compile(
    rf"[{HAN_RANGES}].?[。！？]|[{HAN_RANGES}，]{{30}}"
    rf"|([{HAN_RANGES}](/\w+)? [{HAN_RANGES}].*){{2}}"
    r"""|</\w+>|<\w+ \w+=|["'] ?[:,] ?["'\[{\d]|^["'].*["'],$"""
)
SAMPLE_SIZE = 1000
_MAX_INSPECTED_LENGTH = 200
_MIN_CLAUSE_LENGTH = 7
_MIN_CHINESE_FRACTION = 0.25
# A column of categories has at most this many distinct values for each distinct word.
_MAX_CATEGORY_RATIO = 0.7
_MIN_RELIABLE_ROW_COUNT = 3
_MAX_CATEGORY_COUNT = 10  # in a table that is too short for its categories to repeat


class Columns(NamedTuple):
    """The indices of a table's word column, and of its columns of frequencies and tags."""

    word: int
    fields: list[int]


def is_running_text(text: str) -> bool:
    """Return whether `text` is a sentence, a clause or markup, and therefore not a word."""
    text = text[:_MAX_INSPECTED_LENGTH]
    is_clause = len(text) >= _MIN_CLAUSE_LENGTH and count_function_words(text) > 1
    return is_clause or bool(_SENTENCE_OR_SYNTAX.search(text))


def is_number(text: str) -> bool:
    return bool(_NUMBER.fullmatch(text))


def is_majority[T](predicate: Callable[[T], object], values: Sequence[T]) -> bool:
    return 2 * sum(map(bool, map(predicate, values))) > len(values)


def find_named_columns(header: Cells) -> Columns | None:
    """Return the columns that `header` names, or `None` if it is not a header of a word column."""
    if any(is_number(cell) or KNOWN_TAG.fullmatch(cell) for cell in header):
        return None
    word_indices = [
        index for name in _WORD_NAMES for index, cell in enumerate(header) if name.fullmatch(cell)
    ]
    field_indices = [
        index
        for index, cell in enumerate(header)
        if _FREQUENCY_NAME.fullmatch(cell) or _TAG_NAME.fullmatch(cell)
    ]
    return Columns(word_indices[0], field_indices) if word_indices else None


def has_unnamed_header(rows: Sequence[Cells]) -> bool:
    """Return whether the first of `rows` is the only one that does not start with an id."""
    has_id = [bool(_ID.fullmatch(cells[0])) for cells in rows if cells]
    return len(has_id) > 1 and not has_id[0] and all(has_id[1:])


def to_columns(rows: Sequence[Cells]) -> list[list[str]]:
    """Return the non-empty values of each column."""
    return [list(filter(None, column)) for column in zip_longest(*rows)]


def find_word_columns(columns: Sequence[Cells]) -> list[int]:
    """Return the indices of the columns that could contain the words, judged by their values."""
    chinese_indices = [index for index, values in enumerate(columns) if is_chinese_column(values)]
    indices = [i for i in chinese_indices if not is_majority(is_running_text, columns[i])]
    indices = indices or chinese_indices[:1]
    max_distinct_count = max((len(set(columns[index])) for index in indices), default=0)
    indices = [
        index
        for index in indices
        if len(set(columns[index])) > _MAX_CATEGORY_RATIO * max_distinct_count
    ]
    for index, values in enumerate(columns[: min(chinese_indices, default=None)]):
        if not values or is_majority(is_number, values):
            continue
        if len(set(values)) > 2 * max_distinct_count + 1 or not indices:
            return [index]  # Latin words, and any Chinese column contains their categories.
        if not is_attribute_column(values):
            return [index, *indices]
    return indices


def is_chinese_column(values: Cells) -> bool:
    return sum(map(bool, map(CHINESE.search, values))) > _MIN_CHINESE_FRACTION * len(values)


def is_attribute_column(values: Cells) -> bool:
    """Return whether `values` are numbers, ids, pinyin, tags, symbols or categories."""
    return len(set(values)) <= _MAX_CATEGORY_RATIO * len(values) or is_majority(
        lambda value: (
            is_number(value)
            or any(pattern.fullmatch(value) for pattern in (_ID, _LOWER_CASE, KNOWN_TAG))
            or not any(map(str.isalnum, value))
        ),
        values,
    )


def infer_columns(source_name: str, line_number: int | None, rows: Sequence[Cells]) -> Columns:
    """Return the columns of a table without a header. Raise `FileError` if they are ambiguous."""
    columns = to_columns(rows)
    first, *others = find_word_columns(columns) or [0]
    # Of two Chinese columns, the first has the words unless it could be a column of categories.
    if others and not (
        len(others) == 1
        and is_chinese_column(columns[first])
        and (
            len(columns[first]) > _MAX_CATEGORY_COUNT
            or _get_mean_length(columns[first]) > _get_mean_length(columns[others[0]])
        )
    ):
        reason = (
            f"the words could be in column {first + 1} ({columns[first][0]!r:.20}) or column "
            f"{others[0] + 1} ({columns[others[0]][0]!r:.20}): add a header that names one `word`"
        )
        raise FileError(source_name, line_number, reason)
    return select_fields(columns, first)


def select_fields(columns: Sequence[Cells], word_index: int) -> Columns:
    """Return `word_index` with the later columns that contain frequencies or tags."""
    later_indices = range(word_index + 1, len(columns))
    return Columns(word_index, [i for i in later_indices if _is_field_column(columns[i])])


def _get_mean_length(values: Cells) -> float:
    return sum(map(len, values)) / len(values)


def _is_field_column(values: Cells) -> bool:
    is_reliable = len(values) >= _MIN_RELIABLE_ROW_COUNT
    if is_reliable and all(value.isdecimal() and len(value) < 20 for value in values):
        # Row numbers are not frequencies, so the word with the number 0 must not be split.
        steps = {int(second) - int(first) for first, second in pairwise(values)}
        return len(steps) > 1 or min(steps) <= 0
    if FORCE_TAG in values or is_majority(
        lambda value: all(COUNT.fullmatch(x) or KNOWN_TAG.fullmatch(x) for x in value.split()),
        values,
    ):
        return True
    # Unlike pinyin and translations, the tags of another tag set repeat.
    is_repeated = not is_reliable or len(set(values)) < len(values)
    return is_repeated and is_majority(lambda x: _TAG.fullmatch(x) and x[-1].isalpha(), values)


def select_cells(
    source_name: str, rows: Iterable[tuple[int | None, Cells]], columns: Columns
) -> Iterator[Row]:
    """Yield the word and the fields of each row."""
    word_index, field_indices = columns
    for line_number, cells in rows:
        if word_index < len(cells):
            fields = [cells[index] for index in field_indices if index < len(cells)]
            yield line_number, " ".join(cells[word_index].split()), " ".join(fields)
        elif any(map(str.strip, cells)):
            reason = f"the words are in column {word_index + 1}, which this line does not have"
            raise FileError(source_name, line_number, reason)


def take_sample[T](items: Sequence[T]) -> Sequence[T]:
    """Return evenly spaced items, because the start of a sorted dictionary is not typical."""
    return items[:: len(items) // SAMPLE_SIZE + 1]
