"""Word-level scores by character span, from per-sentence counts that can be summed or resampled."""

from collections.abc import Container, Iterable, Sequence
from itertools import chain

import numpy as np

from ..text.packing import lengths_to_offsets
from ..text.privacy import is_known_word

# The columns of an array of word counts.
GOLD, PREDICTED, CORRECT, OOV, OOV_CORRECT = range(5)
SCORE_NAMES = {
    "f1": "F1",
    "precision": "Precision",
    "recall": "Recall",
    "oov_rate": "OOV rate",
    "oov_recall": "OOV recall",
    "iv_recall": "IV recall",
    "f1_without_oov": "F1 without OOV",
    "gold_words": "Gold words",
    "predicted_words": "Predicted words",
    "right_words": "Correct words",
    "tag_accuracy": "Tag accuracy",
    "tagged_words": "Tagged words",
}
Scores = dict[str, float | int | None]
Lines = Sequence[Sequence[str]]


def count_words(
    gold: Lines, predicted: Lines, known_words: Container[str] | None = None
) -> np.ndarray:
    """Return the word counts of each line of `gold`, with shape [lines, 5].

    `gold` and `predicted` must contain the same text, but their line breaks can differ. A gold word
    is out of vocabulary (OOV) if `known_words` is set and contains neither it nor its pseudonym.
    """
    gold_words = list(chain.from_iterable(gold))
    gold_bounds = lengths_to_offsets(_count_characters(gold_words))
    predicted_bounds = lengths_to_offsets(_count_characters(chain.from_iterable(predicted)))
    is_correct = _find_correct_words(gold_bounds, predicted_bounds)
    is_oov = np.array(
        [known_words is not None and not is_known_word(word, known_words) for word in gold_words],
        bool,
    )
    gold_counts = [len(line) for line in gold]
    rows = np.repeat(np.arange(len(gold)), gold_counts)
    masked_counts = (
        np.bincount(rows[mask], minlength=len(gold))
        for mask in (is_correct, is_oov, is_correct & is_oov)
    )
    predicted_counts = np.diff(
        np.searchsorted(predicted_bounds, gold_bounds[lengths_to_offsets(gold_counts)])
    )
    return np.column_stack([gold_counts, predicted_counts, *masked_counts]).astype(np.int64)


def _count_characters(words: Iterable[str]) -> list[int]:
    """Return each word's length without white space, which a dictionary entry may contain."""
    return [len("".join(word.split())) for word in words]


def compute_f1_from_starts(gold_starts: np.ndarray, predicted_starts: np.ndarray) -> float:
    gold_bounds, predicted_bounds = (
        np.r_[np.flatnonzero(starts), len(starts)] for starts in (gold_starts, predicted_starts)
    )
    correct_count = int(_find_correct_words(gold_bounds, predicted_bounds).sum())
    return 200 * correct_count / max(1, len(gold_bounds) + len(predicted_bounds) - 2)


def _find_correct_words(gold_bounds: np.ndarray, predicted_bounds: np.ndarray) -> np.ndarray:
    """Return a mask of the gold words whose start and end are consecutive `predicted_bounds`."""
    indices = np.searchsorted(predicted_bounds, gold_bounds)
    is_predicted = predicted_bounds[indices] == gold_bounds
    return is_predicted[:-1] & is_predicted[1:] & (np.diff(indices) == 1)


def compute_f1(totals: np.ndarray) -> np.ndarray:
    return 200 * totals[..., CORRECT] / np.maximum(1, totals[..., GOLD] + totals[..., PREDICTED])


def summarize_counts(counts: np.ndarray, with_oov: bool = True) -> Scores:
    """Return the scores as percentages. A score whose denominator is 0 is None."""
    gold, predicted, correct, oov, oov_correct = counts.sum(0).tolist()
    iv_totals = counts[counts[:, OOV] == 0].sum(0).tolist()
    oov_scores = {
        "oov_rate": _to_percent(oov, gold),
        "oov_recall": _to_percent(oov_correct, oov),
        "iv_recall": _to_percent(correct - oov_correct, gold - oov),
        "f1_without_oov": _to_percent(
            2 * iv_totals[CORRECT], iv_totals[GOLD] + iv_totals[PREDICTED]
        ),
    }
    return {
        "f1": _to_percent(2 * correct, gold + predicted),
        "precision": _to_percent(correct, predicted),
        "recall": _to_percent(correct, gold),
        **(oov_scores if with_oov else dict.fromkeys(oov_scores)),
        "gold_words": gold,
        "predicted_words": predicted,
        "right_words": correct,
    }


def _to_percent(numerator: int, denominator: int) -> float | None:
    return round(100 * numerator / denominator, 4) if denominator else None


def bootstrap_f1_gain(
    candidate_counts: np.ndarray, baseline_counts: np.ndarray, sample_count: int = 1000
) -> tuple[float, float]:
    """Return a 95% paired bootstrap interval for the candidate's F1 minus the baseline's F1.

    Both arrays must contain counts for the same sentences.
    """
    rng, row_count = np.random.default_rng(0), len(candidate_counts)
    gains = []
    for _ in range(sample_count):
        weights = np.bincount(rng.integers(row_count, size=row_count), minlength=row_count)
        gains.append(compute_f1(weights @ candidate_counts) - compute_f1(weights @ baseline_counts))
    low, high = np.percentile(gains, [2.5, 97.5])
    return float(low), float(high)
