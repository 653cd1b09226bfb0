"""The dev sentences that are stored with each version, with their corpora and uncorrected labels.

They let the gate score a corpus that later leaves the input, or whose labels later change.
"""

from collections.abc import Collection

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...model.text.tables import SENTENCE_SCHEMA, hash_examples
from ..registry.champions import ReleasedModel
from ..registry.stored_model import StoredModel
from .evaluation import HeldOutSet, escape_corpus_name

_DEV_FILE = "dev.parquet"
CORPUS_COLUMN = "corpus"
_MAX_SENTENCES_PER_CORPUS = 3000


def read_stored_dev(
    model: ReleasedModel, dev: HeldOutSet, removed_corpora: Collection[str]
) -> HeldOutSet:
    """Return the sentences stored with `model`, except those of `removed_corpora`."""
    store = model.stored.store
    table = store.read_table(_DEV_FILE) if store.has_table(_DEV_FILE) else dev.table[:0]
    if CORPUS_COLUMN in table.column_names:
        names = np.array(table[CORPUS_COLUMN].to_pylist(), object)
        is_kept = ~np.isin(names, list(map(escape_corpus_name, removed_corpora)))
    else:  # Release 0.3.0 stored no corpus names, so any sentence may be of a removed corpus.
        names = np.full(len(table), f"the corpora of {model.version}", object)
        is_kept = np.full(len(table), not removed_corpora)
    sentences = table.select(SENTENCE_SCHEMA.names).cast(SENTENCE_SCHEMA)
    return HeldOutSet(dev.segmenter, dev.split, sentences, names).select_rows(is_kept)


def write_stored_dev(model: ReleasedModel, dev: HeldOutSet) -> None:
    """Store the sentences of `dev` that `model` was not trained on."""
    sentences = sample_stored_sentences(model.stored, dev.table, dev.corpus_names)
    model.stored.store.write_table(_DEV_FILE, sentences)


def sample_stored_sentences(model: StoredModel, table: pa.Table, names: np.ndarray) -> pa.Table:
    """Return a bounded sample of the rows that `model` was not trained on, with corpus `names`."""
    table = table.append_column(CORPUS_COLUMN, pa.array(names, pa.string()))
    table = table.filter(model.get_not_trained_mask(table)).sort_by("id")
    samples = [
        table.filter(pc.equal(table[CORPUS_COLUMN], name))[:_MAX_SENTENCES_PER_CORPUS]
        for name in table[CORPUS_COLUMN].unique()
    ]
    return pa.concat_tables(samples or [table])


def select_changed_corpora(stored_dev: HeldOutSet, dev: HeldOutSet) -> HeldOutSet:
    """Return each corpus of `stored_dev` that has a sentence or a label that `dev` lacks.

    The entire corpus is returned, because its changed sentences alone would be a biased sample.
    """
    is_changed = ~np.isin(hash_examples(stored_dev.table), hash_examples(dev.table))
    changed_names = set(stored_dev.corpus_names[is_changed])
    return stored_dev.select_rows(
        np.array([name in changed_names for name in stored_dev.corpus_names], bool)
    )
