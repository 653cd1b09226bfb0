"""Convert sentences between Arrow tables and the arrays that kernels use."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .folding import get_folding_table
from .packing import SPACE_CODE, PackedStrings, decode, encode, lengths_to_offsets
from .sentences import Sentences, clean_sentences, hash_sentences

# `starts` contains the offset of each gold word, and is empty for raw text.
SENTENCE_SCHEMA = pa.schema(
    [("id", pa.uint64()), ("text", pa.string()), ("starts", pa.list_(pa.int32()))]
)


def build_sentence_table(sentences: Sentences, is_labeled: bool) -> pa.Table:
    return _build_table(hash_sentences(sentences.packed), sentences, is_labeled)


def build_clean_table(sentences: Sentences, is_labeled: bool) -> pa.Table:
    """Return the cleaned sentences that are not empty, with the hashes of the original ones."""
    cleaned = clean_sentences(sentences, is_labeled)
    table = _build_table(hash_sentences(sentences.packed), cleaned, is_labeled)
    is_kept = cleaned.packed.lengths > 0
    return table if is_kept.all() else table.filter(is_kept)


def _build_table(hashes: np.ndarray, sentences: Sentences, is_labeled: bool) -> pa.Table:
    packed = sentences.packed
    positions = np.flatnonzero(sentences.starts) if is_labeled else np.empty(0, np.int64)
    (starts,) = group_by_sentence(packed.offsets, positions)
    return pa.table([hashes, packed.to_strings(), starts], schema=SENTENCE_SCHEMA)


def group_by_sentence(
    offsets: np.ndarray, positions: np.ndarray, *value_arrays: np.ndarray
) -> list[pa.Array]:
    """Group sorted `positions` in the concatenated text into one list for each sentence.

    The first column returned has positions relative to the sentence. It is followed by one column
    for each of `value_arrays`, which have one value for each position.
    """
    bounds = np.searchsorted(positions, offsets)
    relative_positions = positions - np.repeat(offsets[:-1], np.diff(bounds))
    return [
        pa.ListArray.from_arrays(bounds.astype(np.int32), values.astype(np.int32))
        for values in (relative_positions, *value_arrays)
    ]


def flatten_column(table: pa.Table, column: str, shifts: np.ndarray | None = None) -> np.ndarray:
    """Concatenate the lists in `column`, adding `shifts[row]` to the values of each row."""
    values = pc.list_flatten(table[column]).to_numpy().astype(np.int64)
    if shifts is None:
        return values
    return values + np.repeat(shifts[: len(table)], pc.list_value_length(table[column]).to_numpy())


def sum_by_sentence(lists: pa.ChunkedArray, values: np.ndarray) -> np.ndarray:
    """Return each sentence's sum of `values`, which has one value for each item of `lists`."""
    return np.diff(
        lengths_to_offsets(values)[lengths_to_offsets(pc.list_value_length(lists).to_numpy())]
    )


def get_sentence_lengths(table: pa.Table) -> np.ndarray:
    return pc.utf8_length(table["text"]).to_numpy()


def join_strings(strings: pa.ChunkedArray, separator: str = "") -> str:
    """Return `separator.join(strings)`, without creating a Python string for each row."""
    single_list = pa.ListArray.from_arrays([0, len(strings)], strings.combine_chunks())
    return pc.binary_join(single_list, separator)[0].as_py()


def join_sentences(table: pa.Table) -> str:
    return join_strings(table["text"], "\n")


def pack_strings(strings: pa.ChunkedArray) -> PackedStrings:
    return PackedStrings(
        encode(join_strings(strings)), lengths_to_offsets(pc.utf8_length(strings).to_numpy())
    )


def pack_text(table: pa.Table) -> PackedStrings:
    return pack_strings(table["text"])


def pack_folded_text(table: pa.Table) -> PackedStrings:
    codes, offsets = pack_text(table)
    return PackedStrings(get_folding_table()[codes], offsets)


def table_to_sentences(table: pa.Table) -> Sentences:
    packed = pack_text(table)
    starts = np.zeros(len(packed.codes), np.uint8)
    starts[flatten_column(table, "starts", packed.offsets)] = 1
    return Sentences(packed, starts)


def extract_gold_words(table: pa.Table) -> pa.Array:
    """Return the gold words of all the sentences as one flat array."""
    (codes, _), starts = table_to_sentences(table)
    words = pc.split_pattern(
        [decode(np.insert(codes, np.flatnonzero(starts), SPACE_CODE))], " "
    ).values
    return words.filter(pc.not_equal(words, ""))


def count_gold_words(table: pa.Table) -> np.ndarray:
    return pc.list_value_length(table["starts"]).to_numpy()


def find_gold_spans(table: pa.Table) -> np.ndarray:
    """Return the start and the end of each gold word in the concatenated text."""
    codes, offsets = pack_text(table)
    starts = flatten_column(table, "starts", offsets)
    boundaries = np.sort(np.r_[starts, offsets, np.flatnonzero(codes == SPACE_CODE)])
    return np.column_stack([starts, boundaries[boundaries.searchsorted(starts, "right")]])


def get_gold_starts(table: pa.Table) -> np.ndarray:
    """Return 1 at each position where a gold word starts. Models treat a space as a word."""
    packed, starts = table_to_sentences(table)
    return starts | (packed.codes == SPACE_CODE)


def hash_segmentations(table: pa.Table) -> np.ndarray:
    """Return a hash of each sentence's word boundaries, to compare segmentations of one text."""
    packed, starts = table_to_sentences(table)
    # The sentence hash ignores spaces, so this hash ignores their positions too.
    boundary_flags = np.where(packed.codes == SPACE_CODE, SPACE_CODE, starts).astype(np.uint32)
    return hash_sentences(PackedStrings(boundary_flags, packed.offsets))


def hash_examples(table: pa.Table) -> np.ndarray:
    """Return a combined hash of each sentence's text and segmentation."""
    return table["id"].to_numpy() ^ hash_segmentations(table)
