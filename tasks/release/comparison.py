"""A challenger's and its baselines' evaluations on the same sentences, compared per corpus.

Two models are compared on the unseen sentences: those that neither was trained on.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...model.scoring.comparison import compute_f1_gain, is_worse
from ..training.dev_text import MIN_SENTENCE_COUNT
from .evaluation import Evaluation

MIN_RANKING_SENTENCE_COUNT = 3 * MIN_SENTENCE_COUNT
_SMALL_CORPORA_GROUP = "the small corpora"


class Baseline(NamedTuple):
    """The champion, or a reference: a former champion that is still the best on some corpus."""

    version: str
    evaluation: Evaluation


class CorpusDrop(NamedTuple):
    corpus: str
    version: str  # of the baseline
    points: float  # the baseline's F1 minus the challenger's
    is_regression: bool  # it significantly exceeds the limit
    note: str = ""


@dataclass(frozen=True)
class Comparison:
    challenger: Evaluation
    champion: Baseline | None
    references: Sequence[Baseline] = ()

    @property
    def baselines(self) -> list[Baseline]:
        return [*([self.champion] if self.champion else []), *self.references]

    def find_worst_drop(self, max_drop: float, scores_seen: bool = False) -> CorpusDrop | None:
        """Return the largest regression, or else the largest drop, or None if none is measurable.

        With `scores_seen`, a corpus with mostly seen sentences is also compared on all of them.
        """
        challenger, champion, drops = self.challenger, self.champion, []
        groups = _group_rows_by_corpus(challenger)
        test_count = len(groups) * len(self.baselines)

        def add_drop(corpus: str, version: str, counts: Sequence[np.ndarray], note: str) -> None:
            if len(counts[0]) >= MIN_SENTENCE_COUNT:
                is_regression = is_worse(counts[0], counts[1], max_drop, test_count)
                points = 0.0 - compute_f1_gain(*counts)
                drops.append(CorpusDrop(corpus, version, points, is_regression, note))

        for corpus, rows in groups.items():
            baselines = self.baselines
            # If the challenger improves on the champion, any drop was already the champion's.
            if champion and _compute_gain(challenger, champion.evaluation, rows) > 0:
                baselines = [champion]
            for version, evaluation in baselines:
                add_drop(corpus, version, get_paired_counts(challenger, evaluation, rows), "")
            if champion and scores_seen:
                # Sentences that the champion was trained on favour it, so they can only reject.
                unseen_mask = challenger.not_trained_mask & champion.evaluation.not_trained_mask
                if _is_mostly_seen(unseen_mask, rows):
                    note = (
                        f" (all {len(rows):,} sentences were scored, because only "
                        f"{unseen_mask[rows].sum():,} are unseen by both models: add dev text "
                        "that neither was trained on)"
                    )
                    counts = challenger.counts[rows], champion.evaluation.counts[rows]
                    add_drop(corpus, champion.version, counts, note)
        return max(drops, key=lambda drop: (drop.is_regression, drop.points), default=None)

    def find_best_versions(self) -> set[str]:
        """Return the baselines with the highest F1 on some corpus, or on all corpora together."""
        best_versions = set()
        for rows in [*_group_rows_by_corpus(self.challenger).values(), None]:
            best = Baseline("", self.challenger)
            for baseline in self.baselines:
                if _compute_gain(baseline.evaluation, best.evaluation, rows) > 0:
                    best = baseline
            best_versions.add(best.version)
        return best_versions - {""}


def has_too_few_unseen_sentences(challenger: Evaluation, champion: Evaluation) -> bool:
    """Return whether too few dev sentences are unseen by both models, overall or in a corpus."""
    unseen_mask = challenger.not_trained_mask & champion.not_trained_mask
    groups = _group_rows_by_corpus(challenger).values()
    return unseen_mask.sum() < MIN_RANKING_SENTENCE_COUNT or any(
        _is_mostly_seen(unseen_mask, rows) for rows in groups
    )


def get_paired_counts(
    first: Evaluation, second: Evaluation, rows: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Return both models' counts on the `rows` (default: all) that neither was trained on."""
    rows = np.arange(len(first.not_trained_mask)) if rows is None else rows
    rows = rows[first.not_trained_mask[rows] & second.not_trained_mask[rows]]
    return first.counts[rows], second.counts[rows]


def _compute_gain(first: Evaluation, second: Evaluation, rows: np.ndarray | None) -> float:
    return compute_f1_gain(*get_paired_counts(first, second, rows))


def _group_rows_by_corpus(evaluation: Evaluation) -> dict[str, np.ndarray]:
    """Map each corpus name to its row indices. Corpora under MIN_SENTENCE_COUNT form one group."""
    names, corpus_indices, sizes = np.unique(
        evaluation.corpus_names, return_inverse=True, return_counts=True
    )
    large_corpora = np.flatnonzero(sizes >= MIN_SENTENCE_COUNT)
    groups = {names[index]: np.flatnonzero(corpus_indices == index) for index in large_corpora}
    small_rows = np.flatnonzero(sizes[corpus_indices] < MIN_SENTENCE_COUNT)
    return groups | ({_SMALL_CORPORA_GROUP: small_rows} if len(small_rows) else {})


def _is_mostly_seen(unseen_mask: np.ndarray, rows: np.ndarray) -> bool:
    return 2 * unseen_mask[rows].sum() < len(rows)
