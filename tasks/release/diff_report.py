"""The report's comparison of a challenger with the champion on a sample of each corpus."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain, islice
from typing import NamedTuple

from ...model.catalog import CATALOG
from ...model.files.corpus_parsers import HAN
from ...model.lexicon.word_list import read_ordinary_words
from ...model.scoring.segmentation_diff import ChangeSummary, SegmentationDiff
from ...model.text.folding import fold_text
from ...model.text.tables import extract_gold_words
from ..data.dataset import Dataset, Split
from ..data.ingest import Corpus
from ..registry.champions import ReleasedModel
from ..registry.client import Version
from .evaluation import DistributedSegmenter
from .outcome import ReleaseOutcome
from .tabulation import Table

_MIN_SAMPLE_CHARACTERS, _MAX_SAMPLE_CHARACTERS = 1000, 100_000  # per corpus
_TARGET_SENTENCE_COUNT = 200  # a sample of this size is considered representative
_MAX_EXAMPLES, _MAX_EXAMPLES_PER_CORPUS = 15, 5
_MAX_LISTED_NEW_WORDS = 10
Segmentations = list[list[str]]


class CorpusSample(NamedTuple):
    corpus: Corpus
    texts: list[str]
    challenger_words: Segmentations
    champion_words: Segmentations  # empty if there is no champion


class SegmentedSample(NamedTuple):
    outcome: ReleaseOutcome
    corpora: list[CorpusSample]


class CorpusDiff(NamedTuple):
    challenger: Version
    champion: Version
    corpus: Corpus
    summary: ChangeSummary


def segment_corpus_samples(
    segmenter: DistributedSegmenter,
    dataset: Dataset,
    outcome: ReleaseOutcome,
    even_without_champion: bool,
) -> SegmentedSample:
    """Segment a sample of each corpus with the model of `outcome` and with the champion.

    If there is no champion, the result has no corpora unless `even_without_champion` is true.
    """
    champion = outcome.gate_result.champion
    if not (champion or even_without_champion):
        return SegmentedSample(outcome, [])
    # All corpora together get half of a partition, which keeps a neural model's sample small.
    sample_size = CATALOG[outcome.version.name].partition_characters // 2
    sample_size //= max(1, len(dataset.corpora))
    sample_size = min(max(sample_size, _MIN_SAMPLE_CHARACTERS), _MAX_SAMPLE_CHARACTERS)
    corpus_texts = [
        _sample_texts(dataset, index, sample_size) for index in range(len(dataset.corpora))
    ]

    def segment_samples(model: ReleasedModel | None) -> list[Segmentations]:
        stage, all_texts = f"Compare {outcome.version}", list(chain.from_iterable(corpus_texts))
        words = iter(segmenter.segment_texts(stage, model.stored, all_texts) if model else ())
        return [list(islice(words, len(texts))) for texts in corpus_texts]

    challenger_words = segment_samples(ReleasedModel(outcome.version, outcome.stored))
    champion_words = segment_samples(champion)
    samples = map(CorpusSample, dataset.corpora, corpus_texts, challenger_words, champion_words)
    return SegmentedSample(outcome, [sample for sample in samples if sample.texts])


def _sample_texts(dataset: Dataset, corpus_index: int, max_characters: int) -> list[str]:
    """Sample one corpus. Training text is used last, since models agree more on it."""
    texts: list[str] = []
    is_test = dataset.corpora[corpus_index].role == "test"
    for split in [Split.TEST] if is_test else [Split.RAW, Split.DEV, Split.TRAIN]:
        remaining_characters = max_characters - sum(map(len, texts))
        if len(texts) < _TARGET_SENTENCE_COUNT and remaining_characters > max_characters // 2:
            sentences = dataset.sample_sentences(split, remaining_characters, corpus_index)
            texts += sentences["text"].to_pylist()
    return texts


def compute_corpus_diffs(sample: SegmentedSample) -> list[CorpusDiff]:
    """Return the changes from the champion for each corpus, or [] if there is no champion."""
    challenger, champion = sample.outcome.version, sample.outcome.gate_result.champion
    return [
        CorpusDiff(
            challenger,
            champion.version,
            corpus,
            ChangeSummary().add_diff(SegmentationDiff.from_words(texts, old_words, new_words)),
        )
        for corpus, texts, new_words, old_words in sample.corpora
        if champion
    ]


def select_headline_diff(diffs: Iterable[CorpusDiff]) -> CorpusDiff | None:
    """Return the diff with the largest percentage of changed sentences.

    Raw corpora take priority, because users segment such text, and then representative samples.
    """

    def get_priority(diff: CorpusDiff) -> tuple[bool, bool, float]:
        return (
            diff.corpus.role == "raw",
            diff.summary.line_count >= _TARGET_SENTENCE_COUNT,
            diff.summary.changed_line_percent,
        )

    return max(diffs, key=get_priority, default=None)


def build_diff_tables(diffs: Sequence[CorpusDiff]) -> list[Table]:
    if not diffs:
        return []
    count_rows, example_rows = [], []
    examples_per_corpus = min(max(1, _MAX_EXAMPLES // len(diffs)), _MAX_EXAMPLES_PER_CORPUS)
    for challenger, champion, corpus, summary in diffs:
        counts = (
            f"{summary.line_count:,}",
            f"{summary.changed_line_count:,}",
            f"{summary.changed_line_percent:.1f}%",
        )
        count_rows.append([str(challenger), str(champion), corpus.name, *counts])
        for occurrence_count, *cells in summary.get_most_common(examples_per_corpus):
            example_rows.append([str(challenger), corpus.name, f"{occurrence_count:,}", *cells])
    command = f"cwsflow diff {diffs[-1].champion} {diffs[-1].challenger} PATH"
    return [
        Table(
            "Segmentation changes",
            [
                "Model",
                "Compared with",
                "Corpus",
                "Sampled sentences",
                "Changed sentences",
                "Changed",
            ],
            count_rows,
            f"Measured on a sample of each corpus. To compare a complete text, run: {command}",
        ),
        Table(
            "Most frequent changes",
            ["Model", "Corpus", "Times", "Words before", "Words now", "Example of the words now"],
            example_rows,
        ),
    ]


def build_new_word_table(sample: SegmentedSample) -> Table:
    """List predicted words that are not in the model's training text, dictionary or corrections.

    If there is a champion, a second column lists those that the champion never predicts.
    """
    stored, champion, rows = sample.outcome.stored, sample.outcome.gate_result.champion, []
    known_words = {
        *stored.read_training_words(),
        *(entry.word for entry in stored.read_dictionary()),
        *extract_gold_words(stored.read_corrections()).to_pylist(),
    }
    for corpus, _, challenger_words, champion_words in sample.corpora:
        word_counts = Counter(chain.from_iterable(challenger_words))
        champion_vocabulary = set(chain.from_iterable(champion_words))
        new_words = [
            (word, count)
            for word, count in word_counts.most_common()
            if min(len(word), count) > 1
            and word not in known_words
            and word.isalpha()
            and HAN.search(word)
            and fold_text(word) not in read_ordinary_words()
        ]
        # Test corpora are omitted, so that users do not copy test words into the dictionary.
        if new_words and corpus.role != "test":
            missed_words = (pair for pair in new_words if pair[0] not in champion_vocabulary)
            champion_cells = [_format_word_counts(missed_words)] if champion else []
            rows.append([corpus.name, _format_word_counts(new_words), *champion_cells])
    champion_columns = (
        [f"Most frequent of those that {champion.version} does not find"] if champion else []
    )
    columns = ["Corpus", "Most frequent (times in a sample)", *champion_columns]
    note = "These words are not in the training text, the corrections, the dictionary or jieba."
    return Table(f"New words found by {sample.outcome.version}", columns, rows, note)


def _format_word_counts(word_counts: Iterable[tuple[str, int]]) -> str:
    listed_words = islice(word_counts, _MAX_LISTED_NEW_WORDS)
    return ", ".join(f"{word} ({count})" for word, count in listed_words) or "-"
