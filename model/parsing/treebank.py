"""Tables of dependency trees for training, from a treebank or from a teacher's parses."""

from collections.abc import Sequence

import pyarrow as pa

from ..errors import FileError
from ..files.conllu import get_validated_heads, read_trees
from ..files.decoding import read_lines
from ..files.file_splits import to_file_split
from ..files.paths import InputPath
from ..graph.parse import PARSE_SCHEMA, Parse, Parser, build_parse_table, compute_attachment_scores
from ..text.sentences import MAX_SENTENCE_LENGTH, to_raw_text
from .parser import LabeledParse


def read_treebank(path: InputPath, encoding: str | None = None) -> pa.Table:
    texts, parses = [], []
    for tree in read_trees(path, read_lines(to_file_split(path), encoding)):
        words = ["".join(word.split()) for word in tree.words]
        if not all(words):
            raise FileError(
                path, tree.line, "this sentence has a word that is empty or only white space"
            )
        (text,) = to_raw_text([words])
        parse = Parse([], [], [head - 1 for head in get_validated_heads(path, tree)])
        for word in words:
            parse.starts.append(text.index(word, parse.ends[-1] if parse.ends else 0))
            parse.ends.append(parse.starts[-1] + len(word))
        if len(text) <= MAX_SENTENCE_LENGTH:
            texts.append(text)
            parses.append((parse, tree.relations))
    if not texts:
        raise FileError(path, None, "the treebank contains no trees")
    return build_tree_table(texts, parses)


def build_tree_table(texts: Sequence[str], parses: Sequence[LabeledParse]) -> pa.Table:
    relations = pa.array([names for _, names in parses], pa.list_(pa.string()))
    table = build_parse_table([parse for parse, _ in parses]).append_column("relations", relations)
    return table.append_column("text", pa.array(texts, pa.string()))


def extract_parses(table: pa.Table) -> list[Parse]:
    columns = (table[name].to_pylist() for name in PARSE_SCHEMA.names)
    return [Parse(*row) for row in zip(*columns, strict=True)]


def score_parser(parser: Parser, trees: pa.Table) -> dict[str, float]:
    """Return the word F1 and attachment F1 of `parser` on the unsegmented text of `trees`."""
    return compute_attachment_scores(extract_parses(trees), parser.parse(trees["text"].to_pylist()))
