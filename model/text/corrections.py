"""Find corrections and other strings in labelled sentences, and apply the corrections."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import regex

from ..native.kernels import kernel
from .folding import fold_text, get_folding_table
from .matching import Trie
from .packing import SPACE_CODE, PackedStrings, lengths_to_offsets
from .privacy import is_private_word
from .sentences import split_labeled_sentences
from .tables import (
    build_sentence_table,
    extract_gold_words,
    group_by_sentence,
    pack_text,
    table_to_sentences,
)

CORRECTION_WEIGHT = 8  # one occurrence in a correction counts as this many in a corpus
_CHINESE_WORD = regex.compile(r"(?=.*\p{Han}).{2,32}")


class StringOccurrences(NamedTuple):
    """The occurrences of some strings in labelled sentences. Each array has one item for each."""

    string_indices: np.ndarray  # among strings that are equal after normalisation, the last
    rows: np.ndarray
    positions: np.ndarray  # in the concatenated text
    is_aligned: np.ndarray  # the occurrence starts and ends at word boundaries
    is_split: np.ndarray  # the occurrence contains a word boundary

    def count_by_string(self, mask: np.ndarray, string_count: int) -> np.ndarray:
        """Return, for each string, the number of its occurrences that `mask` selects."""
        return np.bincount(self.string_indices[mask], minlength=string_count)


def find_occurrences(
    sentences: pa.Table, strings: PackedStrings, normalization_table: np.ndarray
) -> StringOccurrences:
    """Find `strings` in `sentences`, after mapping both through `normalization_table`."""
    text, starts = table_to_sentences(sentences)
    trie = Trie(PackedStrings(normalization_table[strings.codes], strings.offsets))
    normalized_text = PackedStrings(normalization_table[text.codes], text.offsets)
    positions, lengths, string_indices = trie.find_matches(normalized_text)
    is_word_end = np.append((starts == 1) | (text.codes == SPACE_CODE), True)
    is_aligned = (starts[positions] == 1) & is_word_end[positions + lengths]
    cumulative_starts = lengths_to_offsets(starts)
    is_split = cumulative_starts[positions + lengths] > cumulative_starts[positions + 1]
    rows = text.offsets.searchsorted(positions, "right") - 1
    return StringOccurrences(string_indices, rows, positions, is_aligned, is_split)


def apply_corrections(sentences: pa.Table, corrections: pa.Table) -> pa.Table:
    """Return `sentences` with each occurrence of a correction segmented as in that correction.

    An occurrence counts only if it starts and ends at word boundaries, so 和服 does not change
    产品 和 服务. Where occurrences overlap, the longer correction takes precedence, then the later.
    """
    if not (len(sentences) and len(corrections)):
        return sentences
    text, starts = table_to_sentences(sentences)
    correction_text, correction_starts = table_to_sentences(corrections)
    occurrences = find_occurrences(sentences, pack_text(corrections), get_folding_table())
    positions = occurrences.positions[occurrences.is_aligned]
    correction_rows = occurrences.string_indices[occurrences.is_aligned]
    order = np.lexsort((correction_rows, correction_text.lengths[correction_rows]))
    positions, correction_rows = positions[order], correction_rows[order]
    starts = np.append(starts, np.uint8(0))  # for the boundary after the last word
    _overwrite_starts(
        starts,
        positions,
        correction_text.lengths[correction_rows],
        correction_starts,
        correction_text.offsets[correction_rows],
    )
    word_positions = np.flatnonzero(starts[:-1] & (text.codes != SPACE_CODE))
    (column,) = group_by_sentence(text.offsets, word_positions)
    column_index = sentences.schema.get_field_index("starts")
    return sentences.set_column(column_index, sentences.schema.field(column_index), column)


def join_words(sentences: pa.Table, words: Sequence[str]) -> pa.Table:
    """Return `sentences` with each of `words` as one word, wherever its ends are boundaries."""
    if not words:
        return sentences
    lines = split_labeled_sentences([[word] for word in words])
    return apply_corrections(sentences, build_sentence_table(lines, is_labeled=True))


def count_segmentations(sentences: pa.Table, words: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """Return how often each of `words` is one word in `sentences`, and how often it is several."""
    matches = find_occurrences(sentences, PackedStrings.from_strings(words), get_folding_table())
    # Words such as A股 and B股 are equal after folding, and the last of them has their matches.
    folded_words = list(map(fold_text, words))
    last_indices = {word: index for index, word in enumerate(folded_words)}
    indices = [last_indices[word] for word in folded_words]
    return (
        matches.count_by_string(matches.is_aligned & ~matches.is_split, len(words))[indices],
        matches.count_by_string(matches.is_aligned & matches.is_split, len(words))[indices],
    )


def extract_chinese_words(corrections: pa.Table) -> list[str]:
    """Return the distinct words of 2 to 32 characters that contain a Chinese character."""
    words = extract_gold_words(corrections).unique().to_pylist() if len(corrections) else []
    return list(filter(_CHINESE_WORD.fullmatch, words))


def extract_punctuated_words(corrections: pa.Table) -> list[str]:
    """Return the distinct non-Chinese words of several characters that contain punctuation.

    An example is ……. The post-processing rules allow such a word only if they know it.
    """
    words = extract_gold_words(corrections).unique().to_pylist() if len(corrections) else []
    return [
        word
        for word in words
        if len(word) > 1 and not (word.isalnum() or _CHINESE_WORD.fullmatch(word))
    ]


def select_corrected_words(
    corrections: pa.Table, training_sentences: pa.Table, inherited_words: Collection[str] = ()
) -> list[str]:
    """Return the words of `corrections` that should be one token in every sentence.

    A word qualifies if no correction splits it, and if its weighted count in `corrections` reaches
    its count in `training_sentences`. A more frequent word is left to the model, since it may be
    one word only in some contexts. `inherited_words`, those of the previous model, need not reach
    that count, so a growing corpus never outvotes a word that has once qualified.
    """
    words = sorted(word for word in extract_chinese_words(corrections) if not is_private_word(word))
    if not words:
        return []
    correction_counts, correction_split_counts = count_segmentations(corrections, words)
    # The splits that a correction has replaced do not count against its word.
    whole_counts = count_segmentations(training_sentences, words)[0]
    split_counts = count_segmentations(apply_corrections(training_sentences, corrections), words)[1]
    is_selected = CORRECTION_WEIGHT * correction_counts >= np.maximum(
        whole_counts + split_counts, 1
    )
    is_selected |= np.array(list(map(set(inherited_words).__contains__, words)))
    return [words[index] for index in np.flatnonzero(is_selected & (correction_split_counts == 0))]


@kernel
def _overwrite_starts(
    starts: np.ndarray,
    positions: np.ndarray,
    lengths: np.ndarray,
    source_starts: np.ndarray,
    source_positions: np.ndarray,
) -> None:
    for index in range(len(positions)):
        for offset in range(lengths[index]):
            starts[positions[index] + offset] = source_starts[source_positions[index] + offset]
        starts[positions[index] + lengths[index]] = 1
