"""Sentence graphs: the parse, the word and n-gram spans, and the edges between them."""

from .export import heterograph, to_pyg
from .pyg_import import import_pyg

__all__ = ["heterograph", "import_pyg", "to_pyg"]
