"""The interface that every dependency parser implements."""

from collections.abc import Sequence
from typing import Protocol

from ..graph.parse import NoParser, Parse, Parser

# A parse, and the relation of each of its words to that word's head.
LabeledParse = tuple[Parse, list[str]]


class DependencyParser(Parser, Protocol):
    def parse_with_relations(self, texts: Sequence[str]) -> list[LabeledParse]: ...


class EmptyParser(NoParser):
    """The parser `none`, which returns an empty parse for every text."""

    def parse_with_relations(self, texts: Sequence[str]) -> list[LabeledParse]:
        return [(parse, []) for parse in self.parse(texts)]
