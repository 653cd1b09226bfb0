"""Build the edges of a batch from the spans and heads in its graph table."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..text.matching import Matches
from ..text.packing import lengths_to_offsets
from ..text.tables import flatten_column, sum_by_sentence

EDGE_TYPES = ("self", "out", "in", "begin", "end", "next")


class Edges(NamedTuple):
    sources: np.ndarray
    targets: np.ndarray


def build_span_edges(spans: Matches, first_node: int = 0) -> dict[str, Edges]:
    nodes = first_node + np.arange(len(spans.starts))
    last_characters = spans.starts + spans.lengths - 1
    return {"begin": Edges(nodes, spans.starts), "end": Edges(nodes, last_characters)}


def build_character_edges(
    graphs: pa.Table, offsets: np.ndarray, use_syntax: bool = True
) -> dict[str, Edges]:
    predecessors = np.delete(np.arange(offsets[-1]), offsets[1:] - 1)
    edges = {"next": Edges(predecessors, predecessors + 1)}
    if not use_syntax:
        return edges
    starts = flatten_column(graphs, "parse_start", offsets)
    lengths = flatten_column(graphs, "parse_end", offsets) - starts
    heads, dependents = _get_arcs(graphs)
    # Each arc connects every character of its head to every character of its dependent.
    pair_counts = lengths[heads] * lengths[dependents]
    arc_indices = np.repeat(np.arange(len(heads)), pair_counts)
    head_offsets, dependent_offsets = np.divmod(
        np.arange(len(arc_indices)) - lengths_to_offsets(pair_counts)[arc_indices],
        lengths[dependents[arc_indices]],
    )
    out_edges = Edges(
        starts[heads[arc_indices]] + head_offsets,
        starts[dependents[arc_indices]] + dependent_offsets,
    )
    return edges | {"out": out_edges, "in": Edges(out_edges.targets, out_edges.sources)}


def count_syntax_edges(graphs: pa.Table) -> np.ndarray:
    """Return each sentence's number of `out` and `in` edges."""
    lengths = flatten_column(graphs, "parse_end") - flatten_column(graphs, "parse_start")
    heads, dependents = _get_arcs(graphs)
    edge_counts = np.zeros_like(lengths)
    edge_counts[dependents] = 2 * lengths[heads] * lengths[dependents]
    return sum_by_sentence(graphs["parse_head"], edge_counts)


def _get_arcs(graphs: pa.Table) -> tuple[np.ndarray, np.ndarray]:
    """Return the heads and the dependents, as indices into the words of all the parses."""
    word_counts = pc.list_value_length(graphs["parse_head"]).to_numpy()
    heads = flatten_column(graphs, "parse_head")
    dependents = np.flatnonzero(heads >= 0)
    return (heads + np.repeat(lengths_to_offsets(word_counts)[:-1], word_counts))[
        dependents
    ], dependents
