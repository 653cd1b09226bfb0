"""The dependency parse type, the parser interface, and the storage and scoring of parses."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import pyarrow as pa

PARSE_SCHEMA = pa.schema(
    [(name, pa.list_(pa.int32())) for name in ("parse_start", "parse_end", "parse_head")]
)


class Parse(NamedTuple):
    """Each word's character span and head. A head is a word index, or -1 for a root."""

    starts: list[int]
    ends: list[int]
    heads: list[int]

    def get_arcs(self) -> set[tuple[tuple[int, int], tuple[int, int] | None]]:
        spans = list(zip(self.starts, self.ends, strict=True))
        return {
            (span, spans[head] if head >= 0 else None)
            for span, head in zip(spans, self.heads, strict=True)
        }


class Parser(Protocol):
    def parse(self, texts: Sequence[str]) -> list[Parse]: ...


class NoParser:
    def parse(self, texts: Sequence[str]) -> list[Parse]:
        return [Parse([], [], []) for _ in texts]


def build_parse_table(parses: Sequence[Parse]) -> pa.Table:
    columns = [[parse[field] for parse in parses] for field in range(len(PARSE_SCHEMA))]
    return pa.table(columns, schema=PARSE_SCHEMA)


def compute_attachment_scores(
    gold: Sequence[Parse], predicted: Sequence[Parse]
) -> dict[str, float]:
    """Return the F1 of words and of arcs. An arc is correct only if both word spans are."""
    correct_word_count = correct_arc_count = total_count = 0
    for gold_parse, predicted_parse in zip(gold, predicted, strict=True):
        gold_arcs, predicted_arcs = gold_parse.get_arcs(), predicted_parse.get_arcs()
        correct_word_count += len(
            {span for span, _ in gold_arcs} & {span for span, _ in predicted_arcs}
        )
        correct_arc_count += len(gold_arcs & predicted_arcs)
        total_count += len(gold_arcs) + len(predicted_arcs)
    return {
        "word_f1": 200 * correct_word_count / max(total_count, 1),
        "attachment_f1": 200 * correct_arc_count / max(total_count, 1),
    }
