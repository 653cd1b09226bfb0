"""The report's tables about corrections and the dictionary."""

from collections.abc import Sequence
from functools import partial
from itertools import pairwise

import numpy as np
import pyarrow as pa

from ...model.postprocessing.normalization import get_normalization_table
from ...model.scoring.segmentation import Segmentation
from ...model.text.corrections import apply_corrections, find_occurrences
from ...model.text.packing import PackedStrings, decode
from ...model.text.tables import get_sentence_lengths, table_to_sentences
from ..data.dataset import WORD_SEARCH_CHARACTERS, Dataset, Split
from ..registry.champions import ReleasedModel
from .corrections import find_correction_failures, remove_unattested_spaces
from .evaluation import DistributedSegmenter
from .tabulation import Table
from .word_rates import build_word_rate_table

_MAX_ROW_COUNT = 20
_MAX_FAILURES_PER_MODEL = 200  # a higher limit, because a user supplied each correction
_CONTEXT_CHARACTERS = 8  # on each side of an example
_ACTION_LABELS = {"keep": "one word", "force": "always one word", "split": "never one word"}


def build_correction_tables(
    segmenter: DistributedSegmenter,
    dataset: Dataset,
    models: Sequence[ReleasedModel],
    champions: Sequence[ReleasedModel] = (),
) -> list[Table]:
    """Return the tables for the run's `models`. `champions` are those from before the run."""
    tables = []
    if len(corrections := dataset.read_corrections()):
        inputs = segmenter.runtime.cluster.run_task(partial(_read_correction_inputs, dataset))
        tables += _build_reproduction_tables(segmenter, inputs, models)
        tables.append(build_word_rate_table(segmenter, dataset, models, champions))
        tables.append(_build_superseded_table(dataset, corrections))
    if dataset.dictionary_files:
        task = partial(_build_dictionary_conflict_table, dataset)
        tables.append(segmenter.runtime.cluster.run_task(task))
    return tables


def _read_correction_inputs(dataset: Dataset) -> pa.Table:
    raw_sample = dataset.sample_sentences(Split.RAW, WORD_SEARCH_CHARACTERS)
    return remove_unattested_spaces(dataset.read_corrections(), raw_sample)


def _build_reproduction_tables(
    segmenter: DistributedSegmenter, corrections: pa.Table, models: Sequence[ReleasedModel]
) -> list[Table]:
    """Return a table of how many `corrections` each model reproduces, and one of the failures."""
    total_count, count_rows, failure_rows, omitted_count = len(corrections), [], [], 0
    for model in models:
        version = str(model.version)
        failures = list(find_correction_failures(segmenter, corrections, model).values())
        reproduced_count = total_count - len(failures)
        # Rounded down, so that 100% means that no correction failed.
        percent = reproduced_count * 1000 // total_count / 10
        count_rows.append([version, f"{total_count:,}", f"{reproduced_count:,}", f"{percent}%"])
        failure_rows += [
            [version, *(Segmentation(text.split()) for text in texts), conflict or "model error"]
            for *texts, conflict in failures[:_MAX_FAILURES_PER_MODEL]
        ]
        omitted_count += len(failures[_MAX_FAILURES_PER_MODEL:])
    return [
        Table(
            "Corrections reproduced",
            ["Model", "Corrections", "Reproduced", "Percent"],
            count_rows,
            "A correction is reproduced if the model segments its text in exactly the same way.",
        ),
        Table(
            "Corrections not reproduced",
            ["Model", "Correction", "Expected words", "The model's words", "Cause"],
            failure_rows,
            _format_omitted_count(omitted_count),
        ),
    ]


