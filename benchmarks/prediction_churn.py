"""How many lines `fast` segments differently after a nightly run that adds 1% of training text.

    python benchmarks/prediction_churn.py --train FILE --test FILE [--runs N]

Before run 5, the training text wrongly splits some frequent words. From then on it is correct,
which shows whether the champion's errors persist.
"""

import argparse
from collections import Counter
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa
from in_memory import exclude_sentences, read_sentences, train_fast_model

from cwsflow.model.fast.model import FastModel
from cwsflow.model.files.labeled_corpus import read_labeled_corpus
from cwsflow.model.scoring.counts import compute_f1, count_words
from cwsflow.model.segmenter.segmenter import Segmenter
from cwsflow.model.text.corrections import apply_corrections
from cwsflow.model.text.sentences import split_labeled_sentences
from cwsflow.model.text.tables import build_sentence_table, table_to_sentences

FIRST_CORRECTED_RUN = 5


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--train", type=Path, required=True)
    parser.add_argument("--test", type=Path, required=True)
    parser.add_argument("--runs", type=int, default=20)
    options = parser.parse_args()
    train = exclude_sentences(read_sentences(options.train), read_sentences(options.test))
    gold = [words for _, words in read_labeled_corpus(options.test)]
    word_counts = Counter(chain.from_iterable(table_to_sentences(train).to_word_lists()))
    frequent_words = [word for word, _ in word_counts.most_common(2000)]
    split_words = [word for word in frequent_words if len(word) == 2 and word.isalpha()][100::60]
    wrong_segmentations = build_sentence_table(
        split_labeled_sentences([list(word) for word in split_words]), is_labeled=True
    )

    def get_training_text(run_index: int) -> pa.Table:
        sentences = train[: int(len(train) * 1.01 ** (run_index - options.runs))]
        return (
            apply_corrections(sentences, wrong_segmentations)
            if run_index < FIRST_CORRECTED_RUN
            else sentences
        )

    def evaluate_and_print(
        name: str, model: FastModel, previous: list[list[str]] | None
    ) -> list[list[str]]:
        predicted = Segmenter(model).cut_batch(map("".join, gold))
        changed_fraction = np.mean(
            [new != old for new, old in zip(predicted, previous or predicted, strict=True)]
        )
        actual_count, expected_count = (
            sum(word in split_words for word in chain(*lines)) for lines in (predicted, gold)
        )
        score = compute_f1(count_words(gold, predicted).sum(0))
        print(
            f"{name:<22}F1 {score:.2f}, {changed_fraction:5.1%} of lines changed, "
            f"{actual_count}/{expected_count} kept as one token",
            flush=True,
        )
        return predicted

    champion = predicted = None
    for run_index in range(options.runs + 1):
        champion = train_fast_model(get_training_text(run_index), champion=champion)
        predicted = evaluate_and_print(f"run {run_index}", champion, predicted)
    predicted = None
    for run_index in (options.runs - 1, options.runs):
        predicted = evaluate_and_print(
            f"run {run_index}, from scratch",
            train_fast_model(get_training_text(run_index)),
            predicted,
        )


if __name__ == "__main__":
    main()
