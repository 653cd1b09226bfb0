"""Sentence tables with a column of part-of-speech tags, and the effect of corrections on them."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..files.corpus_parsers import LabeledSentence
from ..text.cleaning import remove_invisible
from ..text.corrections import apply_corrections, find_occurrences
from ..text.folding import get_folding_table
from ..text.packing import PackedStrings, lengths_to_offsets
from ..text.sentences import split_labeled_sentences
from ..text.tables import (
    SENTENCE_SCHEMA,
    build_clean_table,
    count_gold_words,
    find_gold_spans,
    get_sentence_lengths,
    pack_text,
    sum_by_sentence,
)
from .corpus import TaggedCorpus
from .features import NO_TAG

# The column has one tag for each item of `starts`. A word without a tag has "".
TAGS_FIELD = pa.field("tags", pa.list_(pa.string()))
TAGGED_SCHEMA = SENTENCE_SCHEMA.append(TAGS_FIELD)


def build_tagged_table(lines: Sequence[LabeledSentence]) -> pa.Table:
    sentences = split_labeled_sentences([line.words for line in lines])
    tags = [tag for line in lines for tag in line.tags or [""] * len(line.words)]
    table = build_clean_table(sentences, is_labeled=True)
    if count_gold_words(table).sum() < len(tags):  # Cleaning has removed an invisible word.
        words = (word for line in lines for word in line.words)
        tags = [tag for word, tag in zip(words, tags, strict=True) if remove_invisible(word)]
    return with_tags(table, pa.array(tags, pa.string()))


def with_tags(sentences: pa.Table, tags: pa.Array | None) -> pa.Table:
    """Return `sentences` with the flat `tags` of their words, or with "" for each if it is None."""
    offsets = lengths_to_offsets(count_gold_words(sentences))
    tags = pa.repeat("", int(offsets[-1])) if tags is None else tags
    column = pa.ListArray.from_arrays(offsets.astype(np.int32), tags)
    return sentences.select(SENTENCE_SCHEMA.names).append_column(TAGS_FIELD, column)


def flatten_tags(sentences: pa.Table) -> pa.Array:
    return pc.list_flatten(sentences["tags"].combine_chunks())


def get_tagged_mask(sentences: pa.Table) -> np.ndarray:
    """Return a boolean for each sentence: whether any of its words has a tag."""
    has_tag = pc.not_equal(flatten_tags(sentences), "").to_numpy(zero_copy_only=False)
    return sum_by_sentence(sentences["tags"], has_tag) > 0


def apply_tagged_corrections(sentences: pa.Table, corrections: pa.Table) -> pa.Table:
    """Like `apply_corrections`, and each occurrence of a tagged correction also gets its tags.

    A word that an untagged correction creates has no tag. Every other word keeps its tag.
    """
    if not (len(sentences) and len(corrections)):
        return sentences
    corrected = apply_corrections(sentences, corrections)
    corrections = corrections.filter(get_tagged_mask(corrections))
    tags = pa.concat_arrays([flatten_tags(sentences), flatten_tags(corrections), pa.array([""])])
    spans, new_spans = find_gold_spans(sentences), find_gold_spans(corrected)
    tag_indices = np.arange(len(spans))
    if len(corrections):
        word_indices, word_spans = _locate_correction_words(corrected, corrections)
        tag_indices = np.r_[tag_indices, len(spans) + word_indices]
        spans = np.vstack([spans, word_spans])
    # Of the tagged words that start at one position, the last applies.
    last_words = np.zeros(int(get_sentence_lengths(sentences).sum()), np.int64)
    np.maximum.at(last_words, spans[:, 0], np.arange(len(spans)))
    matches = last_words[new_spans[:, 0]]
    is_same_word = (spans[matches] == new_spans).all(1)
    new_tags = tags.take(np.where(is_same_word, tag_indices[matches], len(tags) - 1))
    return with_tags(corrected, new_tags)


def _locate_correction_words(
    sentences: pa.Table, corrections: pa.Table
) -> tuple[np.ndarray, np.ndarray]:
    """Return the index and the span in `sentences` of each word of each aligned occurrence.

    The occurrences are in ascending precedence: by length, and then by row of `corrections`.
    """
    text, word_counts = pack_text(corrections), count_gold_words(corrections)
    occurrences = find_occurrences(sentences, text, get_folding_table())
    rows = occurrences.string_indices[occurrences.is_aligned]
    order = np.lexsort((rows, text.lengths[rows]))
    rows, positions = rows[order], occurrences.positions[occurrences.is_aligned][order]
    word_indices = _expand_ranges(lengths_to_offsets(word_counts)[rows], word_counts[rows])
    shifts = np.repeat(positions - text.offsets[rows], word_counts[rows])
    return word_indices, find_gold_spans(corrections)[word_indices] + shifts[:, None]


def to_tagged_corpus(sentences: pa.Table) -> TaggedCorpus:
    """Convert `sentences`, which must have fewer than NO_TAG distinct tags."""
    tags = flatten_tags(sentences)
    tag_names = pc.unique(tags.filter(pc.not_equal(tags, "")))
    tag_ids = pc.index_in(tags, tag_names).fill_null(int(NO_TAG)).to_numpy().astype(np.uint16)
    sentence_offsets = lengths_to_offsets(count_gold_words(sentences))
    return TaggedCorpus(_pack_words(sentences), tag_ids, tag_names.to_pylist(), sentence_offsets)


def extract_word_lists(sentences: pa.Table) -> list[list[str]]:
    """Return the words of each sentence: exactly one for each of its tags."""
    words = pa.array(_pack_words(sentences).to_strings(), pa.string())
    offsets = lengths_to_offsets(count_gold_words(sentences)).astype(np.int32)
    return pa.ListArray.from_arrays(offsets, words).to_pylist()


def _pack_words(sentences: pa.Table) -> PackedStrings:
    starts, ends = find_gold_spans(sentences).T
    codes = pack_text(sentences).codes[_expand_ranges(starts, ends - starts)]
    return PackedStrings(codes, lengths_to_offsets(ends - starts))


def _expand_ranges(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Concatenate `range(start, start + length)` for each pair."""
    offsets = lengths_to_offsets(lengths)
    return np.repeat(starts - offsets[:-1], lengths) + np.arange(offsets[-1])
