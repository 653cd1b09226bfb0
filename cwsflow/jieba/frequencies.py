"""A substitute for jieba's word frequencies, of which a model stores only the order."""

from collections.abc import Mapping
from types import MappingProxyType

from ..model.segmenter.segmenter import Segmenter


def estimate_frequencies(segmenter: Segmenter) -> Mapping[str, int]:
    """Estimate each training word's count from its rank, by Zipf's law.

    The rarest word and each other dictionary entry have 1. A word to split has 0.
    """
    words = segmenter.model.get_training_words()
    frequencies = {word: len(words) // rank for rank, word in enumerate(words, 1)}
    for word, action, _ in segmenter.tagged_entries:
        if action == "split":
            frequencies[word.replace(" ", "")] = 0
        else:
            frequencies[word] = frequencies.get(word) or 1
    return MappingProxyType(frequencies)