def _build_superseded_table(dataset: Dataset, corrections: pa.Table) -> Table:
    """List the corrections that were dropped because a later one has the same sentence."""
    applied_words = dict(_pair_ids_with_words(corrections))
    rows = []
    for index, corpus in enumerate(dataset.corpora):
        if corpus.role == "corrections":
            for shard_index in dataset.find_shards(Split.CONFLICT, corpus_index=index):
                dropped_sentences = dataset.read_sentences(shard_index, Split.CONFLICT)
                rows += [
                    [corpus.name, Segmentation(words), Segmentation(applied_words[sentence_id])]
                    for sentence_id, words in _pair_ids_with_words(dropped_sentences)
                ]
    return Table(
        "Corrections superseded by a later one",
        ["File", "Dropped correction", "Applied correction"],
        rows[:_MAX_ROW_COUNT],
        _format_omitted_count(len(rows) - _MAX_ROW_COUNT),
    )


def _pair_ids_with_words(sentences: pa.Table) -> list[tuple[int, list[str]]]:
    word_lists = table_to_sentences(sentences).to_word_lists()
    return list(zip(sentences["id"].to_pylist(), word_lists, strict=True))


def _build_dictionary_conflict_table(dataset: Dataset) -> Table:
    """List the dictionary entries that the training text or the corrections contradict.

    Held-out text is not searched, so that it cannot influence a user's choice of entries.
    """
    corrections, entries = dataset.read_corrections(), dataset.read_dictionary()
    sample = apply_corrections(
        dataset.sample_sentences(Split.TRAIN, WORD_SEARCH_CHARACTERS), corrections
    )
    sentences = pa.concat_tables([sample, corrections])
    words = [word.replace(" ", "") if action == "split" else word for word, action in entries]
    matches = find_occurrences(
        sentences, PackedStrings.from_strings(words), get_normalization_table()
    )
    actions = np.array([action for _, action in entries])[matches.string_indices]
    is_one_word = matches.is_aligned & ~matches.is_split
    is_several_words = matches.is_aligned & matches.is_split
    is_agreement = np.where(actions == "split", is_several_words, is_one_word)
    is_conflict = np.select(
        [actions == "split", actions == "force"], [is_one_word, matches.is_split], is_several_words
    )
    agreement_counts, conflict_counts = (
        matches.count_by_string(mask, len(words)) for mask in (is_agreement, is_conflict)
    )
    entry_indices = np.flatnonzero(conflict_counts)
    order = np.argsort((agreement_counts - conflict_counts)[entry_indices], kind="stable")
    rows = []
    for index in entry_indices[order][:_MAX_ROW_COUNT]:
        match_index = np.flatnonzero(is_conflict & (matches.string_indices == index))[0]
        example = _format_example(
            sentences, matches.rows[match_index], matches.positions[match_index], len(words[index])
        )
        word, action = entries[index]
        counts = f"{conflict_counts[index]:,}", f"{agreement_counts[index]:,}"
        rows.append([word, _ACTION_LABELS[action], *counts, example])
    is_sampled = dataset.character_counts[:, Split.TRAIN].sum() > WORD_SEARCH_CHARACTERS
    sample_phrase = f"{WORD_SEARCH_CHARACTERS:,} characters of " if is_sampled else ""
    note = (
        f"{len(entry_indices):,} of the {len(set(words)):,} entries are segmented differently in "
        f"{sample_phrase}the labelled text. "
        f"{_format_omitted_count(len(entry_indices) - _MAX_ROW_COUNT)}"
    )
    columns = [
        "Entry",
        "Treated as",
        "Times labelled otherwise",
        "Times labelled so",
        "Example of the labels",
    ]
    title = "Dictionary entries that the labelled text contradicts"
    return Table(title, columns if rows else [], rows, note.strip())


def _format_example(sentences: pa.Table, row: int, position: int, length: int) -> Segmentation:
    """Format the gold words around a match. `position` is relative to all of `sentences`."""
    (codes, _), starts = table_to_sentences(sentences.slice(row, 1))
    match_start = position - get_sentence_lengths(sentences.slice(0, row)).sum()
    return Segmentation(
        decode(codes[start:end]).strip()
        for start, end in pairwise([*np.flatnonzero(starts), len(codes)])
        if end > match_start - _CONTEXT_CHARACTERS
        and start < match_start + length + _CONTEXT_CHARACTERS
    )


def _format_omitted_count(count: int) -> str:
    return f"{count:,} more are not listed." if count > 0 else ""
