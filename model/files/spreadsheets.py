"""Read records from CSV and TSV files, including the variants that spreadsheet programs save."""

import csv
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import chain, islice

from ..errors import FileError, Message, Parameter
from .decoding import MAX_LINE_LENGTH, NumberedLines

_DELIMITERS = {"csv": ",;\t", "tsv": "\t"}
HEADER_SEARCH_LINES = 20
_MAX_HEADER_LENGTH = 100_000
_MAX_REPORTED_COLUMNS = 20


def find_header(
    input_format: str, lines: Sequence[str], columns: Sequence[str]
) -> tuple[int, str] | None:
    """Return the index and the delimiter of the line that names one of `columns`, if any.

    Title lines may precede the header.
    """
    expected_names = {column.casefold() for column in columns}
    for delimiter in _DELIMITERS[input_format]:
        max_cell_count = 0
        for index, line in enumerate(lines[:HEADER_SEARCH_LINES]):
            raw_cells = line[:_MAX_HEADER_LENGTH].split(delimiter)
            cells = [cell.strip(' \r"').casefold() for cell in raw_cells]
            cell_count = sum(map(bool, cells))
            if expected_names & set(cells) and (cell_count > max_cell_count or max_cell_count == 1):
                return index, delimiter
            max_cell_count = max(max_cell_count, cell_count)
    return None


def read_table(
    source_name: str, input_format: str, lines: NumberedLines, columns: Sequence[str]
) -> Iterator[tuple[int, dict[str, str]]]:
    """Yield each record with its line number.

    If no line names one of `columns` and `columns[0]` is a number, the table has no header, and
    its columns are named "1", "2" and so on.
    """
    lines = iter(lines)
    head = list(islice(lines, HEADER_SEARCH_LINES))
    head_texts = [text for _, text in head]
    first_line = next((text for text in head_texts if text.strip()), None)
    if first_line is None:
        return
    delimiters = _DELIMITERS[input_format]
    default_delimiter = next(
        (option for option in delimiters if option in first_line), delimiters[0]
    )
    if header_location := find_header(input_format, head_texts, columns):
        header_index, delimiter = header_location
        is_padded = f"{delimiter} " in head_texts[header_index]
        rows = parse_rows(source_name, chain(head[header_index:], lines), delimiter, is_padded)
        line_number, header = next(rows)
        names = _parse_column_names(source_name, line_number, header, columns)
    elif columns[0].isdecimal():
        rows = parse_rows(source_name, chain(head, lines), default_delimiter, False)
        line_number, cells = next(row for row in rows if row[1])
        rows, header = chain([(line_number, cells)], rows), None
        names = [str(index + 1) for index in range(len(cells))]
    else:
        actual_names = [cell.strip(' \r"') for cell in first_line.split(default_delimiter)]
        hint = "; if there is no header, pass the column number, as in ", Parameter("column", "1")
        raise FileError(source_name, 1, (describe_missing_column(columns, actual_names), hint))
    for line_number, cells in rows:
        if cells == header or (len(names) > 1 and not any(map(str.strip, cells))):
            continue
        if any(map(str.strip, cells[len(names) :])):
            reason = (
                f"the row has {len(cells)} cells, but the table has {len(names)} columns: "
                "check for a missing quotation mark"
            )
            raise FileError(source_name, line_number, reason)
        pairs = enumerate(zip(names, cells or [""], strict=False), 1)
        record = {
            name or f"column_{number}": cell for number, (name, cell) in pairs if name or cell
        }
        yield line_number, record


def describe_missing_column(expected_names: Sequence[str], actual_names: Sequence[str]) -> Message:
    choices = ", ".join(f"{name!r:.30}" for name in actual_names[:_MAX_REPORTED_COLUMNS])
    expected = " or ".join(map(repr, expected_names))
    return f"no column {expected} (", Parameter("column"), f" names one of: {choices})"


def _parse_column_names(
    source_name: str, line_number: int, header: list[str], columns: Sequence[str]
) -> list[str]:
    """Return the names in `header`, with the case used in `columns` and duplicates numbered."""
    cells = [cell.strip() for cell in header]
    spellings = {column.casefold(): column for column in columns if column not in cells}
    seen_names: dict[str, None] = {}
    names = []
    for column_number, cell in enumerate(cells, 1):
        cell = spellings.get(cell.casefold(), cell)
        if cell in seen_names and cell in columns:
            raise FileError(source_name, line_number, f"two columns are named {cell!r}")
        names.append(f"{cell}_{column_number}" if cell and cell in seen_names else cell)
        seen_names[cell] = None
    return names


def parse_rows(
    source_name: str, lines: Iterator[tuple[int, str]], delimiter: str, is_padded: bool
) -> Iterator[tuple[int, list[str]]]:
    """Yield the first line number and the cells of each row, which may span several lines."""
    csv.field_size_limit(MAX_LINE_LENGTH)
    row_lines: list[tuple[int, str]] = []
    retry_lines: deque[tuple[int, str]] = deque()
    column_count = 0

    def read_line() -> str | None:
        if line := retry_lines.popleft() if retry_lines else next(lines, None):
            row_lines.append(line)
        return line[1] + "\n" if line else None

    while True:
        try:
            source = iter(read_line, None)
            for cells in csv.reader(
                source, delimiter=delimiter, skipinitialspace=is_padded, strict=True
            ):
                column_count = column_count or len(cells)
                is_irregular = len(row_lines) > 1 or len(cells) < column_count
                is_suspect = is_irregular and delimiter == "\t"
                if is_suspect and _has_stray_quotes(source_name, row_lines, column_count):
                    break
                yield row_lines[0][0], cells
                row_lines.clear()
            else:
                return
        except csv.Error as error:
            if delimiter != "\t":
                raise FileError(source_name, row_lines[0][0], f"not valid CSV: {error}") from error
        # Many programs write TSV without quoting, and a text may start with a quotation mark.
        line_number, text = row_lines[0]
        cells = text.removesuffix("\r").split("\t")
        column_count = column_count or len(cells)
        yield line_number, cells
        retry_lines.extendleft(reversed(row_lines[1:]))
        row_lines.clear()


def _has_stray_quotes(
    source_name: str, row_lines: Sequence[tuple[int, str]], column_count: int
) -> bool:
    """Return whether the lines that were parsed as one quoted row of TSV are unquoted rows.

    A quoted cell without tabs leaves at most one of its lines with `column_count` cells.
    """
    if column_count == 1 and len(row_lines) > 1:
        if any('""' in text for _, text in row_lines):
            return False
        reason = (
            f"lines {row_lines[0][0]} to {row_lines[-1][0]} are either one quoted cell or separate "
            "rows with quotation marks: save the table as CSV or JSON Lines"
        )
        raise FileError(source_name, row_lines[0][0], reason)
    complete_count = sum(text.count("\t") == column_count - 1 for _, text in row_lines)
    return complete_count >= min(2, len(row_lines))
