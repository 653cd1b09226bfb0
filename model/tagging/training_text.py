"""Convert a tagged corpus and a word list to records and a lexicon."""

from collections import Counter
from collections.abc import Iterable
from heapq import nlargest
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from ..native.kernels import NO_RUNTIME_OPTIONS, kernel
from ..postprocessing.normalization import SYMBOL, get_class_table, get_normalization_table
from ..text.folding import get_folding_table
from ..text.packing import PackedStrings
from ..text.privacy import mask_private_word
from .corpus import TaggedCorpus
from .features import (
    CHARACTER_BLOCK_SIZE,
    CLASS_FIELD_COUNT,
    CONTEXT_LENGTH,
    FIELD_COUNT,
    FIRST_CHARACTER_ROW,
    NO_TAG,
    PADDING_RECORD,
    TAG,
    WINDOWS,
    write_spelling_fields,
)
from .word_classes import ClassLayout, TagCounts

# Each word with its frequency and its tag, as `read_word_frequencies` yields them.
WordList = Iterable[tuple[str, float, str]]

_FOLD_COUNT = 10
_CHARACTER_TABLE_SIZE = 0x20001  # It covers emoji. The last item is for the rare ideographs.
_MAX_CHARACTER_ID = 0xFFFF
_MAX_CHARACTER_BLOCK_COUNT, _MIN_CHARACTER_FREQUENCY = 3500, 2
_MAX_LIST_WORD_COUNT, _MAX_LIST_TAG_COUNT = 180_000, 100
# Any kind of word, even punctuation, is trained as an unknown word at this rate.
_UNKNOWN_WORD_RATE = 0.01


class TrainingText(NamedTuple):
    records: np.ndarray  # one for each word, with padding between sentences
    gold_tag_ids: np.ndarray  # by record
    character_ids: np.ndarray
    character_count: int
    row_count: int  # of the weights
    # The lexicon: the training words, most frequent first, and then the word list's other words.
    word_keys: np.ndarray
    word_classes: np.ndarray
    unknown_class: np.ndarray


def build_training_text(
    corpus: TaggedCorpus, word_list: WordList, rng: np.random.Generator
) -> TrainingText:
    """Each word's class comes from the other folds, so it is as unreliable as in new text."""
    list_words, list_tag_ids = _select_list_words(word_list)
    character_ids, character_count = _assign_character_ids(corpus.words.codes, list_words.codes)
    word_records, keys = _describe_words(character_ids, character_count, corpus.words)
    list_keys = _describe_words(character_ids, character_count, list_words)[1]

    distinct_keys, first_indices, inverse = np.unique(
        np.r_[keys, list_keys], return_index=True, return_inverse=True
    )
    frequencies = np.bincount(inverse[: len(keys)], minlength=len(distinct_keys))
    list_ranks = np.zeros(len(distinct_keys), np.int64)
    np.maximum.at(list_ranks, inverse[len(keys) :], np.arange(len(list_keys), 0, -1))
    order = np.lexsort((-list_ranks, -frequencies))
    word_ids = np.argsort(order)[inverse[: len(keys)]]
    # The extra word id has neither occurrences nor a tag in the list.
    list_tag_ids = np.r_[0, list_tag_ids[::-1]][np.r_[list_ranks[order], 0]]

    tag_count, is_tagged = len(corpus.tag_names), corpus.tag_ids != NO_TAG
    first_tag_row = FIRST_CHARACTER_ROW + character_count * CHARACTER_BLOCK_SIZE
    first_class_row = first_tag_row + tag_count * len(WINDOWS[TAG])
    layout = ClassLayout(first_class_row, frequencies[order], tag_count, list_tag_ids.max())
    pairs, pair_ids, pair_counts = np.unique(
        (word_ids * tag_count + corpus.tag_ids)[is_tagged], return_inverse=True, return_counts=True
    )
    tag_counts = TagCounts(*np.divmod(pairs, tag_count), pair_counts)
    classes = layout.build_classes(tag_counts, list_tag_ids)

    folds = np.arange(len(keys)) * _FOLD_COUNT // len(keys)
    for fold in range(_FOLD_COUNT):
        is_in_fold = folds == fold
        fold_counts = np.bincount(pair_ids[is_in_fold[is_tagged]], minlength=len(pairs))
        fold_classes = layout.build_classes(
            tag_counts._replace(counts=pair_counts - fold_counts),
            list_tag_ids[: np.count_nonzero(frequencies)],
        )
        word_records[is_in_fold, :CLASS_FIELD_COUNT] = fold_classes[word_ids[is_in_fold]]
    word_records[rng.random(len(keys)) < _UNKNOWN_WORD_RATE, :CLASS_FIELD_COUNT] = classes[-1]
    word_records[is_tagged, TAG] = first_tag_row + corpus.tag_ids[is_tagged] * len(WINDOWS[TAG])

    positions = _compute_record_positions(corpus, rng)
    records = np.tile(PADDING_RECORD, (positions[-1] + 1 + CONTEXT_LENGTH, 1))
    gold_tag_ids = np.full(len(records), NO_TAG, np.uint16)
    records[positions], gold_tag_ids[positions] = word_records, corpus.tag_ids
    distinct_words = corpus.words.take(first_indices[frequencies > 0])
    private_keys = _find_private_keys(character_ids, character_count, distinct_words)
    is_public = ~np.isin(distinct_keys[order], private_keys)
    return TrainingText(
        records,
        gold_tag_ids,
        character_ids,
        character_count,
        layout.end_row,
        word_keys=distinct_keys[order][is_public],
        word_classes=classes[:-1][is_public],
        unknown_class=classes[-1],
    )


