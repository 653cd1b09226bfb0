"""The tables that every report consists of, and their Markdown for the Prefect UI."""

import base64
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from ...model.scoring.segmentation import Segmentation, bracket_words

# Terminal escape sequences, marks that reverse the direction of text, and lone surrogates.
_CONTROL_CHARACTERS = re.compile(
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]"
)
_SPACE_IN_CHINESE = re.compile(r"(?<=[^\x00-\x7f]) (?=[^\x00-\x7f])")
_MARKDOWN_SYNTAX = re.compile(r"[\\`*_\[\]<>|~&!#$@\r\n]")
# The Prefect UI finds links after it has decoded entities, so an invisible character is inserted.
_INSIDE_LINK = re.compile(r"(?i)(?:(?<=http)|(?<=https))(?=://)|(?<=www)(?=\.)|(?=@[\w-]+\.\w)")
# A browser wraps Chinese text anywhere, so a space does not show where a word ends.
_MARKDOWN_WORD_SEPARATOR = "\N{NO-BREAK SPACE}\N{BOX DRAWINGS LIGHT VERTICAL} "


class Status(StrEnum):
    """A cell with the result of a check or the decision on a version. HTML shows it in colour."""

    PASSED = "passed"
    HELD = "held"
    FAILED = "failed"
    CHAMPION = "champion"
    CHALLENGER = "challenger"
    NOT_PROMOTED = "not promoted"


class Plot(NamedTuple):
    title: str
    svg: bytes

    def to_data_uri(self) -> str:
        return f"data:image/svg+xml;base64,{base64.b64encode(self.svg).decode()}"


@dataclass(frozen=True)
class Table:
    """A section of a report. A cell is plain text, a `Segmentation` or a `Status`."""

    title: str
    columns: list[str]
    rows: Sequence[Sequence[str]]
    note: str = ""  # printed below the title; a table without columns shows only this
    plots: Sequence[Plot] = ()  # the terminal omits these


def drop_empty_tables(tables: Iterable[Table]) -> list[Table]:
    return [table for table in tables if table.rows or (table.note and not table.columns)]


def format_percent(value: float | None) -> str:
    return "-" if value is None else f"{value:.2f}"


def replace_control_characters(text: str) -> str:
    return _CONTROL_CHARACTERS.sub("\N{REPLACEMENT CHARACTER}", text)


def to_browser_text(text: str) -> str:
    """Replace control characters, and prevent a line break from hiding a space in Chinese text."""
    return _SPACE_IN_CHINESE.sub("\N{NO-BREAK SPACE}", replace_control_characters(text))


def format_markdown(tables: Iterable[Table]) -> str:
    paragraphs = []
    for table in tables:
        paragraphs += [f"## {escape_markdown(table.title)}", escape_markdown(table.note)]
        paragraphs += [
            f"![{escape_markdown(plot.title)}]({plot.to_data_uri()})" for plot in table.plots
        ]
        if table.rows:
            separator = "|---" * len(table.columns) + "|"
            lines = [_format_row(table.columns), separator, *map(_format_row, table.rows)]
            paragraphs.append("\n".join(lines))
        elif not table.note:
            paragraphs.append("None.")
    return "\n\n".join(filter(None, paragraphs))


def _format_row(cells: Sequence[str]) -> str:
    texts = (
        _MARKDOWN_WORD_SEPARATOR.join(map(escape_markdown, bracket_words(cell.words, cell.marked)))
        if isinstance(cell, Segmentation)
        else escape_markdown(cell)
        for cell in cells
    )
    return f"| {' | '.join(texts)} |"


def escape_markdown(text: str) -> str:
    """Return Markdown that shows `text` without formatting, HTML or links."""
    text = _INSIDE_LINK.sub("\N{WORD JOINER}", to_browser_text(text))
    return _MARKDOWN_SYNTAX.sub(lambda match: f"&#{ord(match[0])};", text)
