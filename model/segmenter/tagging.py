"""The engine's tagging step: the tags of dictionary entries, and then the tagger's predictions.

It is compiled separately, so that a program that only segments never loads it.
"""

from functools import cache
from typing import Annotated, NamedTuple

import numpy as np
from numba import types

from ..native.records import PinnedRecord, get_record_type, load_record, pin_record
from ..native.tagger_kernel import TaggerKernel, compile_tagger_function, view_tagger_arrays
from ..postprocessing.normalization import get_normalization_table
from ..tagging.decoding import predict_tags
from ..tagging.entry_tags import EntryTags, write_entry_tags
from ..tagging.features import NO_TAG
from ..tagging.tagger import Tagger


class _Tables(NamedTuple):
    tagger_address: Annotated[int, types.int64]
    tagger: Annotated[PinnedRecord, types.int64]  # keeps `tagger_address` valid
    normalization_table: Annotated[np.ndarray, types.uint32[::1]]
    # The tries of two `EntryTags`, of which the second overrides the first.
    entry_tags: Annotated[np.ndarray, types.uint64[:, ::1]]
    recent_entry_tags: Annotated[np.ndarray, types.uint64[:, ::1]]


_TABLES_TYPE = get_record_type(_Tables)


def create_tagger_kernel(
    tagger: Tagger, entry_tags: EntryTags, recent_entry_tags: EntryTags
) -> TaggerKernel:
    """The tag names of each argument must begin with those of the previous one."""
    tagger_tables = tagger.pinned_tables
    tables = _Tables(
        tagger_address=tagger_tables.address,
        tagger=tagger_tables,
        normalization_table=get_normalization_table(),
        entry_tags=entry_tags.nodes,
        recent_entry_tags=recent_entry_tags.nodes,
    )
    return TaggerKernel(_load_function(), pin_record(tables), recent_entry_tags.tag_names)


@cache
def _load_function() -> int:
    return compile_tagger_function(_tag_spans)


def _tag_spans(
    address: int, codes_address: int, size: int, spans_address: int, count: int, ids_address: int
) -> None:
    tables = load_record(address, _TABLES_TYPE)
    codes, spans, tag_ids = view_tagger_arrays(
        codes_address, size, spans_address, count, ids_address
    )
    for index in range(count):
        tag_ids[index] = NO_TAG
    for nodes in (tables.entry_tags, tables.recent_entry_tags):
        if len(nodes) > 1:  # An empty trie has one row.
            write_entry_tags(nodes, tables.normalization_table, codes, spans, tag_ids)
    predict_tags(tables.tagger_address, codes, spans, tag_ids)
