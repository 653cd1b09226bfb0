"""Decide the layout of a dictionary file once, from a sample of its lines, and parse it."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence

from .dictionary_columns import (
    Columns,
    find_named_columns,
    find_word_columns,
    has_unnamed_header,
    infer_columns,
    is_attribute_column,
    is_chinese_column,
    is_majority,
    is_running_text,
    select_cells,
    select_fields,
    take_sample,
    to_columns,
)
from .dictionary_json import parse_json_dictionary
from .dictionary_lines import CHINESE, COUNT, HAN_RANGES, Row, is_field, parse_line, split_fields
from .formats import JSON_SUFFIXES
from .spreadsheets import HEADER_SEARCH_LINES, parse_rows

Lines = Sequence[tuple[int, str]]

_JSON_START = re.compile(r'\s*(\[\s*(["\[{]|\]?\s*$)|\{\s*("|\}?\s*$))')
_LIST_MARKER = re.compile(r"\s*(\d+[.．、)）]|[(（]\d+[)）]|[①-⑳•●]|[-*+] )\s*")
_DECIMAL_NUMBER = re.compile(r"\s*\d+[.．]\d")
# This does not match the comma in 1,000米跑, 2,4-二硝基苯酚 or N,N-二甲基甲酰胺.
_COMMA = r",(?!(?:[\dA-Z]{1,2}'?,){0,9}[\dA-Z]{1,2}'?-|(?<=\d,)\d{3}(?!\d))"
# Maps each delimiter to the pattern that a line with such columns contains.
_DELIMITERS = {
    "\t": re.compile("\t"),
    ",": re.compile(_COMMA),
    ";": re.compile(";."),
    "|": re.compile(r"\|"),
    "，": re.compile("，"),
    "/": re.compile(r"^\S+/[A-Za-z]+\s*$"),
    "=": re.compile("="),
    ":": re.compile(":"),
    "：": re.compile("："),
}
_CSV_DELIMITERS, _HEADER_DELIMITERS, _COLONS = "\t,;", "\t,;|， ", ":："
# A segmented sentence, or an entry to split such as `今天 天气 0`
_SPACED_TEXT = re.compile(rf"\s[。！？，]|[{HAN_RANGES}] +[{HAN_RANGES}]+\s+0\s*$")
_LIST_SEPARATOR = re.compile(f"[、，；;|\t]|{_COMMA}|(?<=[{HAN_RANGES}])/(?=[{HAN_RANGES}])")
_LIST_LABEL = re.compile("^[^:：、，,]{1,10}[:：]")
_LIST_SYNTAX = "\"'[]。"
_SENTENCE = re.compile(r"[。！？]\s*\S|[，,].*[。！？]")
_MIN_SEPARATORS_PER_LINE = 0.25
_MAX_SAMPLE_LINE_LENGTH = 300


def parse_layout(source_name: str, lines: Lines, suffix: str) -> Iterable[Row]:
    """Return the rows of `lines`, which are neither blank nor comments."""
    if not lines:
        return ()
    if suffix in JSON_SUFFIXES or _JSON_START.match(lines[0][1]):
        return parse_json_dictionary(source_name, lines)
    if header := _find_header(lines, suffix):
        index, delimiter, columns = header
        data_lines = [line for line in lines[index:] if line[1] != lines[index][1]]
        return _parse_table(source_name, data_lines, delimiter, columns, is_strict=True)
    if is_majority(_has_list_marker, _take_line_sample(lines)):
        lines = [(number, _strip_list_marker(line)) for number, line in lines]
    sample, is_csv = _take_line_sample(lines), suffix == ".csv"
    is_list = _is_list(sample)
    if rows := _parse_delimited_columns(source_name, lines, is_csv, is_list):
        return rows
    if is_list:
        return _parse_lines(lines, _LIST_SEPARATOR)
    if rows := _parse_spaced_columns(source_name, lines):
        return rows
    if is_majority(_is_spaced_list, sample):
        return ((number, word, "") for number, line in lines for word in line.split())
    if is_csv and not is_majority(_has_chinese_entry_with_fields, sample):
        return _parse_table(source_name, lines, "\t", Columns(0, []), is_strict=True)
    return _parse_lines(lines)


def _parse_delimited_columns(
    source_name: str, lines: Lines, is_csv: bool, is_list: bool
) -> Iterator[Row] | None:
    """Return the rows of a table without a header, or `None` if `lines` are not one."""
    sample = _take_line_sample(lines)
    for delimiter, pattern in _DELIMITERS.items():
        is_declared = is_csv and delimiter in _CSV_DELIMITERS
        delimited_count = sum(bool(pattern.search(line)) for line in sample)
        if delimited_count <= (0 if is_declared else len(sample) / 2):
            continue
        rows = [_split_cells(line, delimiter) for line in sample]
        header_count = int(has_unnamed_header(rows))
        rows, data_lines = rows[header_count:], lines[header_count:]
        columns: Columns | None = None
        if is_declared or delimiter == "\t":
            if len(lines) == 1 and len(rows[0]) > 1 and all(map(CHINESE.search, rows[0])):
                return _parse_lines(lines, _LIST_SEPARATOR)
            columns = infer_columns(source_name, data_lines[0][0], rows)
        elif not (is_list and delimiter in _COLONS):  # A list can follow a label: 公司：甲、乙
            columns = _find_delimited_columns(rows, allows_text=delimiter in _COLONS)
        if columns:
            return _parse_table(source_name, data_lines, delimiter, columns, is_strict=is_csv)
    return None


def _take_line_sample(lines: Lines) -> list[str]:
    return [line[:_MAX_SAMPLE_LINE_LENGTH].rstrip("\r") for _, line in take_sample(lines)]


def _has_list_marker(line: str) -> bool:
    return bool(_LIST_MARKER.match(line) and not _DECIMAL_NUMBER.match(line))


def _strip_list_marker(line: str) -> str:
    match = _LIST_MARKER.match(line)
    return line[match.end() :] if match else line


def _split_cells(line: str, delimiter: str) -> list[str]:
    if delimiter == " ":
        return line.split()
    reader = csv.reader([line.replace("\r", " ")], delimiter=delimiter, skipinitialspace=True)
    return [cell.strip() for cell in next(reader)]


def _find_header(lines: Lines, suffix: str) -> tuple[int, str, Columns] | None:
    """Return the index, the delimiter and the columns of the line that names the word column."""
    head = [line[:_MAX_SAMPLE_LINE_LENGTH] for _, line in lines[:HEADER_SEARCH_LINES]]
    for delimiter in _HEADER_DELIMITERS:
        rows = [_split_cells(line, delimiter) for line in head]
        is_declared = suffix in (".csv", ".tsv") and delimiter in _CSV_DELIMITERS
        cell_counts = [sum(map(bool, cells)) for cells in rows]
        for index, cells in enumerate(rows):
            # Only titles precede a header. In a text file, rows with columns must follow it.
            if cell_counts[index] <= max(cell_counts[:index], default=0):
                continue
            has_rows = is_majority(lambda row: len(row) > 1, rows[index + 1 :])
            is_header_only = len(lines) == 1 and head[0].isascii() and delimiter != " "
            is_table = len(cells) > 1 and (is_declared or has_rows or is_header_only)
            is_table = is_table or (is_declared and not index)
            if is_table and (columns := find_named_columns(cells)):
                return index, delimiter, columns
    return None


def _find_delimited_columns(rows: list[list[str]], allows_text: bool) -> Columns | None:
    """Return the columns if one has Chinese words, and the others cannot be items of a list."""
    columns = to_columns(rows)
    indices = find_word_columns(columns)
    if len(indices) != 1 or not is_chinese_column(columns[indices[0]]):
        return None
    has_only_attributes = all(
        index == indices[0]
        or is_attribute_column(values)
        or (allows_text and is_majority(is_running_text, values))
        for index, values in enumerate(columns)
    )
    return select_fields(columns, indices[0]) if has_only_attributes else None


def _parse_spaced_columns(source_name: str, lines: Lines) -> Iterator[Row] | None:
    """Return the rows if spaces separate columns that the default layout would read as words."""
    sample = _take_line_sample(lines)
    if is_majority(_SPACED_TEXT.search, sample):
        return None
    rows = [line.split() for line in sample]
    columns = [values for values in to_columns(rows) if 2 * len(values) > len(rows)]
    word_index = next(iter(find_word_columns(columns)), 0)
    if not is_chinese_column(columns[word_index] if columns else []):
        return None
    if not all(map(is_attribute_column, columns[:word_index])):
        return None
    default_words = [split_fields(" ".join(cells[word_index:]))[0] for cells in rows]
    has_extra_columns = is_majority(lambda word: " " in word, default_words)
    if has_extra_columns and is_attribute_column(columns[word_index + 1]):
        table_columns = select_fields(columns, word_index)
        return _parse_table(source_name, lines, " ", table_columns, is_strict=True)
    if not word_index:
        return None
    return _parse_lines([(number, line.split(None, word_index)[-1]) for number, line in lines])


def _has_chinese_entry_with_fields(line: str) -> bool:
    word, fields = split_fields(line)
    return bool(fields and CHINESE.match(word[-1]))


def _is_spaced_list(line: str) -> bool:
    words = line.split()
    return len(words) > 1 and all(word.isalnum() and CHINESE.search(word) for word in words)


def _has_further_words(cells: Sequence[str]) -> bool:
    """Return whether `cells` are several words, and not one word with frequencies and tags."""
    return any(cell.istitle() or not is_field(cell) for cell in map(str.strip, cells[1:]) if cell)


def _is_list(sample: Sequence[str]) -> bool:
    """Return whether the lines have enough separators between words to be lists of entries."""
    separator_count = 0.0
    for line in sample:
        parts = line.split()
        has_fields = "\t" in line or any(map(COUNT.fullmatch, parts[1:][-2:]))
        if CHINESE.search(line) and not _SENTENCE.search(line):
            separators = _LIST_SEPARATOR.findall(line.strip(" 、，；;,|"))
            is_item = _has_further_words(_LIST_SEPARATOR.split(line))
            # A proverb has one full-width comma, so such a line is weaker evidence.
            if is_item and not (has_fields and len(separators) < 2):
                separator_count += 0.5 if separators == ["，"] else len(separators)
    return separator_count > _MIN_SEPARATORS_PER_LINE * len(sample)


def _parse_lines(lines: Lines, separator: re.Pattern[str] | None = None) -> Iterator[Row]:
    """Split each line at `separator`. A line without it has the default layout."""
    for line_number, line in lines:
        words = separator.split(_LIST_LABEL.sub("", line)) if separator else []
        if _has_further_words(words):
            yield from (
                (line_number, " ".join(word.split()).strip(_LIST_SYNTAX), "") for word in words
            )
        else:
            yield from parse_line(line_number, line)


def _parse_table(
    source_name: str, lines: Lines, delimiter: str, columns: Columns, is_strict: bool
) -> Iterator[Row]:
    if delimiter == " ":
        return select_cells(source_name, ((n, line.split()) for n, line in lines), columns)
    rows = parse_rows(source_name, iter(lines), delimiter, is_padded=True)
    if is_strict or columns.word:
        return select_cells(source_name, rows, columns)
    # In a text file, a line without the delimiter has the default layout.
    return (
        row
        for number, cells in rows
        for row in (
            parse_line(number, cells[0])
            if len(cells) == 1
            else select_cells(source_name, [(number, cells)], columns)
        )
    )
