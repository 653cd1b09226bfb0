"""The words of a dataset's corrections that should be one token in every sentence."""

from collections.abc import Collection
from itertools import compress
from typing import NamedTuple

from ...model.text.corrections import apply_corrections, count_segmentations, select_corrected_words
from .dataset import WORD_SEARCH_CHARACTERS, Dataset, Split


class CorrectedWords(NamedTuple):
    words: list[str]
    contradicted_words: list[str]  # those of `words` that the training text splits


def find_corrected_words(dataset: Dataset, inherited_words: Collection[str]) -> CorrectedWords:
    """Apply `select_corrected_words` to `dataset`. `inherited_words` are the previous model's."""
    if not len(corrections := dataset.read_corrections()):
        return CorrectedWords([], [])
    sample = dataset.sample_sentences(Split.TRAIN, WORD_SEARCH_CHARACTERS)
    words = select_corrected_words(corrections, sample, inherited_words)
    _, split_counts = count_segmentations(apply_corrections(sample, corrections), words)
    return CorrectedWords(words, list(compress(words, split_counts)))