def _select_list_words(word_list: WordList) -> tuple[PackedStrings, np.ndarray]:
    """Return the most frequent tagged words in descending order, and their tag ids from 1 up."""
    tagged_entries = (entry for entry in word_list if entry[0] and entry[2])
    entries = nlargest(_MAX_LIST_WORD_COUNT, tagged_entries, key=itemgetter(1))
    common_tags = Counter(tag for _, _, tag in entries).most_common(_MAX_LIST_TAG_COUNT)
    ids_by_tag = {tag: tag_id for tag_id, (tag, _) in enumerate(common_tags, 1)}
    tag_ids = np.array([ids_by_tag.get(tag, 0) for _, _, tag in entries], np.int64)
    return PackedStrings.from_strings([word for word, _, _ in entries]), tag_ids


def _assign_character_ids(codes: np.ndarray, list_codes: np.ndarray) -> tuple[np.ndarray, int]:
    """Return the id of each code point, and the number of character blocks.

    Ids are frequency ranks of folded characters. Id 0 stands for the absence of a character.
    """
    folding = get_folding_table()[get_normalization_table()[:_CHARACTER_TABLE_SIZE]]
    folding = np.minimum(folding, _CHARACTER_TABLE_SIZE - 1)
    counts, list_counts = (
        np.bincount(folding.take(array, mode="clip"), minlength=len(folding))
        for array in (codes, list_codes)
    )
    ids = np.argsort(np.lexsort((-list_counts, -counts))) + 1
    ids[counts + list_counts == 0] = _MAX_CHARACTER_ID
    # An unknown symbol is read as the most frequent one, which is usually the comma.
    is_symbol = get_class_table()[:_CHARACTER_TABLE_SIZE] & SYMBOL != 0
    ids[is_symbol & (counts == 0)] = ids[is_symbol].min()
    character_count = int((counts >= _MIN_CHARACTER_FREQUENCY).sum()) + 2
    character_ids = np.minimum(ids, _MAX_CHARACTER_ID).astype(np.uint16)[folding]
    return character_ids, min(character_count, _MAX_CHARACTER_BLOCK_COUNT)


def _find_private_keys(
    character_ids: np.ndarray, character_count: int, words: PackedStrings
) -> np.ndarray:
    """Return the keys that depend on private characters, such as a phone number's ideographs."""
    masks = PackedStrings.from_strings(list(map(mask_private_word, words.to_strings())))
    keys, mask_keys = (
        _describe_words(character_ids, character_count, strings)[1] for strings in (words, masks)
    )
    return keys[keys != mask_keys]


def _describe_words(
    character_ids: np.ndarray, character_count: int, words: PackedStrings
) -> tuple[np.ndarray, np.ndarray]:
    """Return each word's record, with only its spelling fields set, and each word's key."""
    records = np.zeros((len(words.lengths), FIELD_COUNT), np.uint16)
    keys = np.empty(len(records), np.uint64)
    _write_records(character_ids, character_count, words.codes.copy(), words.offsets, records, keys)
    return records, keys


@kernel(**NO_RUNTIME_OPTIONS)
def _write_records(
    character_ids: np.ndarray,
    character_count: int,
    codes: np.ndarray,
    offsets: np.ndarray,
    records: np.ndarray,
    keys: np.ndarray,
) -> None:
    for index in range(len(records)):
        start, end = offsets[index], offsets[index + 1]
        keys[index] = write_spelling_fields(
            character_ids, character_count, codes, start, end, records[index]
        )


def _compute_record_positions(corpus: TaggedCorpus, rng: np.random.Generator) -> np.ndarray:
    """Return the index of each word's record, leaving room for padding before sentences.

    A line of new text often has several sentences, so half of the sentences that follow a symbol
    get no padding.
    """
    starts = corpus.sentence_offsets[:-1]
    previous_codes = corpus.words.codes[corpus.words.offsets[starts] - 1]
    is_joined = (get_class_table()[previous_codes] & SYMBOL != 0) & (rng.random(len(starts)) < 0.5)
    steps = np.ones(len(corpus.tag_ids), np.int64)
    steps[starts[~is_joined | (starts == 0)]] += CONTEXT_LENGTH
    return np.cumsum(steps) - 1
