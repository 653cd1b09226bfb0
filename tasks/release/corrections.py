"""Checking which corrections a model reproduces, and what contradicts the others."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, groupby
from typing import ClassVar, NamedTuple

import numpy as np
import pyarrow as pa

from ...model.postprocessing.normalization import get_normalization_table, normalize_text
from ...model.segmenter.segmenter import Segmenter
from ...model.text.corrections import extract_chinese_words, find_occurrences
from ...model.text.packing import SPACE_CODE, PackedStrings, decode
from ...model.text.sentences import Sentences, to_raw_text
from ...model.text.tables import (
    build_sentence_table,
    get_gold_starts,
    hash_examples,
    table_to_sentences,
)
from ..registry.champions import ReleasedModel
from ..registry.stored_model import StoredModel
from .evaluation import DistributedSegmenter
from .gate import CorrectionMetrics


class CorrectionFailure(NamedTuple):
    """A correction that a model segments differently."""

    correction: str
    expected: str  # `expected` and `actual` contain only the words that differ
    actual: str
    conflict: str  # the rule, dictionary entry or other correction that contradicts it, or ""


def remove_unattested_spaces(corrections: pa.Table, raw_sentences: pa.Table) -> pa.Table:
    """Return `corrections` with their text as a user would pass it to the segmenter.

    A labelled sentence keeps a space between two Latin or numeric words, which forces a boundary.
    The space remains only if `raw_sentences` usually have it too: in `iPhone 15`, not in `i Phone`.
    """
    (codes, offsets), starts = table_to_sentences(corrections)
    positions = np.flatnonzero(codes == SPACE_CODE)
    bounds = np.flatnonzero(np.r_[get_gold_starts(corrections), 1])
    text, indices = normalize_text(decode(codes)), bounds.searchsorted(positions)
    pairs = [text[bounds[index - 1] : bounds[index + 2]] for index in indices]
    strings = list({*pairs, *(pair.replace(" ", "") for pair in pairs)})
    matches = find_occurrences(
        raw_sentences, PackedStrings.from_strings(strings), get_normalization_table()
    )
    counts = Counter(strings[index] for index in matches.string_indices)
    is_unattested = [counts[pair] < max(1, counts[pair.replace(" ", "")]) for pair in pairs]
    removed = positions[np.array(is_unattested, bool)]
    packed = PackedStrings(np.delete(codes, removed), offsets - removed.searchsorted(offsets))
    return build_sentence_table(Sentences(packed, np.delete(starts, removed)), is_labeled=True)


def find_correction_failures(
    segmenter: DistributedSegmenter, corrections: pa.Table, model: ReleasedModel
) -> dict[int, CorrectionFailure]:
    """Map the row index of each correction that `model` does not reproduce to its failure."""
    if not len(corrections):
        return {}
    texts = corrections["text"].to_pylist()
    expected_words = table_to_sentences(corrections).to_word_lists()
    stage = f"Check {model.version} on the corrections"
    predictions = segmenter.segment_texts(stage, model.stored, texts)
    wrong_predictions = {
        row: words for row, words in enumerate(predictions) if words != expected_words[row]
    }
    if not wrong_predictions:
        return {}
    conflicts = segmenter.runtime.cluster.run_task(
        partial(_describe_conflicts, corrections, model.stored, wrong_predictions)
    )
    return {
        row: CorrectionFailure(
            " ".join(expected_words[row]),
            _format_differing_words(expected_words[row], words),
            _format_differing_words(words, expected_words[row]),
            conflict,
        )
        for (row, words), conflict in zip(wrong_predictions.items(), conflicts, strict=True)
    }


def compute_correction_metrics(
    segmenter: DistributedSegmenter,
    corrections: pa.Table,
    challenger: ReleasedModel,
    champion: ReleasedModel,
) -> CorrectionMetrics:
    challenger_failures, champion_failures = (
        find_correction_failures(segmenter, corrections, model) for model in (challenger, champion)
    )
    new_failures = [
        failure for row, failure in challenger_failures.items() if row not in champion_failures
    ]
    old_corrections = champion.stored.read_corrections()
    removed_ids = set(old_corrections["id"].to_pylist()) - set(corrections["id"].to_pylist())
    entries, old_entries = (
        dict(model.stored.read_dictionary()) for model in (challenger, champion)
    )
    return CorrectionMetrics(
        champion_reproduced_count=len(corrections) - len(champion_failures),
        gained_count=len(champion_failures.keys() - challenger_failures.keys()),
        regressed=[failure.expected for failure in new_failures if not failure.conflict],
        overridden=[failure.expected for failure in new_failures if failure.conflict],
        added_count=len(np.setdiff1d(hash_examples(corrections), hash_examples(old_corrections))),
        removed_count=len(removed_ids),
        added_entry_count=len(entries.items() - old_entries.items()),
        removed_entry_count=len(old_entries.keys() - entries.keys()),
    )


@dataclass
class _OracleModel:
    """A model that predicts `starts`, so that any error is due to a rule or the dictionary."""

    uses_all_cores: ClassVar[bool] = False
    words: list[str]
    starts: np.ndarray

    def predict_word_starts(self, codes: np.ndarray) -> np.ndarray:
        return np.resize(self.starts, len(codes))

    def get_training_words(self) -> list[str]:
        return self.words


def _describe_conflicts(
    corrections: pa.Table, model: StoredModel, wrong_predictions: dict[int, list[str]]
) -> list[str]:
    """For each row in `wrong_predictions`, describe what contradicts the correction, or give ""."""
    oracle = _OracleModel(model.read_training_words(), np.ones(1, np.uint8))
    rule_segmenter = Segmenter(oracle)
    dictionary_segmenter = Segmenter(oracle, model.read_dictionary())
    texts = corrections["text"].to_pylist()
    expected_words = table_to_sentences(corrections).to_word_lists()
    rows_by_conflicting_word, descriptions = _find_conflicting_words(corrections), []
    for row, actual in wrong_predictions.items():
        expected = expected_words[row]
        oracle.starts = get_gold_starts(corrections.slice(row, 1))
        conflicting_rows = [
            other_row
            for _, word in sorted(pair_with_ends(actual) ^ pair_with_ends(expected))
            for other_row in rows_by_conflicting_word.get(word, ())
            if other_row != row
        ]
        if (words := rule_segmenter.cut(texts[row])) != expected:
            description = f"a rule produces {_format_differing_words(words, expected)}"
            if to_raw_text([expected]) != [texts[row]]:
                description += " where the text has no space"
        elif (words := dictionary_segmenter.cut(texts[row])) != expected:
            description = f"the dictionary produces {_format_differing_words(words, expected)}"
        elif conflicting_rows:
            description = f"another correction has {' '.join(expected_words[conflicting_rows[0]])}"
        else:
            description = ""
        descriptions.append(description)
    return descriptions


def _find_conflicting_words(corrections: pa.Table) -> dict[str, Sequence[int]]:
    """Map each word of one correction that another correction splits to the rows of the two."""
    words = extract_chinese_words(corrections)
    matches = find_occurrences(
        corrections, PackedStrings.from_strings(words), get_normalization_table()
    )
    unsplit_rows, split_rows = (
        dict(zip(matches.string_indices[mask].tolist(), matches.rows[mask].tolist(), strict=True))
        for mask in (matches.is_aligned & ~matches.is_split, matches.is_aligned & matches.is_split)
    )
    return {
        words[index]: (unsplit_rows[index], row)
        for index, row in split_rows.items()
        if index in unsplit_rows
    }


def pair_with_ends(words: list[str]) -> set[tuple[int, str]]:
    """Return (end offset, word) for each word of a sentence."""
    return set(zip(accumulate(map(len, words)), words, strict=True))


def _format_differing_words(words: list[str], other_words: list[str]) -> str:
    """Format each span of `words` that `other_words` segments differently."""
    other_pairs = pair_with_ends(other_words)
    spans = groupby(sorted(pair_with_ends(words)), other_pairs.__contains__)
    return " … ".join(
        " ".join(word for _, word in pairs) for is_shared, pairs in spans if not is_shared
    )
