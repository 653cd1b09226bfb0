"""HGNSeg's input arrays: tokens, span nodes and the normalised adjacency of a batch."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..graph.edges import (
    EDGE_TYPES,
    Edges,
    build_character_edges,
    build_span_edges,
    count_syntax_edges,
)
from ..graph.spans import build_span_features
from ..lexicon.vocabulary import Vocabulary
from ..native.kernels import kernel
from ..neural.layout import Arrays, BatchLayout, Collator, pad_to_capacity
from ..neural.tags import convert_starts_to_tags
from ..neural.tokens import TokenTable
from ..text.tables import get_gold_starts, get_sentence_lengths, pack_text
from .settings import HGNSegSettings

EDGE_TYPE_COUNT = len(EDGE_TYPES)


@dataclass
class HGNSegCollator(Collator):
    """Graph nodes are the grid's tokens, followed by the spans. The capacities are spans, edges."""

    settings: HGNSegSettings
    vocabulary: Vocabulary
    token_table: TokenTable
    embedded_word_count: int
    can_share_rows: bool
    can_fix_shapes: bool
    special_token_count = 2

    def count_items(self, sentences: pa.Table) -> np.ndarray:
        settings = self.settings
        if not settings.graph:
            return super().count_items(sentences)
        word_counts, ngram_counts = (
            pc.list_value_length(sentences[name]).to_numpy() for name in ("word_id", "ngram_id")
        )
        span_counts = settings.lexicon * word_counts + settings.ngrams * ngram_counts
        edge_counts = 2 * span_counts + get_sentence_lengths(sentences)
        if settings.syntax:
            edge_counts = edge_counts + count_syntax_edges(sentences)
        return np.column_stack([span_counts, edge_counts]).astype(np.int64)

    def collate(
        self, sentences: pa.Table, layout: BatchLayout, rng: np.random.Generator | None = None
    ) -> Arrays:
        text = pack_text(sentences)
        arrays = self.token_table.collate(text, layout, self.settings.fold_punctuation)
        character_indices = layout.get_indices(text.lengths, offset=1)
        if rng is not None:
            tags = convert_starts_to_tags(get_gold_starts(sentences))
            arrays["tags"] = layout.scatter_values(character_indices, tags)
        if self.settings.graph:
            arrays |= self._collate_graph(sentences, text.offsets, layout, character_indices, rng)
        return arrays

    def _collate_graph(
        self,
        sentences: pa.Table,
        offsets: np.ndarray,
        layout: BatchLayout,
        character_indices: np.ndarray,
        rng: np.random.Generator | None,
    ) -> Arrays:
        settings = self.settings
        spans = build_span_features(
            sentences,
            offsets,
            self.vocabulary,
            rng,
            settings.hide_words,
            settings.lexicon,
            settings.ngram_share * settings.ngrams,
        )
        span_count = len(spans.shapes)
        span_capacity, edge_capacity = layout.capacities or (span_count, None)
        edges = build_character_edges(sentences, offsets, settings.syntax)
        edges |= build_span_edges(spans.matches, offsets[-1])
        nodes = np.concatenate([character_indices, layout.token_count + np.arange(span_count)])
        edges = {
            name: Edges(nodes[source], nodes[target]) for name, (source, target) in edges.items()
        }
        features = {
            "traits": spans.lexicon_features,
            "shapes": spans.shapes,
            "frequencies": spans.frequencies,
            "words": spans.word_ids * (spans.word_ids <= self.embedded_word_count),
        }
        return build_adjacency(edges, layout.token_count + span_capacity, edge_capacity) | {
            name: pad_to_capacity(values.astype(np.int32), span_capacity)
            for name, values in features.items()
        }


def build_adjacency(
    edges: dict[str, Edges], node_count: int, capacity: int | None = None
) -> Arrays:
    """Return D^-1/2 (A + I) D^-1/2 for all edge types, sorted by receiving node.

    A node sends one message for each type, so a sender is `source * EDGE_TYPE_COUNT + type`. The
    edges that are not self-loops are padded to `capacity` with edges of weight 0.
    """
    nodes = np.arange(node_count)
    edges = edges | {"self": Edges(nodes, nodes)}
    sources, targets = (np.concatenate(column) for column in zip(*edges.values(), strict=True))
    counts = [len(group.sources) for group in edges.values()]
    types = np.repeat([EDGE_TYPES.index(name) for name in edges], counts)
    padding_count = 0 if capacity is None else capacity + node_count - len(sources)
    assert padding_count >= 0
    arrays = _sort_edges(sources, targets, types, node_count, padding_count)
    return dict(zip(("senders", "receivers", "norms", "first_edges"), arrays, strict=True))


@kernel
def _sort_edges(
    sources: np.ndarray, targets: np.ndarray, types: np.ndarray, node_count: int, padding_count: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """A stable counting sort. Padding is spread over all nodes, so no GPU thread gets it all."""
    degrees = np.zeros(node_count, np.int64)
    for target in targets:
        degrees[target] += 1
    edge_count = len(sources) + padding_count
    senders, receivers = np.empty(edge_count, np.int32), np.empty(edge_count, np.int32)
    norms, first_edges = np.zeros(edge_count, np.float32), np.zeros(node_count + 1, np.int32)
    for node in range(node_count):
        node_padding = padding_count // node_count + (node < padding_count % node_count)
        first_edges[node + 1] = first_edges[node] + degrees[node] + node_padding
        for slot in range(first_edges[node], first_edges[node + 1]):
            senders[slot], receivers[slot] = node * EDGE_TYPE_COUNT, node
    next_indices = first_edges.copy()
    for edge in range(len(sources)):
        source, target = sources[edge], targets[edge]
        index = next_indices[target]
        next_indices[target] += 1
        senders[index] = source * EDGE_TYPE_COUNT + types[edge]
        norms[index] = 1 / np.sqrt(degrees[source] * degrees[target])
    return senders, receivers, norms, first_edges
