"""Build sentence graphs from the characters, the matching words and n-grams, and the parse.

Graph tables store only spans and heads. Edges are built for each batch, so every ablation can read
the same shards.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..lexicon.vocabulary import Vocabulary
from ..text.matching import Matches
from ..text.packing import lengths_to_offsets
from ..text.tables import SENTENCE_SCHEMA, flatten_column, group_by_sentence, pack_folded_text
from .parse import PARSE_SCHEMA

SPAN_KINDS = ("word", "ngram")
_SPAN_FIELDS = ("start", "length", "id")
GRAPH_SCHEMA = pa.schema(
    [
        *SENTENCE_SCHEMA,
        *(
            (f"{kind}_{field}", pa.list_(pa.int32()))
            for kind in SPAN_KINDS
            for field in _SPAN_FIELDS
        ),
        *PARSE_SCHEMA,
    ]
)


def build_graphs(sentences: pa.Table, parses: pa.Table, vocabulary: Vocabulary) -> pa.Table:
    """Return a table in GRAPH_SCHEMA. Shard preparation and inference both use this function."""
    folded_text = pack_folded_text(sentences)
    span_columns = [
        column
        for trie in (vocabulary.word_trie, vocabulary.ngram_trie)
        for column in group_by_sentence(folded_text.offsets, *trie.find_matches(folded_text))
    ]
    columns = [*sentences.select(SENTENCE_SCHEMA.names).columns, *span_columns, *parses.columns]
    return pa.table(columns, schema=GRAPH_SCHEMA)


def get_character_offsets(graphs: pa.Table) -> np.ndarray:
    return lengths_to_offsets(pc.utf8_length(graphs["text"]).to_numpy())


def get_span_matches(graphs: pa.Table, kind: str, offsets: np.ndarray) -> Matches:
    return Matches(
        flatten_column(graphs, f"{kind}_start", offsets),
        flatten_column(graphs, f"{kind}_length"),
        flatten_column(graphs, f"{kind}_id"),
    )
