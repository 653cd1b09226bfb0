"""Score a segmented file or a model against labelled files."""

from collections.abc import Callable, Iterator
from itertools import islice, zip_longest
from pathlib import Path

import numpy as np

from ..errors import FileError
from ..files.corpus_parsers import LabeledSentence, NumberedWords
from ..files.formats import CorpusFormat
from ..files.labeled_corpus import read_labeled_corpus, read_tagged_corpus
from ..files.paths import expand_path, expand_single_path
from ..segmenter.segmenter import Segmenter
from ..text.sentences import split_labeled_sentences, to_raw_text
from .counts import Scores, count_words, summarize_counts

_BATCH_LINES = 500
_EXCERPT_CHARACTERS = 10


def score_files(
    gold_path: str | Path,
    predicted_path: str | Path,
    train_words: str | Path | None = None,
    encoding: str | None = None,
    corpus_format: CorpusFormat = "auto",
    column: str | None = None,
) -> Scores:
    """Score a segmented file. `encoding`, `corpus_format` and `column` describe the gold file."""
    known_words = None
    if train_words is not None:
        files = (read_labeled_corpus(path, trust_spaces=True) for path in expand_path(train_words))
        known_words = {word for lines in files for _, words in lines for word in words}
    gold_lines = read_labeled_corpus(
        expand_single_path(gold_path), encoding, corpus_format, True, column
    )
    predicted_format: CorpusFormat = "plain" if corpus_format == "plain" else "auto"
    predicted_lines = read_labeled_corpus(
        expand_single_path(predicted_path), None, predicted_format, trust_spaces=True
    )
    pairs, counts = _align_lines(gold_path, gold_lines, predicted_path, predicted_lines), []
    while batch := list(islice(pairs, _BATCH_LINES)):
        gold_batch, predicted_batch = [gold for gold, _ in batch], [words for _, words in batch]
        counts.append(count_words(gold_batch, predicted_batch, known_words))
    if not counts:
        raise FileError(gold_path, None, "the file is empty")
    return summarize_counts(np.concatenate(counts), with_oov=known_words is not None)


def _align_lines(
    gold_path: str | Path,
    gold_lines: NumberedWords,
    predicted_path: str | Path,
    predicted_lines: NumberedWords,
) -> Iterator[tuple[list[str], list[str]]]:
    """Yield the gold and predicted words of each line. Raise FileError if their text differs."""
    end_of_file: tuple[int, list[str]] = (0, [])
    pairs = zip_longest(gold_lines, predicted_lines, fillvalue=end_of_file)
    for (gold_line, gold_words), (predicted_line, predicted_words) in pairs:
        if not gold_words or not predicted_words:
            longer_path, shorter_path = (
                (gold_path, predicted_path) if gold_words else (predicted_path, gold_path)
            )
            reason = f"{shorter_path} ends before this line"
            raise FileError(longer_path, gold_line or predicted_line, reason)
        gold_text, predicted_text = "".join(gold_words), "".join(predicted_words)
        if gold_text != predicted_text:
            characters = enumerate(zip_longest(gold_text, predicted_text))
            start = next(index for index, (expected, actual) in characters if expected != actual)
            excerpt = slice(start, start + _EXCERPT_CHARACTERS)
            reason = (
                f"the text differs from {gold_path}, line {gold_line}: "
                f"expected {gold_text[excerpt]!r}, found {predicted_text[excerpt]!r}"
            )
            raise FileError(predicted_path, predicted_line, reason)
        yield gold_words, predicted_words


def read_gold_corpus(
    pattern: str, encoding: str | None, corpus_format: CorpusFormat, column: str | None = None
) -> list[list[str]]:
    return [line.words for line in read_gold_sentences(pattern, encoding, corpus_format, column)]


def read_gold_sentences(
    pattern: str, encoding: str | None, corpus_format: CorpusFormat, column: str | None = None
) -> list[LabeledSentence]:
    files = (
        read_tagged_corpus(path, encoding, corpus_format, column=column)
        for path in expand_path(pattern)
    )
    lines = [line for file in files for line in file]
    if not lines:
        raise FileError(pattern, None, "the corpus is empty")
    return lines


def evaluate_model(
    segmenter: Segmenter,
    lines: list[list[str]],
    keep_spaces: bool = True,
    report_progress: Callable[[float], None] = lambda fraction: None,
    on_batch: Callable[[slice, list[list[str]]], object] = lambda rows, predicted: None,
) -> Scores:
    """Score `segmenter` on gold `lines`, which it segments as complete lines, like user input.

    With `keep_spaces`, the input has a space between adjacent alphanumeric words. "F1 without OOV"
    is computed on the sentences, not the lines, that contain no OOV word. `on_batch` is called with
    each slice of `lines` and its predicted words.
    """
    known_words, counts = set(segmenter.model.get_training_words()), []
    for start in range(0, len(lines), _BATCH_LINES):
        batch = lines[rows := slice(start, start + _BATCH_LINES)]
        predicted = segmenter.cut_batch(to_raw_text(batch) if keep_spaces else map("".join, batch))
        gold = split_labeled_sentences(batch).to_word_lists()
        counts.append(count_words(gold, predicted, known_words))
        on_batch(rows, predicted)
        report_progress((start + len(batch)) / len(lines))
    return summarize_counts(np.concatenate(counts))
