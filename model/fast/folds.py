"""Training examples whose features are computed from the other folds of the text.

Otherwise every training word would be in the lexicon, and the model would not learn to segment
unseen words. Each fold also contributes fragments of a few words without their context, because a
corpus has almost no lines that resemble a search query or a tag.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..text.packing import PackedStrings
from .character_classes import count_character_positions, create_usage_view
from .entries import NgramEntries
from .features import PADDING_ID, PADDING_LENGTH
from .trainer import View
from .training_text import TrainingText, compute_streams

_FOLD_COUNT = 10
# The probability that a word is copied as a fragment, by its length. Long words are rare in text.
_SINGLE_WORD_RATES = np.array([0, 0, 0.04, 0.12])
# The same for a run of words, by their number. Without these, every query would become one word.
_PHRASE_RATES = {2: 0.015, 3: 0.012}
_FRAGMENT_SEPARATOR_LENGTH = 3  # No feature of a gap reads beyond so much padding.
_PADDING_POSITION = 0  # Every training text begins with padding.


class Examples(NamedTuple):
    text: TrainingText
    streams: np.ndarray
    usage_view: View


def split_folds(text: TrainingText, ids: np.ndarray) -> list[slice]:
    """Divide the text before the corrections into folds of entire lines."""
    is_padding = ids[: text.corrections_start + PADDING_LENGTH] == PADDING_ID
    # A single space inside a line also has the padding's id.
    line_ends = 1 + np.flatnonzero(~is_padding[:-2] & is_padding[1:-1] & is_padding[2:])
    bounds = np.r_[0, line_ends]
    targets = np.linspace(0, bounds[-1], _FOLD_COUNT + 1)
    return [slice(*pair) for pair in pairwise(np.unique(bounds[bounds.searchsorted(targets)]))]


def build_examples(
    text: TrainingText,
    ids: np.ndarray,
    id_count: int,
    folds: list[slice],
    entries: NgramEntries,
    rng: np.random.Generator,
) -> Examples:
    """Return each fold with its fragments, and then the corrections.

    Corrections are in no fold, so they have the features that the final model will compute.
    """
    total_counts = count_character_positions(ids, text.starts, id_count)
    padding = np.full(PADDING_LENGTH + 1, _PADDING_POSITION)
    parts = []
    for fold_index, fold in enumerate([*folds, None]):
        if fold:
            fragments = fold.start + _sample_fragments(ids[fold], text.starts[fold], rng)
            positions = np.r_[fold.start : fold.stop, fragments, padding]
            slots = entries.build_slots(fold_index)
            extended_fold = slice(fold.start, fold.stop + 1)
            counts = total_counts - count_character_positions(
                ids[extended_fold], text.starts[extended_fold], id_count
            )
        else:
            positions = np.arange(text.corrections_start, len(ids))
            slots, counts = entries.build_slots(), total_counts
        streams = compute_streams(ids[positions], entries.pilots, slots)
        groups = create_usage_view(counts).groups.astype(np.uint8)[ids[positions]]
        parts.append((text.codes[positions], text.starts[positions], streams, groups))
    codes, starts, streams, groups = map(np.concatenate, zip(*parts, strict=True))
    corrections_start = len(codes) - len(parts[-1][0])
    usage_view = create_usage_view(total_counts)._replace(groups_by_position=groups)
    return Examples(TrainingText(codes, starts, corrections_start), streams, usage_view)


def _sample_fragments(ids: np.ndarray, starts: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return the positions of random runs of words, each after some positions of padding."""
    bounds = np.flatnonzero(np.r_[starts, 1])
    word_indices = np.flatnonzero(ids[bounds[:-1]] != PADDING_ID)
    single_word_rates = _SINGLE_WORD_RATES.take(np.diff(bounds)[word_indices], mode="clip")
    span_arrays = []
    rates_by_word_count: dict[int, np.ndarray | float] = {1: single_word_rates, **_PHRASE_RATES}
    for word_count, rates in rates_by_word_count.items():
        first_words = word_indices[rng.random(len(word_indices)) < rates]
        span_arrays.append(bounds.take(np.c_[first_words, first_words + word_count], mode="clip"))
    spans = np.concatenate(span_arrays)
    fragments = PackedStrings(np.arange(len(ids)), spans.ravel()).take(2 * np.arange(len(spans)))
    separators = np.repeat(fragments.offsets[:-1], _FRAGMENT_SEPARATOR_LENGTH)
    return np.insert(fragments.codes, separators, _PADDING_POSITION)
