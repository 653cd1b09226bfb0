"""Raw text as graph rows: each sentence as written, with its location, parse and n-grams."""

import numpy as np
import pyarrow as pa

from ..files.raw import Block
from ..graph.parse import PARSE_SCHEMA, build_parse_table
from ..text.characters import get_character_flags
from ..text.matching import Trie
from ..text.packing import encode
from ..text.sentences import MAX_SENTENCE_LENGTH, find_sentence_spans
from ..text.tables import group_by_sentence, pack_text
from .parser import DependencyParser

SENTENCE_LOCATION_SCHEMA = pa.schema(
    [("file", pa.string()), ("row", pa.int64()), ("offset", pa.int64()), ("text", pa.string())]
)
PARSED_SCHEMA = pa.schema(
    [*SENTENCE_LOCATION_SCHEMA, *PARSE_SCHEMA, ("parse_relation", pa.list_(pa.string()))]
)
_NGRAM_FIELDS = [
    pa.field(f"ngram_{name}", pa.list_(pa.int32())) for name in ("start", "length", "id")
]
CORPUS_GRAPH_SCHEMA = pa.schema([*PARSED_SCHEMA, *_NGRAM_FIELDS])


def split_sentences_with_locations(block: Block) -> pa.Table:
    """Return the sentences of `block`, each with its file, row and character offset.

    A line break inside a record ends a sentence, as it would in a plain text file.
    """
    assert block.origin is not None
    (file, first_row), lines = block.origin, block.lines
    codes = encode(lines.replace("\r", "\n"))
    spans = find_sentence_spans(
        codes, get_character_flags(), np.ones(len(codes), np.uint8), MAX_SENTENCE_LENGTH
    )
    line_starts = np.r_[0, np.flatnonzero(encode(lines) == ord("\n")) + 1]
    rows = np.searchsorted(line_starts, spans[:, 0], "right") - 1
    texts = [lines[start:end] for start, end in spans.tolist()]
    columns = [[file] * len(texts), first_row + rows, spans[:, 0] - line_starts[rows], texts]
    return pa.table(columns, schema=SENTENCE_LOCATION_SCHEMA)


def append_parse_columns(sentences: pa.Table, parser: DependencyParser) -> pa.Table:
    parsed = parser.parse_with_relations(sentences["text"].to_pylist())
    parses = build_parse_table([parse for parse, _ in parsed]).columns
    relations = [names for _, names in parsed]
    return pa.table([*sentences.columns, *parses, relations], schema=PARSED_SCHEMA)


def append_ngram_columns(parsed: pa.Table, ngrams: Trie) -> pa.Table:
    texts = pack_text(parsed)
    spans = group_by_sentence(texts.offsets, *ngrams.find_matches(texts))
    return pa.table([*parsed.columns, *spans], schema=CORPUS_GRAPH_SCHEMA)


def to_conllu(parsed: pa.Table, id_prefix: str, first_number: int) -> str:
    """Return CoNLL-U trees with the ids `{id_prefix}-N`, where N counts from `first_number`.

    The text is preserved, except that each run of white space becomes one space.
    """
    lines = []
    for number, row in enumerate(parsed.to_pylist(), first_number):
        text = row["text"]
        lines += [
            f"# sent_id = {id_prefix}-{number}",
            f"# file = {_collapse_whitespace(row['file'])}",
        ]
        lines += [f"# row = {row['row']}", f"# offset = {row['offset']}"]
        lines.append(f"# text = {_collapse_whitespace(text)}")
        # A parser skips characters such as a zero-width space. Leading ones join the first word.
        starts = [0, *row["parse_start"][1:]]
        ends, heads = row["parse_end"] or [len(text)], row["parse_head"] or [-1]
        words = zip(starts, ends, heads, row["parse_relation"] or ["root"], strict=True)
        for index, (start, end, head, relation) in enumerate(words, 1):
            misc_field = "SpaceAfter=No" if text[end : end + 1].strip() else "_"
            form = _collapse_whitespace(text[start:end])
            lines.append(f"{index}\t{form}\t_\t_\t_\t_\t{head + 1}\t{relation}\t_\t{misc_field}")
        lines.append("")
    return "".join(line + "\n" for line in lines)


def _collapse_whitespace(text: str) -> str:
    return " ".join(text.split())
