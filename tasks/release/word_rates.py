"""How often a model outputs each corrected word as one token outside the corrections."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ...model.postprocessing.normalization import get_normalization_table
from ...model.text.corrections import (
    CORRECTION_WEIGHT,
    count_segmentations,
    extract_chinese_words,
    find_occurrences,
)
from ...model.text.packing import PackedStrings, lengths_to_offsets
from ...model.text.tables import get_sentence_lengths
from ..data.dataset import WORD_SEARCH_CHARACTERS, Dataset, Split
from ..registry.champions import ReleasedModel
from .corrections import pair_with_ends
from .evaluation import DistributedSegmenter
from .tabulation import Table

_SPLITS = (Split.TRAIN, Split.RAW)
# The sample is bounded, because a neural model must segment it in every run.
_MAX_WORD_COUNT = 200
_OCCURRENCES_PER_SPLIT = 2000  # divided equally among the words
_MAX_OCCURRENCES_PER_WORD = 100
_MAX_ROWS_PER_MODEL = 50
Counts = Counter[tuple[str, Split]]


class Occurrence(NamedTuple):
    word: str
    split: Split
    text: str
    token: tuple[int, str]  # the expected item of `pair_with_ends`, in the spelling of `text`


def build_word_rate_table(
    segmenter: DistributedSegmenter,
    dataset: Dataset,
    models: Sequence[ReleasedModel],
    champions: Sequence[ReleasedModel],
) -> Table:
    """List the rates of `models`, and of the `champions` of the same names from before the run."""
    occurrences = segmenter.runtime.cluster.run_task(partial(_sample_dataset, dataset))
    texts = [occurrence.text for occurrence in occurrences]

    def count_model_tokens(model: ReleasedModel) -> Counts:
        stage = f"Check {model.version} on the corrected words"
        return count_whole_tokens(occurrences, segmenter.segment_texts(stage, model.stored, texts))

    champions_by_name = {champion.version.name: champion for champion in champions}
    rows, notes = [], ["Each cell counts the sampled occurrences that a model keeps as one word."]
    for model in models if occurrences else ():
        champion = champions_by_name.get(model.version.name)
        word_rows, fallen_count = format_word_rates(
            occurrences, count_model_tokens(model), champion and count_model_tokens(champion)
        )
        rows += [[str(model.version), *cells] for cells in word_rows[:_MAX_ROWS_PER_MODEL]]
        if champion and fallen_count:
            notes.append(
                f"{model.version} splits {fallen_count:,} word(s) more often than "
                f"{champion.version}. They are listed first."
            )
        if omitted_count := len(word_rows[_MAX_ROWS_PER_MODEL:]):
            notes.append(f"{omitted_count:,} more words of {model.version} are not listed.")
    columns = ["Model", "Word", "In labelled text", "In raw text"]
    columns += ["In labelled text, before this run", "In raw text, before this run"]
    return Table("Corrected words kept whole in other sentences", columns, rows, " ".join(notes))


def _sample_dataset(dataset: Dataset) -> list[Occurrence]:
    samples = (dataset.sample_sentences(split, WORD_SEARCH_CHARACTERS) for split in _SPLITS)
    return sample_occurrences(dataset.read_corrections(), *samples)


def sample_occurrences(corrections: pa.Table, corpus: pa.Table, raw: pa.Table) -> list[Occurrence]:
    """Sample the occurrences of the words in `corrections` that `corpus` does not establish.

    In `corpus`, an occurrence counts only if its ends are word boundaries.
    """
    words = extract_chinese_words(corrections)
    whole_counts, split_counts = count_segmentations(corpus, words)
    is_corrected = whole_counts <= np.maximum(split_counts, CORRECTION_WEIGHT)
    strings = PackedStrings.from_strings(words).take(np.flatnonzero(is_corrected))
    # In the order of their hashes, so that successive runs sample the same sentences.
    tables = [sentences.sort_by("id") for sentences in (corpus, raw)]
    corpus_matches, raw_matches = (
        find_occurrences(table, strings, get_normalization_table()) for table in tables
    )
    corpus_indices = np.where(corpus_matches.is_aligned, corpus_matches.string_indices, -1)
    counts = Counter([*corpus_indices[corpus_indices >= 0], *raw_matches.string_indices])
    word_indices = [index for index, _ in counts.most_common(_MAX_WORD_COUNT)]
    max_count = min(_MAX_OCCURRENCES_PER_WORD, _OCCURRENCES_PER_SPLIT // max(1, len(word_indices)))
    words, occurrences = strings.to_strings(), []
    for split, table, matches, string_indices in zip(
        _SPLITS,
        tables,
        (corpus_matches, raw_matches),
        (corpus_indices, raw_matches.string_indices),
        strict=True,
    ):
        offsets = lengths_to_offsets(get_sentence_lengths(table))
        for word_index in word_indices:
            word = words[word_index]
            for index in np.flatnonzero(string_indices == word_index)[:max_count]:
                row = matches.rows[index]
                text, start = table["text"][row].as_py(), matches.positions[index] - offsets[row]
                end = int(start) + len(word)
                token = end - text.count(" ", 0, start), text[start:end]
                occurrences.append(Occurrence(word, split, text, token))
    return occurrences


def count_whole_tokens(
    occurrences: Sequence[Occurrence], predictions: Sequence[list[str]]
) -> Counts:
    """Count the `occurrences` that are one token. `predictions` has the words of their texts."""
    return Counter(
        (occurrence.word, occurrence.split)
        for occurrence, words in zip(occurrences, predictions, strict=True)
        if occurrence.token in pair_with_ends(words)
    )


def format_word_rates(
    occurrences: Sequence[Occurrence], counts: Counts, champion_counts: Counts | None
) -> tuple[list[list[str]], int]:
    """Return a row for each word, and the number of words whose count is below the champion's.

    Those words come first, then the words with the most split occurrences.
    """
    totals = Counter((occurrence.word, occurrence.split) for occurrence in occurrences)

    def sum_shortfall(word: str, expected_counts: Counts) -> int:
        return sum(max(0, expected_counts[word, split] - counts[word, split]) for split in _SPLITS)

    def format_rate(word_counts: Counts | None, key: tuple[str, Split]) -> str:
        if word_counts is None or not totals[key]:
            return "-"
        return f"{word_counts[key]} of {totals[key]}"

    drops = {word: sum_shortfall(word, champion_counts or Counter()) for word, _ in totals}
    words = sorted(drops, key=lambda word: (-drops[word], -sum_shortfall(word, totals)))
    rows = [
        [
            word,
            *(
                format_rate(word_counts, (word, split))
                for word_counts in (counts, champion_counts)
                for split in _SPLITS
            ),
        ]
        for word in words
    ]
    return rows, sum(map(bool, drops.values()))
